"""The losses that PyTorch has no decomposition for."""

import math
from typing import Any

import torch

from vinea._core import dtypes
from vinea._core.wrapper import Wrapper
from vinea._importers.torch.rows.promotion import converted
from vinea._importers.torch.rows.table import row
from vinea._ops import reductions
from vinea._ops.arithmetic import logaddexp, maximum
from vinea._ops.casting import cast
from vinea._ops.checks import checked_indices, refuse_where
from vinea._ops.comparison import where
from vinea._ops.control import scan
from vinea._ops.creation import indices_up_to
from vinea._ops.gathering import gather, gather_along
from vinea._ops.shaping import flat, stretched
from vinea._ops.slicing import pad_constant, stack

# PyTorch cannot trace its own operator when the lengths are tensors.
_LIBRARY = torch.library.Library("vinea", "FRAGMENT")
_LIBRARY.define(
    "ctc_loss(Tensor scores, Tensor targets, Tensor durations, Tensor lengths, int blank, int reduction, "
    "bool zero_infinity) -> Tensor"
)


def _shape(
    scores: Any, _targets: Any, _durations: Any, _lengths: Any, _blank: int, reduction: int, _zero: bool
) -> Any:
    return scores.new_empty(() if reduction else scores.shape[1:-1])


torch.library.register_fake("vinea::ctc_loss", _shape, lib=_LIBRARY)


def _column(lengths: Any) -> Any:
    vector = lengths if isinstance(lengths, Wrapper) else stack([converted(n, dtypes.int64) for n in lengths])
    return cast(flat(vector), dtypes.int64)[:, None]


def _later(x: Any, steps: int, value: float) -> Any:
    return pad_constant(x, ((0, 0), (steps, 0)), value)[:, : x.shape[1]]


def _labels(targets: Any, lengths: Any, longest: Any, blank: int) -> Any:
    """Return each target with a blank before, between and after its labels."""
    states = indices_up_to(2 * longest + 1)
    if targets.ndim == 1:
        starts = reductions.accumulate(lengths, 0, "add") - lengths
        is_short = starts + lengths > targets.size
    else:
        starts, is_short = indices_up_to(targets.shape[0])[:, None] * longest, lengths > longest
    refuse_where(is_short | (lengths < 0), "value", ("the targets hold none of length ", None), lengths)
    with_blank = pad_constant(cast(flat(targets), dtypes.int64), ((1, 0),), blank)
    return gather(
        with_blank, where((states % 2 == 1) & (states < 2 * lengths), starts + states // 2 + 1, 0), 0
    )


@row("_ctc_loss")
def alignment_losses(scores: Any, targets: Any, durations: Any, lengths: Any, blank: int, _zero: bool) -> Any:
    """Add up the probabilities of all alignments by the forward algorithm. Return their negative logarithms."""
    frames, durations, lengths = scores.shape[0], _column(durations), _column(lengths)
    refuse_where(
        (durations < 0) | (durations > frames), "value", ("no input has the length ", None), durations
    )
    labels = _labels(targets, lengths, targets.shape[-1], blank)
    labels = checked_indices(labels, scores.shape[2], "the axis of classes", negative=False)
    states, may_skip = indices_up_to(labels.shape[1]), labels != _later(labels, 2, -1)

    def step(paths: Any, frame: Any) -> Any:
        time, current = frame
        skipping = where(may_skip, _later(paths, 2, -math.inf), -math.inf)
        arriving = logaddexp(logaddexp(paths, _later(paths, 1, -math.inf)), skipping)
        return where(time < durations, arriving + gather_along(current, labels, 1), paths), None

    start = stretched(where(states == 0, converted(0, scores.dtype), -math.inf), labels.shape)
    paths, _ = scan(step, start, (indices_up_to(frames), scores))
    on_label = where(lengths > 0, gather_along(paths, maximum(2 * lengths - 1, 0), 1), -math.inf)
    return -logaddexp(gather_along(paths, 2 * lengths, 1), on_label)[:, 0], None


@row("ctc_loss vinea::ctc_loss")
def ctc_loss(
    scores: Any, targets: Any, durations: Any, lengths: Any, blank: int, reduction: int, zero_infinity: bool
) -> Any:
    is_batch = scores.ndim == 3
    losses, _ = alignment_losses(
        scores if is_batch else scores[:, None], targets, durations, lengths, blank, False
    )
    losses = where(losses == math.inf, 0, losses) if zero_infinity else losses
    if reduction == 1:
        return reductions.mean(losses / maximum(_column(lengths)[:, 0], 1))
    return losses if is_batch and reduction == 0 else reductions.sum(losses)
