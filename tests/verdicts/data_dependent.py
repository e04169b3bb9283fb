"""Programs whose sizes or paths depend on the data."""

import torch
from torch._higher_order_ops import scan, while_loop

import vinea as vn
from tests.verdicts.case import Case, n, w, z


def largest_kept(check, largest, x):
    kept = x[x >= x[0]]
    check(kept.shape[0] > 0)
    return largest(kept)


def branch_on_a_checked_size(check, x):
    kept = x[x >= x[0]]
    check(kept.shape[0] >= 1)
    return kept - kept[-1] if kept.shape[0] >= 1 else None


def count_up(x):
    count = (x > 0).sum().item()
    torch._check(count >= 0)
    return torch.arange(count) * 2


def masked_assignment(x):
    x = x * 1
    x[x < 0] = 0.5
    return x


def halve(loop, total, x):
    return loop(lambda steps, x: total(abs(x)) > 1, lambda steps, x: (steps + 1, x / 2), (total(x * 0), x))


def decay(carry, row):
    return carry / 2 + row, carry * row


CASES = {
    "a mask": Case([z], lambda x: x[x > 0] * 2),
    "a mask on rows": Case([(z, w), z], lambda x, y: x[y > 0].T),
    "a mask that keeps nothing": Case([n], lambda x: vn.sum(x[x > 99]), lambda x: x[x > 99].sum()),
    "one mask, twice": Case([z, z], lambda x, y: x[(keep := x > 0)] + y[keep]),
    "two masks that agree": Case([z], lambda x: x[x > 0] + x[-x < 0], checked=True),
    "a mask of a mask": Case([z], lambda x: (y := x[x > -1])[y < 1][:3]),
    "both sides of a mask": Case(
        [z], lambda x: vn.concat([x[x > 0], x[x <= 0]]), lambda x: torch.cat([x[x > 0], x[x <= 0]])
    ),
    "a mean by a masked size": Case([n], lambda x: x / (x[x > 0].shape[0] + 1)),
    "assignment under a mask": Case([z], masked_assignment),
    "nonzero": Case([(z, w)], lambda x: vn.stack(vn.nonzero(x > 0), axis=1), lambda x: (x > 0).nonzero()),
    "unique values": Case(
        [z], lambda x: vn.unique_values(vn.round(x * 2)), lambda x: (x * 2).round().unique()
    ),
    "unique with inverse and counts": Case(
        [(n, 2)],
        lambda x: ((found := vn.unique_all(vn.round(x))).values, found.inverse_indices, found.counts),
        lambda x: x.round().unique(return_inverse=True, return_counts=True),
    ),
    "runs of equal values": Case(
        [n],
        lambda x: (x > 0)[((x > 0) != vn.roll(x > 0, 1)) | (vn.arange(x.shape[0]) == 0)],
        lambda x: (x > 0).unique_consecutive(),
    ),
    "bincount": Case(
        [z], lambda x: vn.bincount(vn.astype(abs(x) * 2, "int64")), lambda x: (abs(x) * 2).long().bincount()
    ),
    "repeats from data": Case(
        [n],
        lambda x: vn.repeat(x, vn.astype(abs(x) * 2, "int64")),
        lambda x: x.repeat_interleave((abs(x) * 2).long()),
    ),
    "a count as a size": Case([z], lambda x: vn.arange(x[x > 0].shape[0]) * 2, count_up),
    "a count as the end of a slice": Case(
        [z], lambda x: x[vn.arange(x.shape[0]) < vn.sum(x > 0)], lambda x: x[: (x > 0).sum().item()]
    ),
    "a count as the start of a slice": Case(
        [z],
        lambda x: x[vn.arange(x.shape[0]) >= vn.sum(x > 0)],
        lambda x: x[(x > 0).sum().item() :],
    ),
    "a check before a reduction": Case(
        [n],
        lambda x: largest_kept(vn.check, vn.max, x),
        lambda x: largest_kept(torch._check, torch.amax, x),
        checked=True,
    ),
    "a check before a branch": Case(
        [n],
        lambda x: branch_on_a_checked_size(vn.check, x),
        lambda x: branch_on_a_checked_size(torch._check, x),
        checked=True,
    ),
    "cond on data": Case(
        [z],
        lambda x: vn.cond(vn.sum(x) > 0, lambda x: x * 2, lambda x: x - 1, (x,)),
        lambda x: torch.cond(x.sum() > 0, lambda x: x * 2, lambda x: x - 1, (x,)),
    ),
    "cond on a size": Case(
        [n],
        lambda x: vn.cond(x.shape[0] == 1, lambda x: x - 1, lambda x: x * 2, (x,)),
        lambda x: torch.cond(x.shape[0] == 1, lambda x: x - 1, lambda x: x * 2, (x,)),
    ),
    "cond that protects an index": Case(
        [n],
        lambda x: vn.cond(x.shape[0] > 4, lambda x: x[4] * x, lambda x: -x, (x,)),
        lambda x: torch.cond(x.shape[0] > 4, lambda x: x[4] * x, lambda x: -x, (x,)),
    ),
    "cond with two sizes of result": Case(
        [n],
        lambda x: vn.cond(x.shape[0] > 4, lambda x: x[::2] * 2, lambda x: -x, (x,)) + 1,
        lambda x: torch.cond(x.shape[0] > 4, lambda x: x[::2] * 2, lambda x: -x, (x,)) + 1,
    ),
    "cond on a masked size": Case(
        [z],
        lambda x: vn.cond(x[x > 1].shape[0] > 0, lambda x: x * 2, lambda x: -x, (x,)),
        lambda x: torch.cond(x[x > 1].shape[0] > 0, lambda x: x * 2, lambda x: -x, (x,)),
    ),
    "while_loop": Case(
        [z], lambda x: halve(vn.while_loop, vn.sum, x), lambda x: halve(while_loop, torch.sum, x)
    ),
    "scan": Case(
        [(n, 2), 2], lambda x, start: vn.scan(decay, start, x), lambda x, start: scan(decay, start, x)
    ),
}
