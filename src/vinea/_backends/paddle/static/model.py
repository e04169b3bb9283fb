"""Builds an inference model, saves it, and runs it in a process of its own."""

import contextlib
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import numpy as np
import paddle
from paddle import _C_ops as native
from paddle.static.nn.control_flow import Assert

from vinea._backends.paddle.backend import BACKEND
from vinea._backends.paddle.static.stage import PaddleStage
from vinea._backends.paddle.tensors import ANYWHERE, TO_PADDLE, Tensor, declared, sizes_of
from vinea._backends.staging import Staged
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import FROM_NUMPY, TO_NUMPY, bfloat16
from vinea._core.spec import Spec
from vinea._core.text import distinct, printable
from vinea._shapes import Dim

_GRAPH, _WEIGHTS = "model.json", "model.pdiparams"
_NEVER_ONEDNN = frozenset({"pd_op.assign", "pd_op.fetch", "pd_op.if", "pd_op.while"})


class Model(NamedTuple):
    graph: Any
    weights: dict[str, NumpyArray]


def built(program: Staged) -> Model:
    # Paddle Inference cannot open a model without weights.
    given = dict(program.weights) or {"unused": np.zeros(1, np.float32)}
    # Inputs, outputs and weights share one scope.
    names = iter(distinct([*program.inputs, *program.outputs, *given]))
    input_names, output_names = [[next(names) for _ in group] for group in (program.inputs, program.outputs)]
    weights = dict(zip(names, given.values(), strict=True))
    with paddle.pir_utils.IrGuard():
        graph = paddle.static.Program()
        with paddle.static.program_guard(graph, paddle.static.Program()):
            parameters = [_parameter(name, array) for name, array in weights.items()]
            paddle.pir.reset_insertion_point_to_end()
            inputs = [
                _input(name, spec) for name, spec in zip(input_names, program.inputs.values(), strict=True)
            ]
            stage = PaddleStage()
            _check_shapes(stage, inputs, program.inputs.values())
            outputs = program.run(stage, parameters[: len(program.weights)], inputs)
            for place, (name, x) in enumerate(zip(output_names, outputs, strict=True)):
                native.fetch(x, name, place).persistable = True
            _separate(graph.global_block())
    return Model(graph, weights)


def unchecked(program: Staged) -> list[str]:
    """Return what Paddle Inference takes on trust. It does not compare an input with its declaration."""
    return [
        printable(f"{name} is {spec.dtype}, of rank {spec.ndim}") for name, spec in program.inputs.items()
    ]


def save(model: Model, folder: Path) -> None:
    # `save_inference_model` would prune the checks, and wants the weights in a global scope.
    paddle.core.serialize_pir_program(model.graph, str(folder / _GRAPH), True, False, True)
    names = sorted(model.weights)
    tensors = [BACKEND.from_numpy(model.weights[name]) for name in names]
    paddle.core.save_combine_func(
        [x.get_tensor() for x in tensors], names, str(folder / _WEIGHTS), True, False, False
    )


@contextlib.contextmanager
def loaded(folder: Path) -> Iterator[Callable[..., list[NumpyArray]]]:
    """Yield the model as a function of NumPy arrays. It runs in another process, which Paddle may end."""
    half = TO_NUMPY[bfloat16]  # Paddle spells it uint16 in NumPy.
    command: list[str | Path] = [
        sys.executable,
        "-P",
        Path(__file__).with_name("predicting.py"),
        folder / _GRAPH,
        folder / _WEIGHTS,
    ]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log) as worker,
    ):
        requests, replies = cast(IO[bytes], worker.stdin), cast(IO[bytes], worker.stdout)

        def run(*inputs: NumpyArray) -> list[NumpyArray]:
            try:
                pickle.dump([x.view(np.uint16) if x.dtype == half else x for x in inputs], requests)
                requests.flush()
                return [x.view(half) if x.dtype == np.uint16 else x for x in pickle.load(replies)]
            except (BrokenPipeError, EOFError, pickle.UnpicklingError):
                status = worker.wait()
                log.seek(0)
                said = log.read()[-250:].decode(errors="replace")
                raise RuntimeError(f"Paddle Inference ended with status {status}: {said}") from None

        try:
            yield run
        finally:
            worker.kill()
            with contextlib.suppress(BrokenPipeError):
                requests.close()


def _separate(block: Any) -> None:
    """Put a copy after each result that Paddle Inference might overwrite while it is still needed.

    It hands each reader of a result of oneDNN's what it takes for a new tensor, though all share one memory,
    and lets that reader work in place if every size but the first is fixed. The copy is the only reader, and is
    made in place itself, so it costs nothing.
    """
    for op in block.ops:
        for inner in op.blocks():
            _separate(inner)
        if not op.name().startswith("pd_op.") or not op.num_operands() or op.name() in _NEVER_ONEDNN:
            continue
        for result in op.results():
            if not result.is_dense_tensor_type() or result.use_empty() or not _needs_copy(op, result):
                continue
            paddle.pir.set_insertion_point_after(op)
            copy = declared(native.assign(result), result.shape)
            result.replace_all_uses_with(copy)
            copy.get_defining_op().operand(0).set_source(result)


def _needs_copy(op: Any, result: Tensor) -> bool:
    # Paddle fuses a product with the sum that follows it, wrongly if the second factor has a dynamic size.
    if op.name() == "pd_op.matmul" and -1 in op.operand_source(1).shape:
        return True
    # It also fuses an activation into the step before it, and then leaves it out in any dtype but float32.
    if result.dtype != paddle.float32:
        return True
    is_fused = op.name() in ("pd_op.conv2d", "pd_op.matmul") and result.has_one_use()
    return not is_fused and -1 not in result.shape[1:]


def _parameter(name: str, array: NumpyArray) -> Tensor:
    return paddle.pir.core.create_parameter(
        TO_PADDLE[FROM_NUMPY[array.dtype]],
        sizes_of(array.shape),
        name,
        initializer=lambda wanted, _block: native.full(wanted.shape, 0, wanted.dtype, ANYWHERE),
        trainable=False,
    )


def _input(name: str, spec: Spec) -> Tensor:
    shape = [size if isinstance(size, int) else -1 for size in spec.shape]
    return paddle.static.data(name, sizes_of(shape), TO_PADDLE[spec.dtype])


def _check_shapes(stage: PaddleStage, inputs: Sequence[Tensor], specs: Iterable[Spec]) -> None:
    """Check the fixed axes, and those that repeat a dim."""
    seen: dict[str, Tensor] = {}
    for x, spec in zip(inputs, specs, strict=True):
        for axis, size in enumerate(spec.shape):
            found = stage.size_of(x, axis)
            wanted = seen.setdefault(size.name, found) if isinstance(size, Dim) else stage.tensor(size)
            if wanted is not found:
                Assert(native.equal(found, wanted))
