"""What the optimisers share: matching parameters with gradients and state, and counting steps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from vinea._core import dtypes
from vinea._core.dtypes import DType
from vinea._core.nest import by_path, map_together
from vinea._core.spec import show_type
from vinea._modules.module import Module
from vinea._ops.casting import cast
from vinea._ops.container import Container
from vinea._ops.conversion import asarray
from vinea._ops.creation import zeros, zeros_like
from vinea._ops.portable import portable
from vinea._optim.settings import as_working, from_working, number, scalar, working_dtype
from vinea._program.templates import is_array
from vinea.errors import ArgumentError, DTypeError, ShapeError

#: A number, a 0-d array, or a function of the number of steps taken so far.
LearningRate = Any


class Step(NamedTuple):
    """What one update is the same in for every parameter of a dtype.

    Attributes:
        taken: How many updates came before, as a floating array.
        shared: What `Optimizer._shared` returned.
    """

    taken: Any
    lr: Any
    shared: Any


@dataclass(frozen=True)
class Optimizer(ABC):
    """Holds settings alone, and they cannot change. Everything that does change is in the state."""

    lr: LearningRate = 1e-3

    def __post_init__(self) -> None:
        if isinstance(self.lr, (Module, Mapping, list, Iterator)):
            raise ArgumentError(
                f"lr must be a number, a 0-d array or a schedule, not a {type(self.lr).__name__}; "
                "an optimiser holds no parameters, so give them to its init and update"
            )
        if not callable(self.lr):
            scalar("lr", self.lr, dtypes.float32)
        if (decays := getattr(self, "decays", None)) is not None and not callable(decays):
            raise ArgumentError(f"decays must be a function of a parameter's path, or None, not {decays!r}")

    @portable
    def init(self, params: Any) -> Container:
        """Return the state for a nest of parameters: `step`, and a nest like `params` for each statistic."""

        def start(_path: str, leaf: Any) -> Any:
            return zeros_like(as_working(asarray(leaf))) if _is_floating(leaf) else None

        if not any([_is_floating(leaf) for leaf in by_path(params).values()]):
            raise ArgumentError("params must be a floating array, or a nest that holds some")
        statistics = {name: map_together(start, [params], "") for name in self._statistics()}
        return Container(step=zeros((), dtype=dtypes.int32), **statistics)

    @portable
    def update(self, params: Any, grads: Any, state: Mapping[str, Any]) -> tuple[Any, Container]:
        """Return the next parameters and the next state. A parameter whose gradient is None stays as it is."""
        names = self._statistics()
        if not isinstance(state, Mapping) or set(state.keys()) != {"step", *names}:
            raise ArgumentError(
                f"state must be what this optimiser's init or update returned, with {['step', *names]}; "
                "call update(params, grads, state)"
            )
        weights = by_path(params)
        gradients = _matching(weights, grads, "grads")
        statistics = [_matching(weights, state[name], f"state.{name}") for name in names]
        taken = asarray(state["step"])
        steps: dict[DType, Step] = {}
        for path, gradient in gradients.items():
            if gradient is None:
                continue
            dtype, weight, gradient = _prepared(path, weights[path], gradient)
            if weight.dtype not in steps:
                steps[weight.dtype] = self._step(cast(taken, weight.dtype))
            own = [_statistic(path, found[path], weight) for found in statistics]
            weight, *own = self._next(path, weight, gradient, steps[weight.dtype], *own)
            weights[path] = from_working(weight, dtype)
            for found, value in zip(statistics, own, strict=True):
                found[path] = value
        nests = {name: _filled(state[name], found) for name, found in zip(names, statistics, strict=True)}
        return _filled(params, weights), Container(step=taken + 1, **nests)

    @abstractmethod
    def _statistics(self) -> tuple[str, ...]:
        """Return the names of the arrays that are kept for each parameter. They start as zeros."""

    @abstractmethod
    def _next(self, path: str, weight: Any, gradient: Any, step: Step, *statistics: Any) -> tuple[Any, ...]:
        """Return one parameter's next value and statistics. Every array is real, and of one dtype."""

    def _shared(self, taken: Any, lr: Any) -> Any:
        return None

    def _step(self, taken: Any) -> Step:
        lr = scalar("lr", self.lr(taken) if callable(self.lr) else self.lr, taken.dtype)
        return Step(taken, lr, self._shared(taken, lr))

    def _check(self, name: str, *, below: float = float("inf")) -> None:
        object.__setattr__(self, name, number(name, getattr(self, name), below=below))


def decay_of(path: str, weight_decay: float, decays: Callable[[str], bool] | None) -> float:
    return weight_decay if decays is None or decays(path) else 0.0


def _is_floating(leaf: Any) -> bool:
    return is_array(leaf) and asarray(leaf).dtype in dtypes.FLOATING


def _matching(weights: dict[str, Any], nest: Any, name: str) -> dict[str, Any]:
    """Return the leaves by path. Paths alone count, so a flat dict of dotted names matches a Container."""
    found = by_path(nest)
    if found.keys() != weights.keys():
        map_together(lambda *_: None, [weights, found], f"params and {name}")
    return found


def _filled(nest: Any, found: dict[str, Any]) -> Any:
    return map_together(lambda path, _: found[path], [nest], "")


def _prepared(path: str, weight: Any, gradient: Any) -> tuple[DType, Any, Any]:
    """Return a parameter's dtype, and it and its gradient in the working dtype."""
    if not _is_floating(weight) or not _is_floating(gradient):
        raise DTypeError(
            f"the parameter {path!r} and its gradient must be floating arrays; give None to leave it as it is"
        )
    weight, gradient = asarray(weight), asarray(gradient)
    is_complex = [x.dtype in dtypes.COMPLEX for x in (weight, gradient)]
    if weight.shape != gradient.shape or is_complex[0] != is_complex[1]:
        raise (ShapeError if is_complex[0] == is_complex[1] else DTypeError)(
            f"the parameter {path!r} is {show_type(weight.shape, weight.dtype)}, "
            f"but its gradient is {show_type(gradient.shape, gradient.dtype)}"
        )
    return weight.dtype, as_working(weight), cast(as_working(gradient), working_dtype(weight.dtype))


def _statistic(path: str, found: Any, weight: Any) -> Any:
    if not is_array(found) or tuple(found.shape) != weight.shape:
        raise ShapeError(f"the state was made for a parameter {path!r} of another shape; call init again")
    return cast(asarray(found), weight.dtype)
