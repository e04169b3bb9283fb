"""Compares one outcome with the reference's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import DType
from vinea._core.spec import show_shape
from vinea._program.differences import TOLERANCES
from vinea.errors import ArgumentError
from vinea.testing._calls import widened
from vinea.testing._gradients import AGREEMENT
from vinea.testing._session import Outcome

# A gradient goes through twice the steps, and is often a small difference of terms of order one.
_GRADIENT_FACTOR = 4


@dataclass(frozen=True)
class Difference:
    """`kind` is "value", "shape", "dtype", "structure", "error", "gradient", "crash" or "hang"."""

    kind: str
    message: str


def tolerances_from(given: Any) -> dict[DType, float]:
    changed = (
        given if isinstance(given, Mapping) else {} if given is None else dict.fromkeys(TOLERANCES, given)
    )
    if not all(isinstance(value, (int, float)) and value >= 0 for value in changed.values()):
        raise ArgumentError(
            f"tolerance must be a number of at least 0, or a dict of them by dtype, not {given!r}"
        )
    return TOLERANCES | {dtypes.real_of(dtypes.as_dtype(key)): value for key, value in changed.items()}


@dataclass(frozen=True)
class Comparer:
    """`stored` and `stored_by_reference` give the dtype that each side keeps another's values in."""

    tolerances: Mapping[DType, float]
    stored: Mapping[DType, DType]
    stored_by_reference: Mapping[DType, DType]

    def errors(self, found: Outcome, wanted: Outcome) -> Difference | None:
        mine, theirs = found.get("error"), wanted.get("error")
        if (
            mine
            and theirs
            and (mine["type"] == theirs["type"] or mine["kind"] == theirs["kind"] != "Exception")
        ):
            return None
        return Difference("error", f"it {_ending(mine)}, but the reference {_ending(theirs)}")

    def values(
        self, found: dict[str, Any], wanted: dict[str, Any], slack: Callable[[str], Any] = lambda path: 0
    ) -> Difference | None:
        """`slack` gives the further error allowed in a result. It is asked only if that is needed."""
        if found.keys() != wanted.keys():
            return Difference("structure", f"it returns {list(found)}, not {list(wanted)}")
        for path, theirs in wanted.items():
            mine = found[path]
            if type(mine) is not type(theirs):
                return Difference(
                    "structure", f"{path} is a {type(mine).__name__}, not a {type(theirs).__name__}"
                )
            if isinstance(theirs, np.ndarray):
                own, other = dtypes.as_dtype(mine.dtype), dtypes.as_dtype(theirs.dtype)
                if mine.shape != theirs.shape:
                    shapes = f"{show_shape(mine.shape)}, not {show_shape(theirs.shape)}"
                    return Difference("shape", f"{path} has shape {shapes}")
                if own is not self.stored.get(other, other) and other is not self.stored_by_reference.get(
                    own
                ):
                    return Difference("dtype", f"{path} is {own}, not {other}")
                tolerance = self.tolerances.get(dtypes.real_of(other)) if other in dtypes.FLOATING else None
            elif isinstance(theirs, (float, complex)):
                # It may have been computed in any precision.
                mine, theirs, tolerance = np.array(mine), np.array(theirs), self.tolerances[dtypes.float32]
            elif mine != theirs:
                return Difference("value", f"{path} is {mine!r}, not {theirs!r}")
            else:
                continue
            if tolerance is None:
                wrong = mine != theirs
            elif (wrong := _outside(mine, theirs, _allowed(theirs, tolerance))).any():
                wrong = _outside(mine, theirs, _allowed(theirs, tolerance) + slack(path))
            if wrong.any():
                return Difference("value", _worst(path, mine, theirs, wrong))
        return None

    def gradients(self, found: Outcome, wanted: Outcome, used: Sequence[DType]) -> Difference | None:
        """Compare where the reference's gradient is finite, to the coarsest of the dtypes `used`."""
        tolerance = _GRADIENT_FACTOR * max(self.tolerances[dtypes.real_of(dtype)] for dtype in used)
        tolerance = max(tolerance, 2 * AGREEMENT) if wanted.get("estimated") else tolerance
        for path, theirs in wanted["gradients"].items():
            mine = found["gradients"][path]
            if mine.shape != theirs.shape:
                return Difference("gradient", f"the gradient of {path} has shape {show_shape(mine.shape)}")
            allowed = max(_allowed(theirs, tolerance), tolerance / 16)
            if (wrong := _outside(mine, theirs, allowed) & np.isfinite(theirs)).any():
                return Difference("gradient", _worst(f"the gradient of {path}", mine, theirs, wrong))
        return None


def _ending(error: dict[str, Any] | None) -> str:
    return (
        "returns" if error is None else f"raises {error['type']} ({' '.join(error['message'].split())[:300]})"
    )


def _allowed(wanted: NumpyArray, tolerance: float) -> float:
    sizes = np.abs(widened(wanted))
    # JAX and TensorFlow flush denormals to zero.
    least = np.finfo(np.float64 if wanted.real.dtype == np.float64 else np.float32).tiny
    return max(tolerance * float(sizes[np.isfinite(sizes)].max(initial=0)), float(least))


def _outside(found: NumpyArray, wanted: NumpyArray, allowed: Any) -> NumpyArray:
    """NaN and infinities must match."""
    mine, theirs = widened(found), widened(wanted)
    with np.errstate(all="ignore"):
        close = (np.abs(mine - theirs) <= allowed) | (mine == theirs) | (np.isnan(mine) & np.isnan(theirs))
    return np.asarray(~close)


def _worst(name: str, found: NumpyArray, wanted: NumpyArray, wrong: NumpyArray) -> str:
    with np.errstate(all="ignore"):
        errors = np.where(wrong, np.nan_to_num(np.abs(widened(found) - widened(wanted)), nan=np.inf), -1)
    at = np.unravel_index(errors.argmax(), errors.shape)
    place = f" at {list(map(int, at))}" * bool(at)
    return (
        f"{name} is {found[at]!s}{place}, not {wanted[at]!s} ({wrong.sum()} of {wrong.size} elements differ)"
    )
