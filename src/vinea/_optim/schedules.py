"""Learning rates as functions of the number of steps taken. They are written in ops, so they trace."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from vinea._core import dtypes
from vinea._ops.arithmetic import clip
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.conversion import asarray
from vinea._ops.creation import full_like, ones_like
from vinea._ops.portable import portable
from vinea._ops.transcendental import exp, sin
from vinea._optim.settings import count, number, scalar, working_dtype
from vinea._program.templates import is_array
from vinea.errors import ArgumentError

Schedule = Callable[[Any], Any]


def linear_decay(lr: float, steps: int, end: float = 0.0) -> Schedule:
    """Go from `lr` to `end` in a straight line over `steps` steps, and stay there.

    >>> [vn.optim.linear_decay(1.0, 4)(step) for step in (0, 1, 9)]
    [1.0, 0.75, 0.0]
    """
    lr, steps, end = number("lr", lr), count("steps", steps), number("end", end)
    return _schedule(lambda step: end + (lr - end) * _share_left(step, steps))


def cosine_decay(lr: float, steps: int, end: float = 0.0) -> Schedule:
    """Go from `lr` to `end` along half a cosine over `steps` steps, and stay there."""
    lr, steps, end = number("lr", lr), count("steps", steps), number("end", end)
    # As a squared sine, which keeps its digits near the end.
    return _schedule(lambda step: end + (lr - end) * sin(math.pi / 2 * _share_left(step, steps)) ** 2)


def exponential_decay(lr: float, gamma: float, every: int = 1) -> Schedule:
    """Multiply `lr` by `gamma` once in `every` steps."""
    lr, gamma, every = number("lr", lr), number("gamma", gamma), count("every", every)
    if gamma == 0:
        raise ArgumentError("gamma must be above 0")
    return _schedule(lambda step: lr * exp(step // every * math.log(gamma)))


def step_decay(lr: float, milestones: Sequence[int], gamma: float = 0.1) -> Schedule:
    """Multiply `lr` by `gamma` at each of the steps in `milestones`."""
    if not isinstance(milestones, (tuple, list, range)):
        raise ArgumentError(f"milestones must be a list of steps, not {milestones!r}")
    lr, gamma = number("lr", lr), number("gamma", gamma)
    steps = sorted(count("each milestone", step, least=0) for step in milestones)

    def rate(step: Any) -> Any:
        found = full_like(step, lr)
        for passed, milestone in enumerate(steps, 1):
            found = where(step >= milestone, lr * gamma**passed, found)
        return found

    return _schedule(rate)


def warmup(lr: float | Schedule, steps: int, start: float = 0.0) -> Schedule:
    """Rise in a straight line from `start` over `steps` steps, and then follow `lr` from its own step 0.

    >>> [vn.optim.warmup(vn.optim.linear_decay(1.0, 4), 2)(step) for step in range(4)]
    [0.0, 0.5, 1.0, 0.75]
    """
    steps, start = count("steps", steps, least=0), number("start", start)
    after = lr if callable(lr) else number("lr", lr)

    def rate(step: Any) -> Any:
        given = after(clip(step - steps, min=0)) if callable(after) else after
        peak = scalar("lr", given, step.dtype) * ones_like(step)
        return where(step < steps, start + (peak - start) * (step / max(steps, 1)), peak)

    return _schedule(rate)


def _share_left(step: Any, steps: int) -> Any:
    return clip(steps - step, min=0) / steps


def _schedule(rate: Schedule) -> Schedule:
    @portable
    def schedule(step: Any) -> Any:
        if is_array(step):
            return rate(cast(asarray(step), working_dtype(asarray(step).dtype)))
        return float(rate(asarray(number("step", step), dtype=dtypes.float64, backend="numpy")))

    return schedule
