"""Captures a model's graph with `torch.export`, together with what PyTorch assumed about the sizes."""

import logging
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import sympy
import torch
from torch.fx.experimental import _config as shape_config
from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

from vinea._core.nest import map_nest
from vinea._core.spec import Spec
from vinea._importers.patching import patched
from vinea._importers.torch.autocast import ambient_dtype, autocast_to, drop_idle_regions
from vinea._importers.torch.autograd import noting_gradients
from vinea._importers.torch.calling import Call, Place
from vinea._importers.torch.detaching import make_gradients_explicit
from vinea._importers.torch.locations import ROOT, Line, failing_line, own_name, running_line
from vinea._importers.torch.mending import mended
from vinea._importers.torch.packed import packing_by_masks
from vinea._importers.torch.refusals import changes
from vinea._importers.torch.rewriting import prepared, writes_to_a_possible_view
from vinea._importers.torch.stand_ins import StandIns
from vinea._importers.torch.state import noting_state, refuse_remembering
from vinea._importers.torch.versions import hints_of, whole_stacks
from vinea.errors import TracingError, UnsupportedError, VineaError

_COMPUTED = (torch.Tensor, torch.SymInt, torch.SymFloat, torch.SymBool)


class TorchGuard(NamedTuple):
    """A condition on PyTorch's symbols that a capture relies on."""

    condition: Any
    line: Line | None = None
    #: The model's own Python asked for it, as `if` and `range` do, rather than one of PyTorch's operators.
    is_branch: bool = False


@dataclass(frozen=True, eq=False)
class Capture:
    """A graph whose operators all have rows, and the sizes for which it stands for the model.

    Attributes:
        shapes: Each input's sizes, as numbers and expressions of PyTorch's symbols.
        hints: Each symbol's value during the capture.
        results: The model's results, with a `Place` for each output of the graph.
    """

    program: Any
    shapes: list[tuple[Any, ...]]
    guards: list[TorchGuard]
    hints: dict[Any, int]
    results: Any


def capture(
    call: Call, specs: Sequence[Spec], dynamic: Sequence[Mapping[int, object]], oblivious: bool
) -> Capture:
    """Capture a call at the sizes of `specs`, with the given axes of each input left free.

    `dynamic` gives each free axis a key, and axes with equal keys have one size.

    If `oblivious`, PyTorch's operators take their general path without asking whether a size is 1, so
    one capture usually covers all sizes from 1. Otherwise it covers those from 2. A size that is 0 or 1
    in `specs` stays fixed either way.
    """
    least = 1 if oblivious else 2
    hints = [
        {axis: torch.export.Dim.AUTO for axis in axes if spec.shape[axis] >= 2}
        for spec, axes in zip(specs, dynamic, strict=True)
    ]
    flat = _Flat(call, dynamic)
    with capturing(call.model.device), shape_config.patch(backed_size_oblivious=oblivious):
        tensors = [
            torch.empty(spec.shape, dtype=getattr(torch, spec.dtype.name), device=call.model.device)
            for spec in specs
        ]
        with torch.enable_grad():
            program = torch.export.export(
                flat, (tensors,), dynamic_shapes=(hints,) if hints else None, strict=False
            )
        # At a size of 1 a copy may become a view, and only a capture that asks about 1 would know.
        must_ask = oblivious and writes_to_a_possible_view(program)
        program = None if must_ask else prepared(make_gradients_explicit(program), call.names)
    if must_ask:
        return capture(call, specs, dynamic, oblivious=False)
    seen = flat.seen
    if seen.changed:
        refuse_remembering(call, specs, seen.changed)
    symbols = [size for shape in seen.shapes for size in shape if isinstance(size, sympy.Symbol)]
    guards = [*guards_of(seen.env), *[TorchGuard(sympy.Ge(size, least, evaluate=False)) for size in symbols]]
    return Capture(program, seen.shapes, guards, hints_of(seen.env), seen.results)


def guards_of(env: Any) -> list[TorchGuard]:
    """Return all that one of PyTorch's shape environments has taken for granted about the inputs."""
    if env is None:
        return []
    origins = getattr(env.guards, "origins", {})
    guards = [TorchGuard(guard.expr, *origins.get(guard.expr, ())) for guard in env.guards]
    equations = [sympy.Eq(symbol, value, evaluate=False) for symbol, value in env.replacements.items()]
    deferred = [check.expr for checks in env.deferred_runtime_asserts.values() for check in checks]
    guards += [TorchGuard(condition) for condition in equations + deferred]
    backed = hints_of(env).keys()
    return [guard for guard in guards if guard.condition.free_symbols <= backed]


@contextmanager
def capturing(device: Any = "cpu") -> Iterator[None]:
    """Keep the caller's modes out of PyTorch's tracing, and turn its failures into Vinea's errors."""
    try:
        with quiet(), torch.inference_mode(False), torch.no_grad(), autocast_to(device, None), mended():
            yield
    except VineaError:
        raise
    except Exception as error:
        raise _explained(error) from error


