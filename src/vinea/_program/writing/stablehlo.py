"""A serialised `jax.export` artefact."""

from functools import partial
from pathlib import Path

from vinea._backends.jax import exporting
from vinea._program.contents import Contents
from vinea._program.writing.artefact import Artefact
from vinea._program.writing.checks import value_checks
from vinea._program.writing.staged_graph import staged_graph
from vinea._program.writing.staging import staged, try_staged

_NAME = "stablehlo"


def build(contents: Contents) -> Artefact:
    routing = exporting.KERNELS.routing()
    graph = staged_graph(contents, _NAME, routing, keep_weights=False)
    program = staged(contents, graph, _NAME, routing)
    content = exporting.serialised(program)
    # JAX would compile each op at each size, but only it gives its own signs to singular vectors.
    reference = "jax" if program.op_names & exporting.FACTORISATIONS else "numpy"

    def save(path: Path) -> None:
        try_staged(contents, program, _NAME, partial(exporting.loaded, program, content), reference)
        path.write_bytes(content)

    return Artefact(save, value_checks(graph))
