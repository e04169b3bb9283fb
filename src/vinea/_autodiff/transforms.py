"""`grad`, `value_and_grad`, `vjp`, `jvp` and `jacobian`."""

import functools
import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

from vinea._autodiff.copies import private
from vinea._autodiff.recording import Recording, Setting, is_array, present, refilled
from vinea._core.dtypes import COMPLEX, FLOATING, REAL_FLOATING, float32
from vinea._core.entry import unconverted
from vinea._core.nest import map_nest
from vinea._core.parameters import as_int
from vinea._core.spec import show_type
from vinea._core.wrapper import Wrapper, unwrap, wrap
from vinea._ops.casting import cast
from vinea._ops.control import scan
from vinea._ops.creation import indices_up_to, ones, zeros_like
from vinea._ops.shaping import with_shape
from vinea._ops.transcendental import exp, sin
from vinea.errors import ArgumentError, DTypeError, ShapeError

Function = Callable[..., Any]
Argnums = int | Sequence[int]


@unconverted
def value_and_grad(function: Function, argnums: Argnums = 0, *, has_aux: bool = False) -> Function:
    """Return a function that gives `(value, gradient)`, or `((value, aux), gradient)`. See `grad`.

    >>> value, gradient = vn.value_and_grad(lambda x: vn.sum(x * x))(vn.asarray([1.0, 2.0]))
    >>> value.item(), gradient.tolist()
    (5.0, [2.0, 4.0])
    """

    def derived(recording: Recording) -> Any:
        value = _scalar(recording.result)
        gradients = refilled(recording.inputs, recording.pull([ones((), dtype=value.dtype)]))
        return (value, recording.aux) if has_aux else value, _selected(gradients, argnums)

    return _transformed(function, argnums, has_aux, derived)


@unconverted
def grad(function: Function, argnums: Argnums = 0, *, has_aux: bool = False) -> Function:
    """Return a function that gives the gradient of `function`, which returns a real array with no axes.

    `function` receives `vn.Array` values. The gradient has the nest, shapes, dtypes and kind of array of
    its argument.

    Args:
        function: What to differentiate.
        argnums: The position of the argument to differentiate by, or a tuple of them for a tuple of gradients.
        has_aux: Whether `function` returns `(value, aux)`. Then the result is `(gradient, aux)`.

    >>> vn.grad(lambda x: vn.sum(x**3))(np.array([1.0, 2.0]))
    array([ 3., 12.])
    """

    def derived(recording: Recording) -> Any:
        seed = ones((), dtype=_scalar(recording.result).dtype)
        gradients = _selected(refilled(recording.inputs, recording.pull([seed])), argnums)
        return (gradients, recording.aux) if has_aux else gradients

    return _transformed(function, argnums, has_aux, derived)


@unconverted
def jacobian(function: Function, argnums: Argnums = 0, *, has_aux: bool = False) -> Function:
    """Return a function that gives the derivative of each element of a real result by each of an argument.

    Each array in the result becomes a nest like the argument, of arrays with the result's axes and then
    the argument's. It takes one backward pass for each element of the result. The options are `grad`'s.

    >>> vn.jacobian(lambda x: x * x[0])(vn.asarray([2.0, 3.0])).tolist()
    [[4.0, 0.0], [3.0, 2.0]]
    """

    def derived(recording: Recording) -> Any:
        outputs = present(recording.result)
        blocks = [_selected(_rows(recording, outputs, place), argnums) for place in range(len(outputs))]
        found = refilled(recording.result, blocks)
        return (found, recording.aux) if has_aux else found

    return _transformed(function, argnums, has_aux, derived)


