"""The SavedModel format."""

import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf

from vinea._backends.control import Arrays, Function
from vinea._backends.tensorflow.artefacts.sizes import Sizes
from vinea._backends.tensorflow.artefacts.target import Runner, Target, blank_row, save_module
from vinea._backends.tensorflow.backend import BACKEND
from vinea._backends.tensorflow.helpers import Size, Tensor, rank, widened
from vinea._backends.tensorflow.movement import slice_axis
from vinea._core import dtypes
from vinea._core.backend import NumpyArray

raw = tf.raw_ops


class SavedModel(Target):
    name = "saved_model"
    dtypes = dtypes.ALL

    def sizes(self) -> Sizes:
        return Sizes(tf.math.floordiv, tf.float64)

    def shape(self, x: Tensor) -> list[Size]:
        # A server passes on whatever it is sent, and the optimiser would answer from the declared shape.
        hidden = tf.expand_dims(x, raw.PlaceholderWithDefault(input=0, shape=[]))
        return list(tf.unstack(tf.shape(hidden, tf.int64), rank(x) + 1))[1:]

    def check(self, holds: Tensor, message: Sequence[Any]) -> Any:
        data = [widened(part) if tf.is_tensor(part) else tf.constant(str(part).strip()) for part in message]
        return raw.Assert(condition=holds, data=data)

    def after(self, tokens: Sequence[Any], tensors: Sequence[Tensor]) -> list[Tensor]:
        with tf.control_dependencies(tokens):
            return [tf.identity(x) for x in tensors]

    def scan(self, carry: Arrays, xs: Arrays, length: Size, rows: Any, step: Function) -> Arrays:
        def body(position: Tensor, values: list[Tensor], columns: list[Any]) -> tuple[Any, ...]:
            results = step(*values, *[tf.gather(x, position) for x in xs])
            pairs = zip(columns, results[len(values) :], strict=True)
            return position + 1, list(results[: len(values)]), [old.write(position, x) for old, x in pairs]

        # A spare row at the end gives the stack a shape even if the loop never runs.
        blanks = [blank_row(*row) for row in rows]
        columns = [tf.TensorArray(x.dtype, length + 1, infer_shape=False).write(length, x) for x in blanks]
        start = (tf.constant(0), list(carry), columns)
        _, last, columns = tf.while_loop(lambda position, *_: position < length, body, start)
        stacks = [
            tf.ensure_shape(column.stack(), [None, *blank.shape])
            for column, blank in zip(columns, blanks, strict=True)
        ]
        return (*last, *[slice_axis(stack, 0, 0, length, 1) for stack in stacks])

    def finish(self, module: Any) -> Callable[[Path], object]:
        return functools.partial(save_module, module)

    def load(self, path: Path) -> Runner:
        loaded = tf.saved_model.load(str(path))

        def run(inputs: Mapping[str, NumpyArray]) -> dict[str, NumpyArray]:
            tensors = {name: BACKEND.from_numpy(array) for name, array in inputs.items()}
            outputs = loaded.signatures["serving_default"](**tensors)
            return {name: BACKEND.to_numpy(x) for name, x in outputs.items()}

        return run
