"""`vn.Program`: a traced model that belongs to no framework."""

import dataclasses
import functools
import os
from typing import Any

from vinea._core.parameters import as_device
from vinea._core.registry import get_backend
from vinea._core.spec import Spec
from vinea._graph.passes.decomposition import decompose
from vinea._graph.printing import Printer, as_text
from vinea._graph.tracer import noting_limits
from vinea._program.contents import Contents
from vinea._program.lowering import lower
from vinea._program.optimization import run_passes
from vinea._program.replay import Replay
from vinea._program.templates import fill_template
from vinea._program.weights import with_weights
from vinea._program.writing import write
from vinea._program.writing.artefact import WriteReport
from vinea._shapes import Dim


class Program:
    """A graph with its weights, its dims and its calling convention. `vn.export` and `vn.load` make one."""

    __module__ = "vinea"

    def __init__(self, contents: Contents) -> None:
        self._contents = contents

    @property
    def dims(self) -> dict[str, Dim]:
        """The dims that the inputs' shapes are written in, by name, those inferred for `Dim.AUTO` included."""
        return {dim.name: dim for dim in self._contents.input_shapes.dims}

    @property
    def inputs(self) -> dict[str, Spec]:
        """Each input array's spec. One inside a nest has a dotted name."""
        pairs = zip(self._contents.input_names, self._contents.graph.inputs, strict=True)
        return {name: value.spec for name, value in pairs}

    @property
    def outputs(self) -> Any:
        """The results' specs, nested as the results are."""
        return fill_template(self._contents.results, self._contents.graph.result_specs)

    @property
    def checks(self) -> tuple[str, ...]:
        """The conditions on sizes that could not be proved, and are checked on each call."""
        return tuple(str(check.condition) for check in self._contents.checks)

    def to(
        self, backend: str, *, device: str | None = None, trainable: bool = False, optimize: bool = True
    ) -> Any:
        """Return a model of the framework's own kind, which takes its arrays or NumPy's.

        That is a `torch.nn.Module`, a `tf.Module`, a `paddle.nn.Layer`, or for JAX and NumPy a callable
        with `.params` and a pure `.apply(params, *args)`.

        Args:
            backend: The framework's name.
            device: `cpu` or `gpu:N`, if not the framework's default.
            trainable: Keep the source's parameters, by name, instead of folding and freezing them.
            optimize: Whether the graph passes run.
        """
        framework = get_backend(backend)
        device = None if device is None else framework.check_device(as_device(device))
        return lower(self._contents, framework, device, trainable=trainable, optimize=optimize)

    def with_weights(self, weights: Any, /) -> "Program":
        """Return the same program with other values for its named weights, such as trained ones.

        Args:
            weights: A model from `to(backend, trainable=True)`, or a mapping from the source's names to
                arrays of any framework. Nested keys are joined by dots. The values are copied, a weight
                that is left out keeps its own, and a tied one goes by any of its names.

        Raises:
            ArgumentError: If a name is unknown, or two names of a tied weight have different values.
            ShapeError: If an array has another shape than the weight that it replaces.
            DTypeError: If it has another dtype.
        """
        return Program(with_weights(self._contents, weights))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Call the program's ops one by one, so that `vn.export`, `vn.jit` or `vn.grad` takes them in.

        Its weights are constants there. To run it on its own, `to` is much faster.
        """
        return self._replay((), args, kwargs)

    @functools.cached_property
    def _replay(self) -> Replay:
        return Replay(self._contents, self._contents.graph)

    def decompose(self) -> "Program":
        """Return the same program written in primitives alone."""
        with noting_limits() as limits:
            graph = run_passes(self._contents, decompose)
        return Program(
            dataclasses.replace(self._contents, graph=graph, limits=(*self._contents.limits, *limits))
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.vinea` file. If that fails, a file already at `path` stays whole."""
        from vinea._program.file import write_file

        write_file(self._contents, path)

    def write(self, path: str | os.PathLike[str], format: str, *, backend: str | None = None) -> WriteReport:
        """Write an artefact that runs without Vinea. If that fails, what is at `path` stays whole.

        A folder is replaced only if all that it holds is an earlier artefact, unchanged.

        Args:
            path: A file for `tflite`, `stablehlo` and `pt2`, and a folder for the other formats.
            format: `saved_model`, `tflite`, `stablehlo`, `pt2`, `paddle` or `source`.
            backend: The framework that `source` is written for.

        Returns:
            A report, whose `unchecked` lists the checks on inputs that the format could not carry.

        Raises:
            UnsupportedError: If the format cannot compute an op of this program. It names the op.
        """
        return write(self._contents, path, format, backend)

    def __deepcopy__(self, _memo: Any) -> "Program":
        return self  # Nothing changes a program.

    def __reduce__(self) -> tuple[Any, ...]:
        from vinea._program.file import to_bytes

        return _unpickle, (to_bytes(self._contents),)

    def __repr__(self) -> str:
        inputs = ", ".join(map(as_text, self._contents.input_names))
        return f"<vinea.Program {as_text(self._contents.name)}({inputs}), {len(self._contents.graph.nodes)} nodes>"

    def __str__(self) -> str:
        contents, graph = self._contents, self._contents.graph
        printer = Printer(dict(zip(graph.inputs, contents.input_names, strict=True)))
        lines = [f"program {as_text(contents.name)}({', '.join(map(printer.declaration, graph.inputs))}):"]
        for dim in self.dims.values():
            lines.append(f"  dim {dim.min} <= {dim}" + ("" if dim.max is None else f" <= {dim.max}"))
        lines += [f"  check {condition}" for condition in self.checks]
        lines += [
            f"  weight {printer.declaration(value)}"
            for value in graph.constants()
            if value.ndim or value.names
        ]
        lines += printer.lines(graph, "  ")
        lines.append(f"  return {printer.argument(fill_template(contents.results, graph.outputs))}")
        return "\n".join(lines)


def _unpickle(content: bytes) -> Program:
    from vinea._program.file import from_bytes

    return Program(from_bytes(content))


def load(path: str | os.PathLike[str]) -> Program:
    """Read a `.vinea` file. It holds no code, and needs no framework but NumPy.

    Raises:
        FormatError: If the file is damaged, foreign, over the limits, or from a newer Vinea.
    """
    from vinea._program.file import read_file

    return Program(read_file(path))
