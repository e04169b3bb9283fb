"""Tries one example call in one dtype on a target."""

import contextlib
import copy
import inspect
import types
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.dtypes import DType
from vinea._core.limits import LimitError
from vinea._core.nest import leaves, map_nest
from vinea._core.op import Op
from vinea._core.registry import backend_of
from vinea._core.samples import Given, Random, Sample, Tested
from vinea._core.scope import Scope
from vinea._core.spec import Spec
from vinea._core.wrapper import Wrapper, unwrap, wrap
from vinea._program.support.target import Target
from vinea._program.support.watching import Endless, Flow, NotTaken, StandIn, Watch
from vinea.errors import DTypeError, ShapeError, UnsupportedError, VineaError

Arguments = tuple[tuple[Any, ...], dict[str, Any]]

# What a real run would raise too. Anything else may be for want of values.
_CONCLUSIVE = (DTypeError, ShapeError, LimitError, NotTaken, RecursionError)


@dataclass(frozen=True)
class Attempt:
    """What came of a call.

    Attributes:
        results: The spec of each array that it returned.
        has_gradient: Whether the framework's autodiff would reach the arguments, and lose nothing on the way.
        loses_gradient: Whether something on the way is declared not to pass gradients.
    """

    error: Exception | None = None
    results: tuple[Spec, ...] = ()
    has_gradient: bool = False
    loses_gradient: bool = False

    @property
    def ran(self) -> bool:
        return self.error is None

    @property
    def was_refused(self) -> bool:
        """Whether it failed for a dtype or a place, and not for arguments that are wrong everywhere."""
        return isinstance(self.error, (DTypeError, UnsupportedError, NotTaken))


def attempt(
    function: Callable[..., Any],
    sample: Sample,
    dtype: DType,
    target: Target,
    subject: Op | None = None,
    route: str | None = None,
    *,
    lifts_limits: bool = False,
) -> Attempt:
    """Rehearse a call, or run it if it turns out to need values."""
    if dtype not in target.stored:
        return Attempt(DTypeError(f"{target.framework.name} cannot store {dtype} on the {target.device}"))
    found = Attempt()
    for mode in (_rehearse, _run_wrapped, _run_bare):
        watch = Watch(target, subject, route, lifts_limits=lifts_limits)
        try:
            return _describe(mode(spare_copy(function), sample, dtype, watch), dtype, watch)
        except Endless:
            raise
        except Exception as error:
            found = found if mode is _run_bare else Attempt(error.with_traceback(None))
            if isinstance(error, _CONCLUSIVE):
                break
        # Bare arrays help only a function that takes a `vn.Array` for something else.
        if mode is _run_wrapped and isinstance(found.error, VineaError):
            break
    return found


def spare_copy(value: Any, copies: dict[int, Any] | None = None) -> Any:
    """Copy a layer and its sublayers, but no array's memory, so that what a call stores in them is thrown away."""
    copies = {} if copies is None else copies
    if id(value) in copies:
        return copies[id(value)]
    if inspect.ismethod(value):
        return types.MethodType(value.__func__, spare_copy(value.__self__, copies))
    if isinstance(value, Wrapper):
        return copies.setdefault(id(value), wrap(value.native))
    if type(value) is list or type(value) is dict:
        made = copies[id(value)] = value.copy()
        for key in range(len(value)) if type(value) is list else value:
            made[key] = spare_copy(value[key], copies)
        return made
    is_layer = inspect.isfunction(inspect.getattr_static(type(value), "__call__", None))
    if not is_layer or inspect.isclass(value) or not hasattr(value, "__dict__"):
        return value
    try:
        made = copies[id(value)] = copy.copy(value)
    except Exception:
        return value
    vars(made).update({name: spare_copy(item, copies) for name, item in vars(value).items()})
    return made


def real_arguments(sample: Sample, dtype: DType, target: Target, mark: Callable[[Any], Any]) -> Arguments:
    """Return a sample's arguments as bare arrays on the target, with `mark` applied to those that take `dtype`."""
    generator = np.random.default_rng(0)

    def make(leaf: Random | Given) -> Any:
        with quiet():
            array = target.framework.from_numpy(leaf.draw(dtype, generator), target.place)
        return mark(array) if leaf.dtype is None else array

    return _filled(sample, dtype, make)


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """An example in another dtype may overflow or lose an imaginary part, and nobody reads its values."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def specs_in(results: Any) -> tuple[Spec, ...]:
    owned = [(backend_of(x), x) for x in map(unwrap, leaves(results))]
    return tuple(
        [
            Spec(x.shape, x.dtype) if isinstance(x, Spec) else Spec(owner.shape_of(x), owner.dtype_of(x))
            for owner, x in owned
            if owner is not None
        ]
    )


def _rehearse(function: Callable[..., Any], sample: Sample, dtype: DType, watch: Watch) -> Any:
    def make(leaf: Random | Given) -> Any:
        if isinstance(leaf, Given):
            shape = np.shape(leaf.values)
        elif leaf.then is None:
            shape = leaf.shape
        else:
            with quiet():
                shape = leaf.draw(dtype, np.random.default_rng(0)).shape
        if leaf.dtype is None:
            return wrap(StandIn(shape, dtype, _first_flow(dtype)))
        return wrap(StandIn(shape, watch.target.received(leaf.dtype)))

    args, kwargs = _filled(sample, dtype, make)
    with watch.rehearsing():
        return map_nest(unwrap, function(*args, **kwargs))


def _run_bare(
    function: Callable[..., Any], sample: Sample, dtype: DType, watch: Watch, *, wraps: bool = False
) -> Any:
    target = watch.target
    given = real_arguments(sample, dtype, target, lambda x: watch.with_flow(x, _first_flow(dtype)))
    args, kwargs = map_nest(lambda x: wrap(x) if wraps and backend_of(x) is target.framework else x, given)
    with quiet(), Scope(target.framework, device=target.place), watch.running():
        return map_nest(unwrap, function(*args, **kwargs))


def _run_wrapped(function: Callable[..., Any], sample: Sample, dtype: DType, watch: Watch) -> Any:
    return _run_bare(function, sample, dtype, watch, wraps=True)


def _describe(results: Any, dtype: DType, watch: Watch) -> Attempt:
    if results is NotImplemented:
        return Attempt(DTypeError("the operator does not take these operands"))
    flow = max(map(watch.flow_of, leaves(results)), default=Flow.NOTHING)
    can_pass = dtype in dtypes.FLOATING and watch.target.framework.has_gradients and not watch.loses_gradients
    loses = watch.loses_gradients or flow is Flow.BROKEN
    return Attempt(None, specs_in(results), can_pass and flow is Flow.GRADIENT, loses)


def _first_flow(dtype: DType) -> Flow:
    return Flow.GRADIENT if dtype in dtypes.FLOATING else Flow.NOTHING


def _filled(sample: Sample, dtype: DType, make: Callable[[Random | Given], Any]) -> Arguments:
    def fill(leaf: Any) -> Any:
        if isinstance(leaf, np.ndarray):
            leaf = Given(leaf, dtypes.as_dtype(leaf.dtype))
        return make(leaf) if isinstance(leaf, (Random, Given)) else dtype if leaf is Tested else leaf

    def argument(value: Any) -> Any:
        # An argument with nothing to fill keeps its identity and its class.
        fills = any(
            [isinstance(leaf, (Random, Given, np.ndarray)) or leaf is Tested for leaf in leaves(value)]
        )
        return map_nest(fill, value) if fills else value

    return tuple(map(argument, sample.args)), {name: argument(value) for name, value in sample.kwargs.items()}
