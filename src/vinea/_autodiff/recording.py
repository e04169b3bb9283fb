"""One call of a user's function on a tape: nests of arguments in, nests of results and gradients out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from vinea._autodiff.tape import Tape
from vinea._core.backend import Framework, SymbolicBackend
from vinea._core.dispatch import adopt, common_backend
from vinea._core.dtypes import COMPLEX, FLOATING, RANK
from vinea._core.nest import leaves, map_nest, map_together
from vinea._core.registry import backend_of, creation_backend
from vinea._core.scalars import scalar_dtype
from vinea._core.scope import Scope
from vinea._core.spec import show_type
from vinea._core.tracking import Tracked, current, is_tracked, untracked, unwrap_untracked
from vinea._core.wrapper import Wrapper, unwrap, wrap
from vinea._ops import casting
from vinea._ops.conversion import asarray
from vinea._ops.creation import zeros
from vinea._ops.rules import require_shape
from vinea.errors import ArgumentError, DTypeError


def is_array(leaf: Any) -> bool:
    return backend_of(unwrap(leaf)) is not None


def refilled(nest: Any, items: Iterable[Any]) -> Any:
    """Return `nest` with `items` in place of its leaves. None is no leaf, and stays."""
    remaining = iter(items)
    return map_nest(lambda leaf: None if leaf is None else next(remaining), nest)


def present(nest: Any) -> list[Any]:
    return [leaf for leaf in leaves(nest) if leaf is not None]


class Setting:
    """The backend that a call computes on, and the kind of array that its caller expects back."""

    def __init__(self, arguments: Any) -> None:
        found = [leaf for leaf in leaves(arguments) if is_array(leaf)]
        bare = [current(unwrap(leaf)) for leaf in found]
        ambient = creation_backend()
        common = None if isinstance(ambient, SymbolicBackend) else common_backend(bare)
        self.backend = (common or ambient).base
        own = [x for x in map(untracked, bare) if backend_of(x) is self.backend and self.backend.is_plain(x)]
        self._like = own[0] if own else None
        self.is_native = (
            bool(found)
            and isinstance(self.backend, Framework)
            and not any([isinstance(leaf, Wrapper) for leaf in found])
        )

    def scope(self) -> Scope:
        return Scope(self.backend, self._like)

    def taken(self, leaf: Any) -> Any:
        """Return an array as a `vn.Array` of this backend."""
        return wrap(adopt(unwrap(leaf), self.backend, self._like))

    def argument(self, value: Any) -> Any:
        """Wrap the arrays in an argument. One with nothing to wrap keeps its identity and its class."""

        def is_bare(leaf: Any) -> bool:
            return backend_of(leaf) is not None and not isinstance(leaf, np.generic)

        if not any([is_bare(leaf) for leaf in leaves(value)]):
            return value
        return map_nest(lambda leaf: self.taken(leaf) if is_bare(leaf) else leaf, value)

    def returned(self, nest: Any) -> Any:
        def give(leaf: Any) -> Any:
            if not isinstance(leaf, (Wrapper, Tracked)):
                return leaf
            return unwrap_untracked(leaf) if self.is_native else wrap(current(unwrap(leaf)))

        return map_nest(give, nest)

    def like(self, nest: Any, models: Any, what: str) -> list[Any]:
        """Return the leaves of `nest`, as arrays with the shapes and dtypes of those of `models`."""
        found = []

        def fit(path: str, model: Any, leaf: Any) -> None:
            if model is not None:
                skipped = leaf is None or model.dtype not in FLOATING
                found.append(None if skipped else self._fitted(leaf, model, f"{what} {path}".strip()))

        with self.scope():
            map_together(fit, [models, nest], f"each {what} and the array that it belongs to")
        return found

    def _fitted(self, leaf: Any, model: Any, name: str) -> Any:
        dtype = self.taken(leaf).dtype if is_array(leaf) else scalar_dtype(leaf)
        if dtype is None or RANK[dtype] > RANK[model.dtype]:
            kind = "complex" if dtype in COMPLEX else type(leaf).__name__
            raise DTypeError(f"the {name} must be {show_type(model.shape, model.dtype)}, not {kind}")
        array = self.taken(leaf) if is_array(leaf) else asarray(leaf, dtype=model.dtype)
        require_shape(f"the {name}", array, model.shape)
        return casting.cast(array, model.dtype)


class Recording:
    """Calls `function` with the arguments at `places` tracked.

    Attributes:
        inputs: Those arguments, in a tuple, as nests of `vn.Array`.
        result: What it returned, without the auxiliary part, as a nest of `vn.Array`.
        aux: That part, or None.
        may_refuse: Whether `pull` might raise for some values of the seeds.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        places: Sequence[int],
        setting: Setting,
        has_aux: bool = False,
    ) -> None:
        self._setting, self._tape = setting, Tape()
        with setting.scope():
            self.inputs = tuple([self._differentiable(args[place], place) for place in places])
            self._watched = [self._tape.watch(x.native) for x in present(self.inputs)]
            tracked = dict(zip(places, refilled(self.inputs, map(wrap, self._watched)), strict=True))
            given = [tracked[at] if at in tracked else setting.argument(x) for at, x in enumerate(args)]
            with self._tape:
                result = function(*given, **{name: setting.argument(x) for name, x in kwargs.items()})
                if has_aux and not (isinstance(result, (tuple, list)) and len(result) == 2):
                    raise ArgumentError("with has_aux, the function must return a pair: (result, auxiliary)")
                result, aux = result if has_aux else (result, None)
                self._outputs = [self._output(leaf) for leaf in present(result)]
        self.result = refilled(result, [wrap(current(x)) for x in self._outputs])
        self.aux = aux
        self.may_refuse = self._tape.may_refuse

    def _differentiable(self, argument: Any, place: int) -> Any:
        def convert(path: str, leaf: Any) -> Any:
            if leaf is None:
                return None
            if is_array(leaf) or isinstance(leaf, (float, complex)):
                array = self._setting.taken(leaf) if is_array(leaf) else asarray(leaf)
                if array.dtype in FLOATING:
                    return array
            kind = self._setting.taken(leaf).dtype if is_array(leaf) else type(leaf).__name__
            raise DTypeError(
                f"argument {place}{f', at {path},' if path else ''} is {kind}, which has no gradient; "
                "convert it to a floating array, or pass it in an argument that is not differentiated"
            )

        return map_together(convert, [argument], "")

    def _output(self, leaf: Any) -> Any:
        if not is_array(leaf) and scalar_dtype(leaf) is None:
            raise DTypeError(
                f"a function that is differentiated must return arrays, not {type(leaf).__name__}; "
                "return anything else through has_aux"
            )
        return (self._setting.taken(leaf) if is_array(leaf) else asarray(leaf)).native

    def pull(self, seeds: Sequence[Any], *, keep: bool = False) -> list[Any]:
        """Return the gradient of each leaf of `inputs`, given one or None for each leaf of `result`."""
        self._tape.require_a_path(self._outputs)
        backend = self._setting.backend
        with self._setting.scope(), backend.quiet():
            found = self._tape.gradients(self._outputs, seeds, self._watched, keep=keep)
            return [
                zeros(x.shape, dtype=x.dtype) if gradient is None else _own(gradient)
                for x, gradient in zip(self._watched, found, strict=True)
            ]


def _own(gradient: Any) -> Any:
    """A gradient may be a broadcast view, or share memory with another, and callers write to theirs."""
    backend = gradient._backend
    shares = isinstance(backend, Framework) and not backend.compiles and not is_tracked(gradient.native)
    return casting.copy(gradient) if shares else gradient
