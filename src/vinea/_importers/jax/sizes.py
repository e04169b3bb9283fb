"""Sizes between Vinea and JAX, and the questions that Python asks about them while JAX traces.

JAX answers an unproved `==` with False, and takes every symbolic size for true. So while it traces, such
questions go to Vinea's prover, which follows the example and records a guard.
"""

import contextlib
import dis
import math
import operator
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any, TypeVar

import jax
import numpy as np

# In JAX 0.4, `jax.export` needs a package that JAX does not install. The second module holds the prover.
from jax._src.export import shape_poly, shape_poly_decision  # noqa: F401

from vinea._importers.jax.locations import line_in
from vinea._importers.patching import patched
from vinea._importers.source import is_instance
from vinea._shapes import (
    Dim,
    Size,
    current_env,
    evaluate,
    example_value,
    proved,
    require,
    roots,
    sym_max,
    sym_min,
    sym_not,
)
from vinea.errors import ConstraintError, TracingError, UnsupportedError

Result = TypeVar("Result")

_JaxSize: Any = shape_poly._DimExpr
_OPERATIONS: dict[str, Any] = {
    "floordiv": operator.floordiv,
    "mod": operator.mod,
    "max": sym_max,
    "min": sym_min,
}
_COMPARISONS = ("eq", "ne", "ge", "gt", "le", "lt")
# These only pass on their caller's question.
_GO_BETWEENS = ("numpy", "functools", "collections", "dataclasses")
_TRAINING_ERRORS = ("ModifyScopeVariableError", "InvalidRngError", "TraceContextError")
_ONE_AT_A_TIME = threading.RLock()


class Sizes:
    """The dims of one trace, as JAX's symbols.

    Args:
        is_strict: Whether JAX's own questions follow the example too. Otherwise it takes its general route.
        fixed: Numbers to give JAX in place of symbols.
    """

    def __init__(
        self, dims: Sequence[Dim], is_strict: bool = False, fixed: dict[str, int] | None = None
    ) -> None:
        self._is_strict = is_strict
        self._translated: dict[Any, Size] = {}
        self._ours: dict[str, Size] = {}
        limits = []
        for place, dim in enumerate(dims):
            # JAX's symbols start at 1.
            name, shift = f"size{place}", int(dim.min == 0)
            self._ours[name] = dim + shift
            limits += [f"{name} >= {dim.min}"] if dim.min > 1 else []
            limits += [] if dim.max is None else [f"{name} <= {dim.max + shift}"]
        self._scope = shape_poly.SymbolicScope(limits)
        self._theirs = fixed or {
            dim.name: shape_poly.symbolic_shape(name, scope=self._scope)[0] - int(dim.min == 0)
            for name, dim in zip(self._ours, dims, strict=True)
        }

    def for_jax(self, shape: Sequence[Size]) -> tuple[Any, ...]:
        return tuple([evaluate(size, self._theirs) for size in shape])

    def for_vinea(self, value: Any) -> Any:
        """Translate a size, or those in plain tuples and lists. Anything else comes back as it is."""
        if type(value) in (tuple, list):
            return tuple([self.for_vinea(item) for item in value])
        if not isinstance(value, _JaxSize):
            return int(value) if isinstance(value, np.integer) else value
        key = str(value)
        if key not in self._translated:
            self._translated[key] = sum(
                math.prod([self._factor(factor) for factor, power in term._factors for _ in range(power)])
                * int(count)
                for term, count in value._sorted_terms
            )
        return self._translated[key]

    def _factor(self, factor: Any) -> Any:
        if factor.var is not None:
            return self._ours[factor.var]
        return _OPERATIONS[factor.operation](*map(self.for_vinea, factor.operands))

    @contextlib.contextmanager
    def answering(self) -> Iterator[None]:
        """Take over the questions about these sizes."""
        methods = {f"__{name}__": self._comparison(name) for name in _COMPARISONS}
        methods |= {"__bool__": self._truth(), "__hash__": self._look_up()}
        with _ONE_AT_A_TIME, contextlib.ExitStack() as stack:
            for name, method in methods.items():
                stack.enter_context(patched(_JaxSize, name, method))
            yield

    def _owns(self, size: Any) -> bool:
        return (
            size.scope is self._scope if isinstance(size, _JaxSize) else isinstance(size, (int, np.integer))
        )

    def _comparison(self, name: str) -> Callable[..., Any]:
        original, compare = getattr(_JaxSize, f"__{name}__"), getattr(operator, name)

        def method(size: Any, other: Any) -> Any:
            if isinstance(other, np.ndarray) and other.ndim == 0:
                other = other.item()
            if self._owns(size) and isinstance(other, (jax.Array, np.ndarray)) and not _is_jax(_asker()):
                # A number would be compared with each element. JAX would say that it equals no array.
                return compare(jax.numpy.asarray(size), other)
            is_number = isinstance(other, (float, np.floating))
            if not self._owns(size) or not (is_number or self._owns(other)):
                return original(size, other)
            condition, frame = compare(self.for_vinea(size), self.for_vinea(other)), _asker()
            if isinstance(condition, bool) or not _is_jax(frame) or _answers_by_shape(frame):
                return _decided(condition, frame)
            if name in ("eq", "ne"):
                same = condition if name == "eq" else sym_not(condition)
                holds = example_value(same) is not False and (bool(same) if self._is_strict else proved(same))
                return holds == (name == "eq")
            if self._is_strict or proved(condition) or proved(sym_not(condition)):
                return _decided(condition, frame)
            return original(size, other)

        return method

    def _truth(self) -> Callable[..., bool]:
        def method(size: Any) -> bool:
            frame = _asker()
            return not self._owns(size) or _is_jax(frame) or _decided(self.for_vinea(size) != 0, frame)

        return method

    def _look_up(self) -> Callable[..., int]:
        original = _JaxSize.__hash__

        def method(size: Any) -> int:
            frame = sys._getframe(1)
            # A call may be one of a jitted function, which hashes its static arguments.
            if self._owns(size) and not _is_jax(frame) and not _is_calling(frame):
                raise TypeError("a size is looked up in a set or a dict")
            return int(original(size))

        return method


