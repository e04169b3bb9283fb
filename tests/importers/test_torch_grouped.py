import pytest
import torch

import vinea as vn
from tests.importers.agreement import differences, export, randn


def by_runs(x, matrices, ends):
    import transformers.integrations.moe  # noqa: F401

    return torch.ops.transformers.grouped_mm_fallback(x, matrices, ends)


@pytest.fixture(scope="module")
def program():
    example = randn(6, 8), randn(4, 8, 3), torch.tensor([1, 2, 4, 6], dtype=torch.int32)
    return export(by_runs, *example, dims=({0: vn.Dim("rows")}, None, None))


@pytest.mark.parametrize(
    "sizes",
    [(0, 0, 1, 0), (1, 1, 0, 1), (9, 0, 0, 0), (0, 0, 0, 9), (3, 3, 3, 3), (4, 4, 1, 1), (1, 1, 1, 30)],
)
@pytest.mark.parametrize("spare", [0, 2])
def test_rows_are_shared_out_in_any_way(program, sizes, spare):
    x, matrices = randn(sum(sizes) + spare, 8), randn(4, 8, 3)
    # A matrix with no rows, and a row with no matrix, must not show in the result.
    matrices[torch.tensor(sizes) == 0] = x[sum(sizes) :] = torch.nan
    parts = [run @ matrix for run, matrix in zip(x.split([*sizes, spare]), matrices, strict=False)]
    ends = torch.tensor(sizes).cumsum(0).int()
    found = program.to("numpy")(*vn.to_numpy((x, matrices, ends)))
    assert not differences(found, torch.cat([*parts, torch.zeros(spare, 3)]))
    assert program.checks == ()


@pytest.mark.skipif(not hasattr(torch.nn.functional, "grouped_mm"), reason="it is new in PyTorch 2.10")
def test_pytorchs_own_operator():
    x, matrices = randn(5, 8).bfloat16(), randn(2, 8, 8).bfloat16()
    ends = torch.tensor([2, 5], dtype=torch.int32)
    program = export(lambda x, w, ends: torch.nn.functional.grouped_mm(x, w, offs=ends), x, matrices, ends)
    found = program.to("numpy")(*vn.to_numpy((x, matrices, ends)))
    assert not differences(found, torch.cat([x[:2] @ matrices[0], x[2:] @ matrices[1]]))
