"""A `torch.export` archive."""

from functools import partial
from pathlib import Path

from vinea._backends.torch import exporting
from vinea._backends.torch.staged_kernels import KERNELS
from vinea._program.contents import Contents
from vinea._program.writing.artefact import Artefact
from vinea._program.writing.staged_graph import staged_graph
from vinea._program.writing.staging import staged, try_staged

_NAME = "pt2"


def build(contents: Contents) -> Artefact:
    routing = KERNELS.routing()
    program = staged(contents, staged_graph(contents, _NAME, routing, keep_weights=True), _NAME, routing)
    exported = exporting.exported(program)

    def save(path: Path) -> None:
        exporting.save(exported, path)
        try_staged(contents, program, _NAME, partial(exporting.loaded, program, path), "torch")

    return Artefact(save)