def _library(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_jax(frame: FrameType) -> bool:
    return _library(frame) in ("jax", "jaxlib")


def _answers_by_shape(frame: FrameType | None) -> bool:
    """Say whether JAX compares shapes for its result, and not to choose between routes that agree."""
    while frame is not None and _library(frame) in ("jax", *_GO_BETWEENS):
        if frame.f_code.co_name == "array_equal":
            return True
        frame = frame.f_back
    return False


def _is_calling(frame: FrameType) -> bool:
    code, place = frame.f_code.co_code, frame.f_lasti
    while dis.opname[code[place]] == "CACHE":
        place -= 2
    return "CALL" in dis.opname[code[place]]


def _asker() -> FrameType:
    frame = sys._getframe(2)
    while frame.f_back is not None and _library(frame) in _GO_BETWEENS:
        frame = frame.f_back
    return frame


def _decided(condition: Any, frame: FrameType) -> bool:
    if isinstance(condition, bool):
        return condition
    with patched(current_env(), "locate", lambda: line_in(frame)):
        return bool(condition)


def traced_at(shapes: Sequence[Sequence[Size]], capture: Callable[[Sizes], Result]) -> tuple[Sizes, Result]:
    """Run `capture` with symbolic sizes. What that takes for granted becomes guards, at worst that none varies."""
    dims = list({dim.name: dim for shape in shapes for size in shape for dim in roots(size)}.values())
    for is_strict in (False, True):
        sizes = Sizes(dims, is_strict)
        try:
            with sizes.answering() if dims else contextlib.nullcontext():
                return sizes, capture(sizes)
        except ConstraintError:
            raise
        except Exception as error:
            if not dims:
                raise _explained(error) from error.__cause__
            failure = error
    fixed = {dim.name: example_value(dim) for dim in dims}
    reason = f"JAX cannot trace this with symbolic sizes: {_first_line(failure)}"
    if None in fixed.values():
        raise ConstraintError(reason, location=line_in(failure)) from failure
    sizes = Sizes(dims, fixed=fixed)
    try:
        result = capture(sizes)
    except Exception as error:
        raise _explained(error) from error.__cause__
    with patched(current_env(), "locate", lambda: line_in(failure)):
        for dim in dims:
            require(dim == fixed[dim.name], lambda: reason)
    return sizes, result


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def _explained(error: Exception) -> Exception:
    """Word the refusals that come of tracing. The model's own errors stay as they are."""
    if any(is_instance(error, "flax.errors", name) for name in _TRAINING_ERRORS):
        return UnsupportedError(
            "the model changes its state or draws random numbers, and a program does neither. Put it in "
            f"evaluation mode, as by model.eval(), use_running_average=True or deterministic=True.\n"
            f"  at {line_in(error)}\nFlax said: {_first_line(error)}"
        )
    if not isinstance(error, (jax.errors.JAXTypeError, jax.errors.JAXIndexError)):
        return error
    return TracingError(
        f"JAX cannot trace this function, as it could not under jax.jit: {_first_line(error)}\n"
        f"  at {line_in(error)}\nWrite a branch on values with jax.lax.cond or jnp.where."
    )