@contextmanager
def quiet() -> Iterator[None]:
    """Hold back PyTorch's logs, and those of its warnings that are not the user's concern."""
    loggers = map(
        logging.getLogger, ("torch", "torch.fx", "torch._subclasses", "torch._export", "torch.export")
    )
    levels = [(item, item.level) for item in loggers]
    try:
        for item, _ in levels:
            item.setLevel(logging.CRITICAL)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*LeafSpec.*|The given buffer is not writable")
            # `refuse_remembering` judges these.
            warnings.filterwarnings("ignore", "The tensor attributes? .* assigned during export")
            yield
    finally:
        for item, level in levels:
            item.setLevel(level)


def _masks_as_given() -> AbstractContextManager[None]:
    """PyTorch's transformers read a mask's values to see if it is causal. Applying it gives the same."""
    return patched(
        torch.nn.modules.transformer,
        "_detect_is_causal_mask",
        lambda _mask, is_causal=None, *_size, **_options: is_causal is True,
    )


class _Seen:
    """What a capture saw while it ran. It is no container, so that PyTorch leaves it alone."""

    def __init__(self) -> None:
        self.env: Any = None
        self.shapes: list[tuple[Any, ...]] = []
        self.results: Any = None
        #: The names of the state that the model changed.
        self.changed: set[str] = set()


class _LocatedGuards(list[Any]):
    """A shape environment's list of guards, which also notes the user's line as each is added."""

    def __init__(self, guards: Sequence[Any]) -> None:
        super().__init__(guards)
        self.origins: dict[Any, tuple[Line | None, bool]] = {}

    def append(self, guard: Any) -> None:
        self.origins.setdefault(guard.expr, running_line())
        super().append(guard)


class _Flat(torch.nn.Module):  # type: ignore[misc]
    """The model as a module from a list of tensors to a list of results."""

    def __init__(self, call: Call, dynamic: Sequence[Mapping[int, object]]) -> None:
        super().__init__()
        self.add_module(ROOT, call.model.module)
        self.seen = _Seen()
        self.join_sizes = partial(_join_sizes, dynamic)
        self.noting_state = partial(noting_state, call.model.function)
        self.run, self.names = call.__call__, call.names
        self.autocast = call.model.device, ambient_dtype(call.model.device)

    def forward(self, tensors: list[Any]) -> list[Any]:
        seen = self.seen
        seen.shapes = [tuple([expression_of(size) for size in tensor.shape]) for tensor in tensors]
        seen.env = tensors[0].fake_mode.shape_env if tensors else None
        if seen.env is not None:
            seen.env.guards = _LocatedGuards(seen.env.guards)
        tracer = get_proxy_mode().tracer
        self.join_sizes(tensors)
        layouts = list(map(_hinted_layout, tensors))
        outputs: list[Any] = []

        def take(leaf: Any) -> Any:
            if not isinstance(leaf, _COMPUTED):
                return leaf
            outputs.append(leaf)
            return Place(len(outputs) - 1)

        try:
            with (
                self.noting_state(seen.changed),
                whole_stacks(tracer),
                noting_gradients(tracer),
                autocast_to(*self.autocast),
                StandIns(),
                packing_by_masks(),
                _masks_as_given(),
            ):
                seen.results = map_nest(take, self.run(tensors))
        except GuardOnDataDependentSymNode as error:
            # Raised as it is, it makes PyTorch print the graph so far.
            raise _explained(error) from error
        for name, tensor, layout in zip(self.names, tensors, layouts, strict=True):
            if _hinted_layout(tensor) != layout:
                raise changes(f"the shape of its input {name!r}")
        drop_idle_regions(tracer.graph)
        return outputs


def _join_sizes(dynamic: Sequence[Mapping[int, object]], tensors: Sequence[Any]) -> None:
    """Tell PyTorch which sizes are equal. Finding that out late costs it long expressions and needless guards."""
    first: dict[object, Any] = {}
    for tensor, axes in zip(tensors, dynamic, strict=True):
        for axis, key in axes.items():
            torch._check(tensor.shape[axis] == first.setdefault(key, tensor.shape[axis]))


def _hinted_layout(tensor: Any) -> list[int]:
    return [size if isinstance(size, int) else size.node.hint for size in (*tensor.shape, *tensor.stride())]


def expression_of(size: Any) -> Any:
    """Return a size of PyTorch's as a number or a SymPy expression."""
    return size.node.expr if isinstance(size, torch.SymInt) else size


def _explained(error: Exception) -> VineaError:
    line = failing_line(error)
    where = f"\n  at {line}" if line else ""
    cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
    if written := re.search(r"Constant (\S+) is mutated", cause):
        return changes(f"its tensor {own_name(written[1])!r}")
    if isinstance(error, GuardOnDataDependentSymNode):
        return TracingError(
            "Python needed a value that depends on the data, as `if`, `while` or `int()` on a tensor does, "
            "and a program cannot follow that. Keep both branches with torch.cond or vn.cond, use torch.where, "
            f"or state what you know with torch._check.{where}\nPyTorch said: {cause}"
        )
    return UnsupportedError(
        "torch.export could not capture the model. Check that it runs on the example arguments, and that "
        f"it computes with PyTorch's operators only.{where}\nPyTorch said: {cause}"
    )
