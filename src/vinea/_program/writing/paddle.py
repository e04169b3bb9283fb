"""A Paddle inference model."""

from pathlib import Path

from vinea._backends.paddle.static import KERNELS, model
from vinea._program.contents import Contents
from vinea._program.writing.artefact import Artefact
from vinea._program.writing.staged_graph import staged_graph
from vinea._program.writing.staging import staged, try_staged

_NAME = "paddle"


def build(contents: Contents) -> Artefact:
    routing = KERNELS.routing()
    program = staged(contents, staged_graph(contents, _NAME, routing, keep_weights=False), _NAME, routing)
    built = model.built(program)

    def save(folder: Path) -> None:
        model.save(built, folder)
        with model.loaded(folder) as run:
            try_staged(contents, program, _NAME, lambda: run, "paddle")

    return Artefact(save, model.unchecked(program))