@unconverted
def vjp(function: Function, /, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Return `function(*primals)` and its pullback, and then the auxiliary result if there is one.

    The pullback takes a cotangent nested like the result, and returns a tuple with a gradient for each
    of `primals`. It can be called many times.

    >>> y, pullback = vn.vjp(lambda x: x * x, vn.asarray([1.0, 2.0]))
    >>> pullback(vn.asarray([1.0, 10.0]))[0].tolist()
    [2.0, 40.0]
    """
    setting = Setting(primals)

    def copied(leaf: Any) -> Any:
        # The pullback reads the arguments and the results, which by then the caller may have written to.
        return wrap(private(unwrap(leaf))) if is_array(leaf) else leaf

    recording = Recording(
        _callable(function), map_nest(copied, primals), {}, range(len(primals)), setting, has_aux
    )
    _require_floating(recording.result)

    @unconverted
    def pullback(cotangent: Any) -> Any:
        seeds = setting.like(cotangent, recording.result, "cotangent")
        return setting.returned(refilled(recording.inputs, recording.pull(seeds, keep=True)))

    results = (recording.result, recording.aux)
    result, aux = setting.returned(map_nest(lambda x: copied(x) if isinstance(x, Wrapper) else x, results))
    return (result, pullback, aux) if has_aux else (result, pullback)


@unconverted
def jvp(
    function: Function, primals: Sequence[Any], tangents: Sequence[Any], *, has_aux: bool = False
) -> tuple[Any, ...]:
    """Return `function(*primals)`, its derivative along `tangents`, and the auxiliary result if there is one.

    `primals` and `tangents` are tuples with a nest for each argument.

    >>> y, slope = vn.jvp(lambda x: x * x, (vn.asarray([1.0, 2.0]),), (vn.asarray([1.0, 10.0]),))
    >>> slope.tolist()
    [2.0, 40.0]
    """
    if not isinstance(primals, (tuple, list)) or not isinstance(tangents, (tuple, list)):
        raise ArgumentError("jvp takes primals and tangents in tuples, with one item for each argument")
    setting = Setting((primals, tangents))
    recording = Recording(_callable(function), primals, {}, range(len(primals)), setting, has_aux)
    _require_floating(recording.result)
    directions = setting.like(tangents, recording.inputs, "tangent")
    with setting.scope():
        blanks = [zeros_like(y) for y in present(recording.result)]
        if recording.may_refuse:
            # No rule refuses zeros, so the pass below would give a slope where there is none.
            recording.pull([_irregular(y, place) for place, y in enumerate(blanks)], keep=True)
    # The pullback is linear, so its own pullback, taken anywhere, is the derivative itself.
    seeds = [blank if blank.dtype in FLOATING else None for blank in blanks]
    slopes = iter(Recording(recording.pull, [seeds], {}, [0], setting).pull(directions))
    found = [blank if seed is None else next(slopes) for blank, seed in zip(blanks, seeds, strict=True)]
    results = (recording.result, refilled(recording.result, found), recording.aux)
    return tuple(setting.returned(results if has_aux else results[:2]))


def _transformed(
    function: Function, argnums: Argnums, has_aux: bool, derived: Callable[[Recording], Any]
) -> Function:
    numbers = [as_int(number) for number in (argnums if isinstance(argnums, (tuple, list)) else [argnums])]

    def transformed(*args: Any, **kwargs: Any) -> Any:
        places = _places(numbers, len(args))
        setting = Setting((args, kwargs))
        recording = Recording(function, args, kwargs, places, setting, has_aux)
        with setting.scope():
            return setting.returned(derived(recording))

    # Not the attributes: a gradient of an op is not that op.
    functools.update_wrapper(transformed, _callable(function), updated=())
    return unconverted(transformed)


def _callable(function: Any) -> Function:
    if not callable(function) or inspect.isclass(function):
        raise ArgumentError(f"only a function can be differentiated, not {type(function).__name__}")
    return function  # type: ignore[no-any-return]


def _places(numbers: Sequence[int], count: int) -> list[int]:
    for number in numbers:
        if not -count <= number < count:
            raise ArgumentError(f"argnums names argument {number}, but the call has {count} by position")
    places = [number % count for number in numbers]
    if not places or len(set(places)) != len(places):
        raise ArgumentError(f"argnums must name at least one argument and none twice, but is {numbers}")
    return places


def _selected(gradients: tuple[Any, ...], argnums: Argnums) -> Any:
    return gradients if isinstance(argnums, (tuple, list)) else gradients[0]


def _scalar(result: Any) -> Any:
    if not isinstance(result, Wrapper):
        raise DTypeError(
            f"a gradient is of one array, but the function returned {type(result).__name__}; "
            "return (value, aux) with has_aux=True, or use vn.vjp or vn.jacobian"
        )
    value: Any = result
    if value.ndim:
        raise ShapeError(
            f"a gradient is of a scalar, but the function returned {show_type(value.shape, value.dtype)}; "
            "sum it, or use vn.vjp or vn.jacobian"
        )
    return _real(value)


def _real(value: Any) -> Any:
    if value.dtype not in REAL_FLOATING:
        remedy = "take vn.real or vn.abs of it" if value.dtype in FLOATING else "it has no derivative"
        raise DTypeError(f"the function must return real floats, but returned {value.dtype}; {remedy}")
    return value


def _require_floating(result: Any) -> None:
    if not any([y.dtype in FLOATING for y in present(result)]):
        raise DTypeError("the function returned no floating array, so there is nothing to differentiate")


def _irregular(y: Any, offset: int) -> Any:
    """Return a cotangent for `y` whose elements do not cancel, or None if `y` is not floating."""
    if y.dtype not in FLOATING:
        return None
    angles = with_shape(cast(indices_up_to(y.size), float32), y.shape) + math.sqrt(offset + 2)
    return cast(exp(angles * 1j) if y.dtype in COMPLEX else sin(angles), y.dtype)


def _rows(recording: Recording, outputs: Sequence[Any], place: int) -> Any:
    """Return the Jacobian of one output, nested as the inputs are."""
    y = _real(outputs[place])
    positions = indices_up_to(y.size)

    def row(_carry: None, position: Any) -> tuple[None, list[Any]]:
        seed = with_shape(cast(positions == position, y.dtype), y.shape)
        return None, recording.pull([seed if at == place else None for at in range(len(outputs))], keep=True)

    _, stacked = scan(row, None, positions)
    return refilled(recording.inputs, [with_shape(x, (*y.shape, *x.shape[1:])) for x in stacked])
