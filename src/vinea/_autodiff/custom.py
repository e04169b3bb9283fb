"""Functions with a gradient of the user's own."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from vinea._autodiff.lifting import deferred
from vinea._autodiff.recording import Setting, is_array, present, refilled
from vinea._core.dtypes import FLOATING
from vinea._core.entry import unconverted
from vinea._core.nest import leaves, map_nest
from vinea._core.tracking import Tracked, current, is_tracked
from vinea._core.wrapper import unwrap, wrap
from vinea._modules.calls import with_present_weights
from vinea._ops.creation import zeros_like
from vinea._ops.gradients import refuse_gradient
from vinea.errors import ArgumentError, DTypeError, UnsupportedError

Function = Callable[..., Any]


def custom_vjp(function: Function, /) -> Any:
    """Give a function a gradient of your own, which `function.defvjp(forward, backward)` then sets.

    `forward(*args)` returns the result and whatever `backward` needs. `backward(saved, gradient)` returns a
    tuple with a gradient for each argument, nested as it is, or None for zero. All three receive `vn.Array`
    values. A framework's own autodiff, and a program exported from the function alone, refuse to pass it.

    >>> rounded = vn.custom_vjp(lambda x: vn.round(x))
    >>> rounded.defvjp(lambda x: (vn.round(x), None), lambda saved, gradient: (gradient,))
    >>> vn.grad(lambda x: vn.sum(rounded(x) * 3))(vn.asarray([0.4, 1.7])).tolist()
    [3.0, 3.0]
    """
    if not callable(function):
        raise ArgumentError(f"custom_vjp decorates a function, not {type(function).__name__}")
    custom = _Custom(function)

    @unconverted
    def entry(*args: Any, **kwargs: Any) -> Any:
        return custom(*args, **kwargs)

    functools.update_wrapper(entry, function, updated=())
    entry.defvjp = custom.define  # type: ignore[attr-defined]
    return entry


class _Custom:
    def __init__(self, function: Function) -> None:
        self.name = getattr(function, "__name__", type(function).__name__)
        self._function = function
        self._rules: tuple[Function, Function] | None = None

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        args = self._by_position(args, kwargs)
        setting = Setting(args)
        with setting.scope():
            arrays = [setting.taken(leaf).native for leaf in leaves(args) if is_array(leaf)]
            return setting.returned(self._run(args, arrays))

    def define(self, forward: Function, backward: Function) -> None:
        if not callable(forward) or not callable(backward):
            raise ArgumentError("defvjp takes two functions: forward and backward")
        self._rules = forward, backward

    def _by_position(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """Return every argument in order, defaults included, as `forward` takes them."""
        bound = inspect.signature(self._function).bind(*args, **kwargs)
        bound.apply_defaults()
        if kwargs.keys() & bound.kwargs.keys():
            raise ArgumentError(f"{self.name} has a custom_vjp, so it takes no keyword-only argument")
        return bound.args

    def _run(self, template: Sequence[Any], arrays: Sequence[Any]) -> Any:
        """Call the function on `template` with these payloads for its arrays."""
        arrays = [current(x) for x in arrays]
        tapes = [x.tape for x in arrays if isinstance(x, Tracked)]
        if not tapes:
            return self._untracked(template, arrays)
        if self._rules is None:
            raise ArgumentError(f"{self.name} has no gradient yet; call its defvjp(forward, backward)")
        forward, backward = self._rules
        tape: Any = max(tapes, key=lambda tape: tape.level)
        bare = [tape.strip(tape.constants.kept(x)) for x in arrays]
        backward = with_present_weights(backward)
        returned = forward(*_with_arrays(template, bare))
        if not isinstance(returned, (tuple, list)) or len(returned) != 2:
            raise ArgumentError(f"the forward of {self.name} must return a pair: (result, saved)")
        result, saved = returned
        setting = Setting([wrap(x) for x in bare])
        outputs = [self._output(leaf, setting) for leaf in present(result)]
        if any([_is_on(x, tape.level) for x in (*outputs, *map(unwrap, leaves(saved)))]):
            raise UnsupportedError(
                f"{self.name} reads an array that is being differentiated from outside, and its custom_vjp "
                "can give that no gradient; pass it as an argument"
            )
        # Any other differentiation must follow the rule too, or refuse, and not go by the ops of forward.
        is_nested = any([isinstance(x, Tracked) for x in bare])
        guarded = self._run(template, bare) if is_nested else self._marked(refilled(result, outputs), bare)
        passed = {id(y): unwrap(new) for y, new in zip(outputs, present(guarded), strict=True)}
        outputs = [unwrap(y) for y in present(guarded)]

        def kept(leaf: Any) -> Any:
            # A new wrapper, since the caller may assign to the one that forward saved.
            x = unwrap(leaf)
            return wrap(x if any([x is given for given in bare]) else passed.get(id(x), x))

        saved = map_nest(lambda leaf: kept(leaf) if is_array(leaf) else leaf, saved)

        def pull(given: list[Any], _needed: list[bool]) -> list[Any]:
            pairs = zip(given, outputs, strict=True)
            seeds = [zeros_like(wrap(y)) if seed is None else seed for seed, y in pairs]
            return self._checked(backward(saved, refilled(result, seeds)), template, bare, setting)

        return refilled(result, map(wrap, tape.record(arrays, outputs, pull)))

    def _untracked(self, template: Sequence[Any], arrays: Sequence[Any]) -> Any:
        """In a branch or a loop body that is being lifted, a tape may track the arrays when it runs again."""
        results = []

        def plain(*given: Any) -> list[Any]:
            results.append(self._function(*_with_arrays(template, given)))
            return [self._output(leaf, Setting(())) for leaf in present(results[0])]

        again = with_present_weights(lambda *given: present(self._run(template, given)))
        later = deferred(again, plain, arrays)
        if later is not None:
            return refilled(results[0], map(wrap, later))
        return self._marked(self._function(*_with_arrays(template, arrays)), arrays)

    def _output(self, leaf: Any, setting: Setting) -> Any:
        if not is_array(leaf):
            raise DTypeError(
                f"{self.name} has a custom_vjp and must return arrays, not {type(leaf).__name__}"
            )
        return setting.taken(leaf).native

    def _checked(
        self, found: Any, template: Sequence[Any], arrays: Sequence[Any], setting: Setting
    ) -> list[Any]:
        """Return what `backward` gave, as a gradient or None for each of `arrays`."""
        if len(template) == 1 and not isinstance(found, tuple):
            found = (found,)
        if not isinstance(found, (tuple, list)) or len(found) != len(template):
            raise ArgumentError(
                f"the backward of {self.name} must return a tuple of {len(template)}: "
                "a gradient or None for each argument"
            )
        gradients: list[Any] = []
        for argument, gradient in zip(_with_arrays(template, arrays), found, strict=True):
            models = map_nest(lambda leaf: leaf if is_array(leaf) else None, argument)
            count = len(present(models))
            absent = gradient is None or not count
            gradients += (
                [None] * count if absent else setting.like(gradient, models, f"gradient of {self.name}")
            )
        return gradients

    def _marked(self, result: Any, arrays: Sequence[Any]) -> Any:
        """Keep any other autodiff from taking the derivative of the function's own ops."""
        sources = [wrap(x) for x in arrays if wrap(x).dtype in FLOATING]
        reason = (
            f"{self.name} has a vn.custom_vjp, which only vn.grad follows, and only in the function itself. "
            "Use vn.grad there, or write it with vn.stop_gradient, as in x + vn.stop_gradient(vn.round(x) - x)"
        )

        def mark(leaf: Any) -> Any:
            y = wrap(unwrap(leaf)) if is_array(leaf) else None
            return refuse_gradient(y, sources, reason) if y is not None and y.dtype in FLOATING else leaf

        return map_nest(mark, result) if sources or any(map(_is_tracked, leaves(result))) else result


def _with_arrays(template: Sequence[Any], arrays: Sequence[Any]) -> list[Any]:
    remaining = iter(arrays)
    return [
        map_nest(lambda leaf: wrap(next(remaining)) if is_array(leaf) else leaf, argument)
        if any(map(is_array, leaves(argument)))
        else argument
        for argument in template
    ]


def _is_tracked(leaf: Any) -> bool:
    return is_tracked(unwrap(leaf))


def _is_on(x: Any, level: int) -> bool:
    x = current(x)
    return isinstance(x, Tracked) and x.tape.level >= level
