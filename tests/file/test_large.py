"""A file, and one weight in it, past the 2 GiB at which 32-bit offsets end."""

import numpy as np
import pytest
import torch

import vinea as vn


@pytest.mark.sweep
def test_a_file_over_two_gigabytes(tmp_path):
    rows, width, path = 2**19 + 64, 1024, tmp_path / "large.vinea"
    # Zeros take no memory until they are written to.
    table, ids = np.zeros((rows, width), np.float32), np.array([0, 2**19 - 1, 2**19, rows - 1])
    table[ids] = np.random.default_rng(0).standard_normal((len(ids), width))
    model = torch.nn.Sequential(
        torch.nn.Embedding.from_pretrained(torch.from_numpy(table)), torch.nn.Linear(width, 3)
    )
    expected = model(torch.from_numpy(ids)).detach()
    try:
        vn.export(model, (ids,)).save(path)
        assert path.stat().st_size > 2**31
        for backend in ("numpy", "torch"):
            found = vn.to_numpy(vn.load(path).to(backend)(ids))
            np.testing.assert_allclose(found, expected, atol=1e-5)
    finally:
        path.unlink(missing_ok=True)
