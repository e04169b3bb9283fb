"""`vinea convert` and `vinea verify` on a `.pt2` file."""

import torch


def test_a_pt2_file_keeps_its_dims(vinea):
    dims = ({0: torch.export.Dim("batch", min=3, max=9)},)
    exported = torch.export.export(torch.nn.Linear(2, 2), (torch.ones(4, 2),), dynamic_shapes=dims)
    torch.export.save(exported, "net.pt2")
    data = vinea.json("convert", "net.pt2")
    [(name, span)] = data["dims"].items()
    assert (data["output"], data["name"], span) == ("net.vinea", "net", {"min": 3, "max": 9})
    assert vinea.json("convert", "net.pt2", "--dim", f"{name}=:5")["dims"] == {name: {"min": 3, "max": 5}}
    vinea.json("verify", "net.vinea", "--source", "net.pt2", "-b", "numpy")
    assert "model's own file" in vinea.refusal("convert", "net.pt2", "-o", "net.pt2")
