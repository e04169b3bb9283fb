"""The TensorFlow Lite format, with built-in operators only."""

import functools
import re
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
import tensorflow as tf

from vinea._backends.control import Arrays, Function
from vinea._backends.tensorflow.artefacts import lite_functions, lite_kernels  # noqa: F401
from vinea._backends.tensorflow.artefacts.sizes import Sizes
from vinea._backends.tensorflow.artefacts.target import Runner, Target, Untranslatable, blank_row, save_module
from vinea._backends.tensorflow.helpers import Size, Tensor, rank, reshape, select, sizes, stretched
from vinea._core import dtypes
from vinea._core.backend import NumpyArray
from vinea._core.kernel import KernelTable

# The offsets in a flatbuffer have 31 bits.
_LARGEST_FILE = 2**31 - 1


class Lite(Target):
    name = "tflite"
    dtypes = dtypes.ALL - {dtypes.float64, dtypes.complex128, dtypes.bfloat16}
    refused = MappingProxyType(
        {
            "real_transform": "the built-in transform is not right at every length",
            "lgamma": "the converter's expansion of it loses the shape",
        }
    )

    def kernels(self) -> list[KernelTable]:
        return [lite_kernels.KERNELS, *super().kernels()]

    def sizes(self) -> Sizes:
        return Sizes(lite_kernels.floor_divide, tf.float32)

    def shape(self, x: Tensor) -> list[Size]:
        return [size if isinstance(size, int) else tf.cast(size, tf.int64) for size in sizes(x)]

    def check(self, holds: Tensor, message: Sequence[Any]) -> Any:
        return holds

    def after(self, tokens: Sequence[Any], tensors: Sequence[Tensor]) -> list[Tensor]:
        return lite_kernels.only_if(functools.reduce(tf.logical_and, tokens), tensors)

    def scan(self, carry: Arrays, xs: Arrays, length: Size, rows: Any, step: Function) -> Arrays:
        """Select each row into place, since the converter takes only lists of tensors with fixed sizes."""

        def body(position: Tensor, values: list[Tensor], stacks: list[Tensor]) -> tuple[Any, ...]:
            results = step(*values, *[tf.gather(x, position) for x in xs])
            here = tf.equal(tf.range(length), position)
            stacks = [
                select(reshape(here, [length, *[1] * rank(row)]), tf.expand_dims(row, 0), stack)
                for stack, row in zip(stacks, results[len(values) :], strict=True)
            ]
            return position + 1, list(results[: len(values)]), stacks

        stacks = [stretched(blank_row((), dtype), [length, *shape]) for shape, dtype in rows]
        start = (tf.constant(0), list(carry), stacks)
        _, last, stacks = tf.while_loop(lambda position, *_: position < length, body, start)
        return (*last, *stacks)

    def finish(self, module: Any) -> Callable[[Path], object]:
        if sum([x.dtype.size * x.shape.num_elements() for x in module.weights]) > _LARGEST_FILE:
            raise Untranslatable(None, "its weights take more than the 2 GB that the file can hold")
        with tempfile.TemporaryDirectory() as folder:
            save_module(module, folder)
            converter = tf.lite.TFLiteConverter.from_saved_model(folder)
            converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
            try:
                content = converter.convert()
            except Exception as error:  # The converter's own class is not public.
                raise _blame(str(error)) from error
        return lambda path: path.write_bytes(content)

    def load(self, path: Path) -> Runner:
        with warnings.catch_warnings(action="ignore"):  # It is deprecated for a package of its own.
            signature = tf.lite.Interpreter(model_content=path.read_bytes()).get_signature_runner()

        def run(inputs: Mapping[str, NumpyArray]) -> Mapping[str, NumpyArray]:
            arrays = {name: np.array(array, order="C") for name, array in inputs.items()}
            return signature(**arrays)  # type: ignore[no-any-return]

        return run


def _blame(message: str) -> Untranslatable:
    """Read the converter's first complaint, which gives the name of a tensor and then an operator."""
    line = next((line for line in message.splitlines() if "error:" in line), message.partition("\n")[0])
    missing = re.search(r"'tf\.(\w+)' op is neither a custom op nor a flex op", line)
    said = line.rpartition(")): ")[2][:200]
    return Untranslatable.of(
        line.partition(" at ")[0],
        f"no built-in operator does TensorFlow's {missing[1]} there"
        if missing
        else f"the converter says {said!r}",
    )
