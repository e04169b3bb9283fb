"""The format `source`: a Python package for one framework, with the weights as safetensors."""

import subprocess
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from vinea._core.backend import Framework
from vinea._core.kernel import Kernel
from vinea._core.op import OPS
from vinea._core.registry import get_backend
from vinea._core.scope import Scope
from vinea._core.wrapper import unwrap
from vinea._graph.graph import Constant, Graph, Node
from vinea._graph.passes.decomposition import kernel_for, resolve_routes
from vinea._graph.passes.ownership import copy_shared_outputs
from vinea._graph.passes.simplification import simplify
from vinea._graph.rewriting import rewrite
from vinea._graph.tracer import current_builder
from vinea._program.contents import Contents
from vinea._program.lowering import judging_limits, require_dtypes, weight_names
from vinea._program.optimization import Pass, run_passes
from vinea._program.writing.artefact import Artefact
from vinea._program.writing.source.blocks import Expansions, Outliner, is_scalar
from vinea._program.writing.source.model import WEIGHTS_FILE, calls_for, model_text
from vinea._program.writing.source.text import identifier, is_identifier
from vinea._program.writing.source.weights import require_storable, save_weights
from vinea.errors import UnsupportedError

_PACKAGE = '''"""Call `load()` for the model."""

from .model import apply, load

__all__ = ["apply", "load"]
'''


def build(contents: Contents, backend: Framework) -> Artefact:
    files, weights = unformatted(contents, backend)
    files = {name: formatted(text) for name, text in files.items()}

    def save(folder: Path) -> None:
        for name, text in {"__init__.py": _PACKAGE, **files}.items():
            (folder / name).write_text(text, encoding="utf-8")
        save_weights(weights, folder / WEIGHTS_FILE)

    return Artefact(save)


def unformatted(contents: Contents, backend: Framework) -> tuple[dict[str, str], dict[Constant, str]]:
    """Return the text of each file, and the name of each weight."""
    routing, expansions = _without_users_kernels(contents, backend), Expansions()
    with judging_limits(contents, routing, backend.devices()):
        graph = run_passes(contents, *_passes(routing, expansions))
    require_dtypes(graph, routing)
    with contents.environment():
        kernels = _kernels(graph, routing)
    calls = calls_for(graph, kernels, backend)
    state = [value for value in contents.constants() if value.names]
    constants = [value for value in dict.fromkeys([*state, *graph.constants()]) if not is_scalar(value)]
    weights = dict(zip(constants, weight_names(constants), strict=True))
    require_storable(weights)
    names: Mapping[Any, str] = weights
    model = model_text(contents, graph, Outliner(expansions, kernels, names).outline(graph), calls, names)
    title = contents.name if is_identifier(contents.name) else identifier(contents.name, "model")
    version = "".join([char for char in backend.version if char.isalnum() or char in ".+"])
    files = {
        "model.py": f'"""`{title}`, written for {backend.name} {version}."""\n\n{model}',
        "ops.py": calls.library.text('"""The kernels, checks and loader that the model uses."""'),
    }
    return files, weights


def _passes(backend: Framework, expansions: Expansions) -> list[Pass]:
    """Only those that keep each weight as the source has it, and each node in its module."""
    resolve = partial(resolve_routes, backend=backend, rule=expansions)
    passes: list[Pass] = [partial(rewrite, rule=_as_number), simplify, resolve]
    return passes if backend.compiles else [*passes, copy_shared_outputs]


def _as_number(node: Node, args: tuple[Any, ...]) -> Constant | None:
    """Make a constant of a filled 0-d array. It is then written where it is used, and not handed around."""
    if node.op.name not in ("fill", "full") or node.operands or node.returned.ndim or node.sizes_used():
        return None
    if args[-1] is not None:  # It names a device.
        return None
    with Scope(get_backend("numpy")):
        array = unwrap(node.op.call(node.op.entry, args))
    return current_builder().constant(array)


def _without_users_kernels(contents: Contents, backend: Framework) -> Framework:
    """A user's kernel is not Vinea's to copy, so its op takes the route that it would without it."""
    routing = backend.routed_for(backend.devices())
    for op in {*OPS.values(), *[node.op for node in contents.graph.walk()]}:
        declared = routing.kernels.of(op)
        if any(kernel.origin is not None for kernel in declared):
            routing.kernels.replace(op, [kernel for kernel in declared if kernel.origin is None])
    return routing


def _kernels(graph: Graph, backend: Framework) -> dict[Node, Kernel]:
    kernels = {}
    for node in graph.walk():
        kernel = kernel_for(node.op, node.args, backend)
        assert kernel is not None, f"{node.op.name} has no kernel in a prepared graph"
        kernels[node] = kernel
    return kernels


def formatted(text: str) -> str:
    try:
        from ruff import find_ruff_bin  # type: ignore[import-untyped]

        command = [find_ruff_bin(), "format", "--isolated", "--no-cache", "--line-length", "110", "-"]
    except (ImportError, FileNotFoundError):
        raise UnsupportedError(
            "writing source needs the formatter ruff; install it with: pip install ruff"
        ) from None
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        raise UnsupportedError(f"the written source could not be formatted: {done.stderr.strip()!r}")
    return done.stdout
