"""Writes what PyTorch's autograd does not follow into a captured graph, in operators that rewriting keeps."""

import copy
import itertools
import operator
from collections.abc import Iterator
from typing import Any

import torch

from vinea._importers.torch.autograd import UNTRACKED, is_differentiable, own_backward
from vinea._importers.torch.inlined import forward_lines, function_of
from vinea._importers.torch.locations import Line, line_of
from vinea._importers.torch.rows.table import arguments_of, calls_in, written_by

aten = torch.ops.aten
_REFUSE = torch.ops.vinea.refuse_gradient.default

# With nothing to do, these return the very tensor that they were given, history and all.
_MAY_RETURN_OPERAND = frozenset(
    "alpha_dropout atleast_1d atleast_2d atleast_3d conj contiguous dropout feature_alpha_dropout "  # noqa: SIM905
    "feature_dropout flatten positive real resolve_conj resolve_neg to type_as".split()
)
_INHERITED = ("val", "stack_trace", "nn_module_stack", "torch_fn")


def make_gradients_explicit(program: Any) -> Any:
    """Make a program detach what it reads with gradients off, and mark the writes that autograd misses."""
    if any(map(_concerns_gradients, calls_in(program.graph_module))):
        _edit(program.graph_module, all_untracked=False, is_root=True)
    return program


def copy_with_gradients_explicit(program: Any) -> Any:
    """Do the same for a user's `ExportedProgram`, whose custom backwards no capture of Vinea's has marked."""
    program = copy.copy(program)
    program._graph_module = root = copy.deepcopy(program.graph_module)
    program._graph_signature = copy.deepcopy(program.graph_signature)
    make_gradients_explicit(program)
    lines, has_writes = forward_lines(), any(map(written_by, calls_in(root)))
    with root._set_replace_hook(program.graph_signature.get_replace_hook()):
        for module in root.modules():
            if isinstance(module, torch.fx.GraphModule):
                _mark_inlined_functions(module, lines, has_writes)
    return program


def _mark_inlined_functions(module: Any, lines: dict[Line, str], has_writes: bool) -> None:
    calls = [node for node in module.graph.nodes if node.op == "call_function"]
    for name, group in itertools.groupby(calls, lambda node: function_of(node, lines)):
        inside = dict.fromkeys(group if name else [])
        sources: dict[Any, None] = {}
        for node in inside:
            sources |= dict.fromkeys([item for item in _operands(node) if item not in inside])
            leaves_it = any(user not in inside for user in node.users)
            # The mark is a copy, which a write to either side of a view would not reach.
            is_safe = not has_writes or len(list(_views_behind(node))) == 1
            if leaves_it and is_safe and is_differentiable(node.meta.get("val")):
                with module.graph.inserting_after(node):
                    marked = _call(
                        _REFUSE, node, list(sources), own_backward(str(name)), like=node, origin=node
                    )
                node.replace_all_uses_with(marked, lambda user, own=marked: user is not own)
    module.recompile()


def _concerns_gradients(node: Any) -> bool:
    return UNTRACKED in node.meta or node.target is aten.detach.default or _turns_gradients_off(node)


def _turns_gradients_off(node: Any) -> bool:
    return getattr(node.target, "__name__", None) == "wrap_with_set_grad_enabled" and not node.args[0]


def _edit(module: Any, all_untracked: bool, is_root: bool) -> None:
    graph = module.graph
    #: For this stretch without gradients, each node's value with no history.
    bare: dict[Any, Any] = {}
    for node in [node for node in graph.nodes if node.op == "call_function"]:
        untracked = all_untracked or UNTRACKED in node.meta
        for part in [item for item in node.all_input_nodes if item.op == "get_attr"]:
            if isinstance(body := operator.attrgetter(part.target)(module), torch.fx.GraphModule):
                _edit(body, all_untracked or _turns_gradients_off(node), is_root=False)
        written = written_by(node)
        kept = written or ([node.args[0]] if _returns_operand(node) else [])
        if not untracked:
            bare.clear()
        else:
            for operand in _operands(node):
                if operand not in kept:
                    if operand not in bare:
                        with graph.inserting_before(node):
                            bare[operand] = _call(aten.detach.default, operand, like=operand, origin=node)
                        bare[bare[operand]] = bare[operand]
                    node.replace_input_with(operand, bare[operand])
            if all(item in bare and bare[item] is item for item in kept):
                bare[node] = node
        for target in written:
            _mark_if_hidden(node, target, untracked, bare, is_root)
    module.recompile()


def _mark_if_hidden(write: Any, target: Any, untracked: bool, bare: dict[Any, Any], is_root: bool) -> None:
    """Such a write changes a tensor's values and leaves it its old gradient, which no function does."""
    chain = list(_views_behind(target))
    base, detached = chain[-1], [node for node in chain if node.target is aten.detach.default]
    is_hidden = bare.get(base) is not base if untracked else bool(detached)
    # A write to an input or a weight is refused later.
    if not is_hidden or not is_differentiable(base.meta.get("val")) or (is_root and base.op == "placeholder"):
        return
    if torch.Tag.inplace_view in write.target.tags:
        return
    others = [] if untracked else [item for item in _operands(write) if item is not target]
    for node in detached if others else []:
        # They give the detached tensor a history, which must lead to the mark.
        node.target = aten.alias.default
    line = line_of(write)
    reason = (
        f"the model writes to a tensor where autograd does not see it{f' (line {line.number})' if line else ''}"
        ", under no_grad or through detach or data. Write to a clone instead"
    )
    with write.graph.inserting_before(write):
        old = _call(aten.clone.default, base, like=base, origin=write)
    with write.graph.inserting_before(write.next):
        marked = _call(_REFUSE, base, [old, *others], reason, like=base, origin=write)
        _call(aten.copy_.default, base, marked, like=base, origin=write)
    if untracked:
        bare.pop(write, None)


def _call(target: Any, *args: Any, like: Any, origin: Any) -> Any:
    node = origin.graph.call_function(target, args)
    node.meta = {key: origin.meta[key] for key in _INHERITED if key in origin.meta} | {
        "val": like.meta["val"]
    }
    return node


def _operands(node: Any) -> list[Any]:
    return [item for item in node.all_input_nodes if is_differentiable(item.meta.get("val"))]


def _returns_operand(node: Any) -> bool:
    if not isinstance(node.target, torch._ops.OpOverload):
        return False
    if node.target.overloadpacket.__name__ not in _MAY_RETURN_OPERAND or arguments_of(node).get("copy"):
        return False
    operand = node.args[0]
    return isinstance(operand, torch.fx.Node) and _layout(node.meta["val"]) == _layout(operand.meta["val"])


def _layout(tensor: Any) -> Any:
    """Return what can be compared of two tensors' layouts. Comparing free sizes themselves would add guards."""
    sizes = [str(size) for size in (*tensor.shape, *tensor.stride())]
    return tensor.dtype, tensor.device, sizes


def _views_behind(node: Any) -> Iterator[Any]:
    """Yield a node, then the one that it may be a view of, and so on to the one that owns the memory."""
    yield node
    maker = node.args[0] if node.target is operator.getitem else node
    if isinstance(maker.target, torch._ops.OpOverload) and maker.target._schema.returns[0].alias_info:
        source = next(iter(written_by(maker)), maker.args[0])
        converts = maker.target.overloadpacket is aten.to and not _returns_operand(maker)
        if isinstance(source, torch.fx.Node) and not converts:
            yield from _views_behind(source)
