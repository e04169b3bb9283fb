"""Autocast regions. A capture only notes where they are, and rewriting turns them into casts."""

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from torch._higher_order_ops.wrap import wrap_with_autocast
from torch.amp.autocast_mode import _enter_autocast, _exit_autocast
from torch.export import exported_program
from torch.export.graph_signature import OutputKind

from vinea._core.nest import leaves
from vinea._importers.patching import patched
from vinea._importers.torch.rows.table import calls_in
from vinea.errors import UnsupportedError


def ambient_dtype(device: Any) -> Any:
    """Return the dtype of the autocast region that the caller is in, or None."""
    kind = torch.device(device).type
    return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else None


@contextmanager
def autocast_to(device: Any, dtype: Any) -> Iterator[None]:
    """Enter autocast to `dtype`, or with None leave it."""
    if dtype is None and ambient_dtype(device) is None:
        yield
        return
    with torch.autocast(torch.device(device).type, dtype, enabled=dtype is not None):
        yield


def refuse_recurrent_layer(device: Any) -> None:
    if ambient_dtype(device) is not None:
        raise UnsupportedError(
            "under autocast, the dtype of a recurrent layer depends on the kernel that PyTorch picks; "
            "run that layer in torch.autocast(device, enabled=False)"
        )


def refuse_pseudo_inverse(matrix: Any) -> None:
    if ambient_dtype(matrix.device) is not None and matrix.dtype is torch.float32:
        raise UnsupportedError(
            "under autocast, linalg.pinv casts inside its kernel, where a capture does not see it; "
            "run it in torch.autocast(device, enabled=False)"
        )


def in_float32(formula: Callable[..., Any]) -> Callable[..., Any]:
    """Give a formula the rule of a function that autocast runs in float32."""

    def widened(item: Any) -> Any:
        is_half = isinstance(item, torch.Tensor) and item.dtype in (torch.float16, torch.bfloat16)
        return item.float() if is_half else item

    @functools.wraps(formula)
    def run(*args: Any, **kwargs: Any) -> Any:
        device = next(item.device for item in (*args, *kwargs.values()) if isinstance(item, torch.Tensor))
        if ambient_dtype(device) is None:
            return formula(*args, **kwargs)
        with autocast_to(device, None):
            return formula(*map(widened, args), **{name: widened(item) for name, item in kwargs.items()})

    return run


def drop_idle_regions(graph: Any) -> None:
    """Take the regions out of a graph in which none is enabled, so that it need not be rewritten."""
    starts = graph.find_nodes(op="call_function", target=_enter_autocast)
    if not any(enabled for _device, _dtype, enabled, *_ in [node.args for node in starts]):
        for node in [*graph.find_nodes(op="call_function", target=_exit_autocast), *starts]:
            graph.erase_node(node)


def devices_under_autocast(program: Any) -> set[str]:
    starts = [x for x in calls_in(program.graph_module) if x.target in (_enter_autocast, wrap_with_autocast)]
    return {device for device, _dtype, enabled, *_ in [node.args for node in starts] if enabled}


def reaching_into_composites(program: Any) -> AbstractContextManager[None]:
    """Have `run_decompositions` split the composites in which autocast casts, as eager PyTorch does.

    Autocast has no rule for `einsum`, and casts for the `bmm` that it calls. Rewriting would keep such an
    operator whole, or decompose it where autocast is off.
    """
    devices = devices_under_autocast(program)
    if not devices:
        return nullcontext()
    override = exported_program._override_composite_implicit_decomp
    nodes = list(calls_in(program.graph_module))
    casting = {node.target for node in nodes if len(_float_dtypes([node, *node.all_input_nodes])) > 1}
    # An operator that the graph lacks may be a part of one that casts, so it is split too.
    whole = {node.target for node in nodes} - casting

    def is_split(operator: Any) -> bool:
        return operator not in whole and any(_is_left_to_its_parts(operator, device) for device in devices)

    def without_split(table: dict[Any, Any], *args: Any, **kwargs: Any) -> Any:
        return override({key: item for key, item in table.items() if not is_split(key)}, *args, **kwargs)

    if not any(map(is_split, casting)):
        return nullcontext()
    return patched(exported_program, "_override_composite_implicit_decomp", without_split)


def refuse_lost_casts(captured: Any, rewritten: Any) -> None:
    """Refuse a rewritten program whose results lack the dtypes that the model's had."""
    for before, after in zip(_results(captured), _results(rewritten), strict=True):
        if (wanted := _float_dtypes([before])) != (found := _float_dtypes([after])):
            raise UnsupportedError(
                f"under autocast a result is {wanted.pop()}, but the casts that Vinea can see make it "
                f"{found.pop()}; cast the operands yourself, in torch.autocast(device, enabled=False)"
            )


def _is_left_to_its_parts(operator: Any, device: str) -> bool:
    if not isinstance(operator, torch._ops.OpOverload) or operator.is_view or not operator._can_decompose():
        return False
    return not torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), f"Autocast{device.upper()}")


def _results(program: Any) -> list[Any]:
    pairs = zip(program.graph.output_node().args[0], program.graph_signature.output_specs, strict=True)
    return [node for node, spec in pairs if spec.kind is OutputKind.USER_OUTPUT]


def _float_dtypes(nodes: Iterable[Any]) -> set[Any]:
    values = leaves([node.meta.get("val") for node in nodes if isinstance(node, torch.fx.Node)])
    return {item.dtype for item in values if isinstance(item, torch.Tensor) and item.is_floating_point()}
