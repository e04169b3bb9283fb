"""The file `model.py`."""

from collections.abc import Mapping

from vinea._core.backend import Framework
from vinea._core.kernel import Kernel
from vinea._core.nest import leaves
from vinea._graph.graph import Graph, Node, Value
from vinea._program.contents import Contents
from vinea._program.templates import Slot, named_leaves
from vinea._program.writing.source.blocks import Block, alike
from vinea._program.writing.source.calls import Calls
from vinea._program.writing.source.entry import Entry
from vinea._program.writing.source.functions import INDEX, WEIGHTS, Context, Function
from vinea._program.writing.source.library import import_lines
from vinea._program.writing.source.naming import function_names
from vinea._program.writing.source.parsing import Import
from vinea._program.writing.source.text import BUILTINS, identifier, literal, unused
from vinea._shapes import roots

WEIGHTS_FILE = "weights.safetensors"
# What the body of `apply` refers to, and the file's other fixed names.
_IN_APPLY = frozenset({"ops", "DType", "forward", "min", "max", "float", "complex", "_"})
_FIXED = _IN_APPLY | {WEIGHTS, INDEX, "apply", "load", "self", "Path", "namedtuple"}


def calls_for(graph: Graph, kernels: Mapping[Node, Kernel], backend: Framework) -> Calls:
    """Gather every kernel, or refuse the first that cannot be written."""
    checks = {node for node in graph.nodes if node.op.name == "raise_if"}
    can_compile = all(
        kernels[node].compilable and not node.op.data_dependent for node in kernels.keys() - checks
    )
    calls = Calls(backend, is_compiled=backend.compiles and can_compile)
    for node, kernel in kernels.items():
        calls.of(node.op, kernel.function)
    return calls


def model_text(
    contents: Contents, graph: Graph, model: Block, calls: Calls, weights: Mapping[Value, str]
) -> str:
    """Return the file, without its docstring."""
    reserved = {*_FIXED, *BUILTINS, *[item.alias for item in calls.imports]}
    entry = Entry(contents, _IN_APPLY)
    known = {dim.name for dim in contents.input_shapes.dims}
    dims: dict[str, str] = {}
    for dim in [*contents.input_shapes.dims, *[size for node in graph.walk() for size in node.new_sizes]]:
        dims[dim.name] = unused(identifier(dim.name, "size"), reserved, entry.taken, dims.values())
    reserved |= set(dims.values())
    groups = alike(model, weights)
    names = function_names(groups, reserved | entry.taken)
    by_block = {block: (name, group) for name, group in zip(names, groups, strict=True) for block in group}
    context = Context(calls, weights, dims, reserved | set(names), list(contents.checks), by_block)

    checks = context.checks(known)
    outputs = _output_names(contents)
    wanted = dict(zip(graph.outputs, outputs, strict=True))
    forward = Function(context, "forward", [model], entry.inputs, wanted, known)
    returned = {dim.name for leaf in leaves(contents.results) for dim in roots(leaf)}
    found = [dims[name] for name in sorted(returned - known)]
    keywords = [
        f"{key}={literal(values[model], dims)}" for key, values in forward.settings.parameters.items()
    ]
    applying = entry.text(context, checks, ", ".join([*entry.inputs, *keywords]), outputs, found)

    path = f"Path(__file__).with_name({literal(WEIGHTS_FILE)})"
    lines = [
        *entry.definitions,
        "def load():",
        '    """Return the model, with its weights."""',
        f"    return {calls.support('load_model')}(apply, {path})",
        *applying,
        *_decorators(graph, calls),
        *forward.text(found),
        *[
            line
            for function in context.written.values()
            if function is not forward
            for line in function.text()
        ],
    ]
    imports = {*calls.imports, Import("pathlib", "Path", "Path")}
    imports |= {Import("collections", "namedtuple", "namedtuple")} if entry.definitions else set()
    own = ["from . import ops", *["from .ops import DType"] * any("DType." in line for line in lines)]
    return "\n".join([*import_lines(imports), "", *own, "", *lines, ""])


def _output_names(contents: Contents) -> list[str]:
    paths = {leaf.index: path for path, leaf in named_leaves(contents.results) if isinstance(leaf, Slot)}
    return [identifier(paths[index], "output") for index in range(len(paths))]


def _decorators(graph: Graph, calls: Calls) -> list[str]:
    """Return the decorators of `forward`."""
    origins, names = calls.library.origins, []
    viewed = {node.args[0].dtype.name for node in graph.walk() if node.op.name == "view_dtype"}
    if viewed & {"int64", "uint64"} and origins.has_support("needs_64_bits"):
        names.append("needs_64_bits")
    if calls.is_compiled:
        names.append("compiled")
    if origins.has_support("quietly"):
        names.append("quietly")
    return [f"@{calls.support(name)}" for name in names]
