"""Arrays that `vn.grad` follows, and the backend that hands each op on them to a tape."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any, NoReturn

from vinea._core.backend import Backend, NumpyArray
from vinea._core.dtypes import DType
from vinea._core.op import Op
from vinea._core.registry import backend_of, register_array_type
from vinea._core.scope import compiling
from vinea._core.spec import Spec
from vinea._core.wrapper import unwrap, wrap
from vinea.errors import TracingError

_OPEN: ContextVar[tuple["Recorder", ...]] = ContextVar("vinea_tapes", default=())
_LEVELS = itertools.count()


class Recorder(ABC):
    """A tape, as dispatch sees it. It records inside its `with` block, and a later one has a higher level.

    Attributes:
        stand_in: While a branch or a loop body is traced on its own, gives what replaces an array there.
    """

    def __init__(self) -> None:
        self.level = next(_LEVELS)
        self.finished = False
        self.stand_in: Callable[[Any], Any] | None = None

    def __enter__(self) -> None:
        self._token = _OPEN.set((*_OPEN.get(), self))

    def __exit__(self, *_error: object) -> None:
        self.finished = True
        _OPEN.reset(self._token)

    @abstractmethod
    def apply(self, op: Op, args: tuple[Any, ...]) -> Any:
        """Return the results of `op`, some of whose operands this tape and no later one tracks."""

    @abstractmethod
    def control(self, primitive: Any, args: Sequence[Any]) -> Sequence[Any]:
        """Return the results of a primitive of control flow, given plain functions for its regions."""


class Tracked:
    """An array on a tape. Its `value` is a bare array, or one that an earlier tape tracks."""

    __slots__ = ("dtype", "shape", "slot", "tape", "value")

    def __init__(self, value: Any, tape: Recorder, slot: int, shape: tuple[Any, ...], dtype: DType) -> None:
        self.value = value
        self.tape = tape
        self.slot = slot
        self.shape = shape
        self.dtype = dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NumpyArray:
        array = owner_of(self).to_numpy(self, copy=copy)
        return array if dtype is None else array.astype(dtype, copy=False)

    @classmethod
    def __torch_function__(cls, *_call: Any, **_options: Any) -> NoReturn:
        raise leaves_the_tape()

    def __repr__(self) -> str:
        return "<an array that vn.grad follows: only Vinea's functions take it>"


class Tracker(Backend):
    """The backend of the tracked arrays of another. It creates nothing: that is left to its base."""

    tracks = True

    def __init__(self, base: Backend) -> None:
        self._base = base
        self.name = base.name
        self.priority = base.priority
        self.most_axes = base.most_axes
        self.always_has_float64 = base.always_has_float64
        # Dispatch goes by type, so each base has a class of its own.
        self.array_class: type[Tracked] = type("Tracked", (Tracked,), {"__slots__": ()})
        register_array_type(self.array_class, self)

    @property
    def base(self) -> Backend:
        return self._base

    def untracked(self, x: Any) -> Any:
        return untracked(x)

    def apply(self, op: Op, args: tuple[Any, ...]) -> Any:
        tapes = [x.tape for x in op.operand_values(args) if isinstance(x, Tracked)]
        if not tapes or any([tape.finished or tape.stand_in for tape in tapes]):
            return op.call(op.entry, op.map_operands(current, args))
        return max(tapes, key=lambda tape: tape.level).apply(op, args)

    def dtype_of(self, x: Any) -> DType:
        return x.dtype if isinstance(x, Tracked) else self._base.dtype_of(x)

    def shape_of(self, x: Any) -> tuple[Any, ...]:
        return x.shape if isinstance(x, Tracked) else self._base.shape_of(x)

    def spec_of(self, x: Any) -> Spec:
        return self._base.spec_of(untracked(x))

    def device_of(self, x: Any) -> str:
        return self._base.device_of(untracked(x))

    def creation_device(self, like: Any) -> str | None:
        return self._base.creation_device(untracked(like))

    def is_concrete(self, x: Any) -> bool:
        return self._base.is_concrete(untracked(x))

    def from_numpy(self, array: NumpyArray, device: str | None = None, *, copy: bool | None = None) -> Any:
        return self._base.from_numpy(array, device, copy=copy)

    def to_numpy(self, x: Any, *, copy: bool | None = None) -> NumpyArray:
        if is_tracked(x):
            raise leaves_the_tape()
        return self._base.to_numpy(untracked(x), copy=copy)

    def scalar(self, value: Any, dtype: DType, like: Any) -> Any:
        return self._base.scalar(value, dtype, untracked(like))

    def narrow(self, dtype: DType) -> DType:
        return self._base.narrow(dtype)

    def quiet(self) -> AbstractContextManager[Any]:
        return self._base.quiet()


_TRACKERS: dict[Backend, Tracker] = {}


def track(value: Any, tape: Recorder, slot: int) -> Tracked:
    owner = owner_of(value)
    tracker = _TRACKERS.get(owner.base) or _TRACKERS.setdefault(owner.base, Tracker(owner.base))
    return tracker.array_class(value, tape, slot, owner.shape_of(value), owner.dtype_of(value))


def owner_of(array: Any) -> Backend:
    backend = backend_of(array)
    assert backend is not None
    return backend


def untracked(x: Any) -> Any:
    """Return the bare array under every tape."""
    while isinstance(x, Tracked):
        x = x.value
    return x


def is_tracked(x: Any) -> bool:
    """Whether a gradient can still pass through a payload."""
    while isinstance(x, Tracked) and x.tape.finished:
        x = x.value
    return isinstance(x, Tracked)


def current(x: Any) -> Any:
    """Return what a payload is now. One that outlives its tape is an ordinary array again."""
    while isinstance(x, Tracked) and x.tape.finished:
        x = x.value
    return x.tape.stand_in(x) if isinstance(x, Tracked) and x.tape.stand_in else x


def unwrap_untracked(value: Any) -> Any:
    """Return the framework's array in a `vn.Array`, unless a tape tracks it: then there is none to give."""
    payload = unwrap(value)
    return wrap(payload) if is_tracked(payload) else untracked(payload)


def recording_tapes() -> list[Recorder]:
    """Return the tapes that record here, from the earliest. While there is one, any array may be tracked."""
    return [] if compiling() else [tape for tape in _OPEN.get() if tape.stand_in is None]


def leaves_the_tape() -> TracingError:
    return TracingError(
        "this array is being differentiated, and its gradient would be lost outside Vinea's functions or on "
        "another backend. Take vn.stop_gradient of it first, return it through has_aux, or give the step "
        "its gradient with vn.custom_vjp. If it has met another framework's array, move the argument to that "
        "backend before it is differentiated."
    )
