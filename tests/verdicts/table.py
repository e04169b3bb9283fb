"""The programs that the manual's table of verdicts shows."""

import torch
import torch.nn.functional as F

import vinea as vn
from tests.verdicts.case import Case, Weight, m, n

KERNEL, MATRIX, TABLE = Weight(2, 2, 3, 3), Weight(3, 4), Weight(16, 3)


def three_convolutions(convolve, x, kernel):
    for _ in range(3):
        x = convolve(x, kernel, stride=2, padding=1)
    return x


CASES = {
    "n + 1": Case([n, n + 1], lambda x, y: x + y[1:]),
    "2 * n beside n + 1": Case([2 * n, n + 1], lambda x, y: x[::2] + y[1:]),
    "n + m": Case(
        [n, m, n + m], lambda p, q, r: vn.concat([p, q]) * r, lambda p, q, r: torch.cat([p, q]) * r
    ),
    "three convolutions": Case(
        [(1, 2, n, m)],
        lambda x: three_convolutions(vn.nn.conv2d, x, KERNEL.array),
        lambda x: three_convolutions(F.conv2d, x, KERNEL.tensor),
    ),
    "pad to a multiple": Case(
        [n],
        lambda x: vn.reshape(vn.pad(x, (0, -x.shape[0] % 8)), (-1, 8)),
        lambda x: F.pad(x, (0, -x.shape[0] % 8)).reshape(-1, 8),
    ),
    "the first eight": Case([n], lambda x: x[:8]),
    "matmul from a batch of 1": Case(
        [(n, 3)], lambda x: x @ MATRIX.array, lambda x: x @ MATRIX.tensor, at={"n": 1}
    ),
    "two dims for one": Case(
        [n, m],
        lambda x, y: x + y[1:],
        at={"m": 7},
        fix="m = n + 1; n = Dim('n', min=1, max=63)",
        right=lambda n, m: m == n + 1 or n == 1 or m == 2,
        widest=lambda n, m: m == n + 1,
    ),
    "pairs": Case(
        [n],
        lambda x: vn.reshape(x, (-1, 2)),
        lambda x: x.reshape(-1, 2),
        fix="n = 2 * k, with k = Dim('k', min=1, max=32)",
        right=lambda n: n % 2 == 0,
    ),
    "a branch at 1": Case(
        [n],
        lambda x: x - 1 if x.shape[0] == 1 else x * 2,
        fix="n = Dim('n', min=2, max=64)",
        right=lambda n: n > 1,
    ),
    "rows of a table": Case(
        [(n, 3)],
        lambda x: x + vn.asarray(TABLE.array)[: x.shape[0]],
        lambda x: x + TABLE.tensor[: x.shape[0]],
        fix="n = Dim('n', min=1, max=16)",
        right=lambda n: n <= 16,
    ),
}
