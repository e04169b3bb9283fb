"""Notes during a capture what decides gradients and leaves no operator: gradient modes and custom backwards."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch.autograd.function import FunctionMeta
from torch.utils.checkpoint import CheckpointFunction

from vinea._core.nest import leaves, map_nest
from vinea._importers.patching import patched
from vinea._importers.torch.inlined import function_among
from vinea._importers.torch.rows.table import row, storage_of
from vinea._ops.gradients import refuse_gradient
from vinea.errors import UnsupportedError

#: The key in a node's `meta` that says that it ran with gradients off.
UNTRACKED = "vinea_untracked"

_LIBRARY = torch.library.Library("vinea", "FRAGMENT")
_LIBRARY.define("refuse_gradient(Tensor x, Tensor[] sources, str reason) -> Tensor")
torch.library.register_fake(
    "vinea::refuse_gradient", lambda x, _sources, _reason: torch.empty_like(x), lib=_LIBRARY
)
row("vinea::refuse_gradient")(refuse_gradient)


def is_differentiable(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and (value.is_floating_point() or value.is_complex())


def own_backward(name: str) -> str:
    return (
        f"the autograd.Function {name} has a backward of its own, which export cannot keep. "
        "Write it with PyTorch's operators and detach, as in x + (x.round() - x).detach()"
    )


@contextmanager
def noting_gradients(tracer: Any) -> Iterator[None]:
    """Run a model that is being captured with gradients on, and mark the nodes that it runs with them off."""
    create = tracer.create_node

    def create_node(*args: Any, **kwargs: Any) -> Any:
        node = create(*args, **kwargs)
        if not torch.is_grad_enabled():
            node.meta[UNTRACKED] = True
        return node

    with patched(tracer, "create_node", create_node), _marking_custom_backwards(), _Watching():
        yield
    # PyTorch would cut the graph at each switch, and drop a part that only writes in place.
    for node in tracer.graph.find_nodes(op="call_function", target=torch._C._set_grad_enabled):
        tracer.graph.erase_node(node)


class _Watching(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Freezes each weight that is used, so that autograd forbids no more than it does under no_grad.

    It also marks the results of a branch or a loop in which PyTorch has inlined an `autograd.Function`.
    """

    def __init__(self) -> None:
        super().__init__()
        self._frozen: list[Any] = []

    def __torch_function__(self, function: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if torch.compiler.is_dynamo_compiling():
            return function(*args, **kwargs)
        given = leaves([args, kwargs])
        with torch._C.DisableTorchFunction():
            for item in given:
                if isinstance(item, torch.nn.Parameter) and item.requires_grad:
                    self._frozen.append(item.requires_grad_(False))
        results = function(*args, **kwargs)
        if function is torch._C._set_grad_enabled:
            # PyTorch 2.8 only records the switch.
            with torch._C.DisableTorchFunction():
                function(*args, **kwargs)
        if not isinstance(function, torch._ops.HigherOrderOperator) or not (name := function_among(given)):
            return results
        mark = list(filter(is_differentiable, given)), own_backward(name)
        return map_nest(
            lambda x: torch.ops.vinea.refuse_gradient(x, *mark) if is_differentiable(x) else x, results
        )

    def __exit__(self, *error: Any) -> None:
        super().__exit__(*error)
        with torch._C.DisableTorchFunction():
            for parameter in self._frozen:
                parameter.requires_grad_(True)


@contextmanager
def _marking_custom_backwards() -> Iterator[None]:
    """A capture runs only the forward of an `autograd.Function`. Mark its results."""
    views: list[tuple[str, Any, int]] = []

    def run(name: str, forward: Any, *args: Any, **kwargs: Any) -> Any:
        sources = [item for item in (*args, *kwargs.values()) if is_differentiable(item)]
        versions = {id(item): _version(item) for item in sources}
        results = forward(*args, **kwargs)

        def marked(result: Any) -> Any:
            if not is_differentiable(result):
                return result
            copy = torch.ops.vinea.refuse_gradient(result, sources, own_backward(name))
            if _version(result) != versions.get(id(result), _version(result)):
                return result.copy_(copy)
            if storage_of(result) in map(storage_of, leaves(args)):
                views.extend([(name, item, _version(item)) for item in (result, copy)])
            return copy

        with torch.enable_grad():
            return map_nest(marked, results) if sources else results

    # The backward of a checkpoint is the derivative of the function that it is given.
    inlined = staticmethod(lambda function, _keeps_seed, *args: function(*args))
    with _forwards_through(run), patched(CheckpointFunction, "apply", inlined):
        yield
    for name, tensor, version in views:
        if _version(tensor) != version:
            raise UnsupportedError(
                f"the autograd.Function {name} returns a view of its argument, and the model then writes "
                "to one of the two. Return a clone from its forward."
            )


@contextmanager
def _forwards_through(run: Callable[..., Any]) -> Iterator[None]:
    """Call `run(name, forward, *args)` for each `autograd.Function` that this thread applies with gradients on.

    `apply` cannot be replaced: it is often bound to a name before export starts, and from PyTorch 2.14 it
    is all C++. But it always looks up `_backward_cls`, then turns gradients off, then looks up `forward`.
    """
    thread = threading.get_ident()
    applied: Any = None

    def look_up(function: Any, name: str) -> Any:
        nonlocal applied
        found = type.__getattribute__(function, name)
        if threading.get_ident() != thread:
            return found
        if name == "_backward_cls":
            applied = function if torch.is_grad_enabled() else None
        elif name == "forward" and function is applied and not torch.is_grad_enabled():
            applied = None
            return partial(run, function.__name__, found)
        return found

    with patched(FunctionMeta, "__getattribute__", look_up):
        yield


def _version(tensor: Any) -> int:
    return 0 if tensor.is_inference() else int(tensor._version)
