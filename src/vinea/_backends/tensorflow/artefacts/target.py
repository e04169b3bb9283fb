"""What the two formats have in common: a module with one function, whose sizes are tensors."""

import contextlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf

from vinea._backends.control import Arrays, Function
from vinea._backends.tensorflow.artefacts.sizes import Sizes
from vinea._backends.tensorflow.backend import BACKEND, TO_TENSORFLOW
from vinea._backends.tensorflow.control import cond
from vinea._backends.tensorflow.helpers import Size, Tensor, reshape
from vinea._core.backend import Framework, NumpyArray
from vinea._core.dtypes import DType, DTypes
from vinea._core.kernel import KernelTable
from vinea._core.op import OPS
from vinea._core.spec import Spec
from vinea._ops import control_nodes, creation

#: Runs an artefact on its inputs by name, and returns its outputs by name.
Runner = Callable[[Mapping[str, NumpyArray]], Mapping[str, NumpyArray]]

# A weight of this many bytes is a variable, since a graph's own file holds at most 2 GB.
_SMALLEST_VARIABLE = 1024
_SCOPE = "vinea_{}_"


class Untranslatable(Exception):
    """The format cannot compute the node with this number, or some node if that is None."""

    def __init__(self, number: int | None, reason: str) -> None:
        super().__init__(reason)
        self.number = number

    @classmethod
    def of(cls, tensor_name: str, reason: str) -> "Untranslatable":
        """Blame the node that made a tensor. Its scope is the last, since those of regions come first."""
        numbers = re.findall(_SCOPE.format(r"(\d+)"), tensor_name)
        return cls(int(numbers[-1]) if numbers else None, reason)


class Target(ABC):
    """One format's way to compute, to check and to be saved.

    A check gives a token. What `after` returns for some tokens is computed only if their checks pass.
    """

    name: str
    dtypes: DTypes
    #: The primitives that it would take and then get wrong, each with the reason.
    refused: Mapping[str, str] = {}

    def routing(self, without: frozenset[str]) -> Framework:
        """Return the backend with this format's kernels. The ops named in `without` go by their bodies."""
        routing = BACKEND.routed_for(["cpu"])
        tables = [*self.kernels(), routing.kernels]
        for op in OPS.values():
            kernels = [kernel for table in tables for kernel in table.of(op)]
            # A user's kernel may call back into Python, which the artefact would not have.
            kept = [kernel for kernel in kernels if kernel.origin is None and op.key not in without]
            if kept != routing.kernels.of(op):
                routing.kernels.replace(op, kept)
        return routing

    def kernels(self) -> list[KernelTable]:
        """Return the kernels that come before TensorFlow's usual ones."""
        table = KernelTable(BACKEND.version)
        table.register(control_nodes.branch_on_sizes)(_branch_on_sizes)
        table.register(control_nodes.scan_rows)(self.scan)
        table.register(creation.count_up_to)(_count_up_to)
        return [table]

    def module(
        self,
        function: Callable[[list[Tensor], list[Tensor]], dict[str, Tensor]],
        weights: Sequence[NumpyArray],
        inputs: Mapping[str, Spec],
    ) -> Any:
        """Trace `function(weights, inputs)` once, with no size for any axis that is symbolic."""
        module = tf.Module()
        with tf.device("CPU:0"):
            variables = {
                place: tf.Variable(BACKEND.from_numpy(array), trainable=False)
                for place, array in enumerate(weights)
                if array.nbytes >= _SMALLEST_VARIABLE
            }
        module.weights = list(variables.values())

        def serve(*tensors: Tensor) -> dict[str, Tensor]:
            held = [
                variables[place].value() if place in variables else BACKEND.from_numpy(array)
                for place, array in enumerate(weights)
            ]
            return function(held, list(tensors))

        specs = [tf.TensorSpec(_known(x.shape), TO_TENSORFLOW[x.dtype], name) for name, x in inputs.items()]
        module.__call__ = tf.function(serve, input_signature=specs, autograph=False)
        module.__call__.get_concrete_function()
        return module

    def scope(self, number: int, name: str) -> contextlib.AbstractContextManager[Any]:
        """Return a block whose tensors are named after one node."""
        return tf.name_scope(_SCOPE.format(number) + re.sub(r"\W", "_", name, flags=re.ASCII))  # type: ignore[no-any-return]

    def declare(self, x: Tensor, shape: Sequence[Any]) -> None:
        """Tell TensorFlow the fixed sizes of a result, which it loses beside a size that is a tensor."""
        x.set_shape(_known(shape))

    def refuse(self, failed: Tensor, evidence: Arrays, message: Sequence[Any]) -> Any:
        """Return the token of a check on values. None in the message stands for the first bad one."""
        return self.check(~failed, [_first(*evidence) if part is None else part for part in message])

    @abstractmethod
    def sizes(self) -> Sizes: ...

    @abstractmethod
    def shape(self, x: Tensor) -> list[Size]:
        """Return an input's shape, with an int64 tensor for each axis that the graph can measure."""

    @abstractmethod
    def check(self, holds: Tensor, message: Sequence[Any]) -> Any: ...

    @abstractmethod
    def after(self, tokens: Sequence[Any], tensors: Sequence[Tensor]) -> list[Tensor]: ...

    @abstractmethod
    def scan(self, carry: Arrays, xs: Arrays, length: Size, rows: Any, step: Function) -> Arrays: ...

    @abstractmethod
    def finish(self, module: Any) -> Callable[[Path], object]:
        """Return what saves a module in this format, or raise `Untranslatable`."""

    @abstractmethod
    def load(self, path: Path) -> Runner: ...


def save_module(module: Any, path: str | Path) -> None:
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(path), module.__call__.get_concrete_function(), options)


def blank_row(shape: Sequence[Size], dtype: DType) -> Tensor:
    return tf.zeros(list(shape), TO_TENSORFLOW[dtype])


def _known(shape: Sequence[Any]) -> list[int | None]:
    return [size if isinstance(size, int) else None for size in shape]


def _first(mask: Tensor, values: Tensor) -> Tensor:
    """Return the first value under the mask, or a zero if there is none."""
    flags = tf.concat([reshape(mask, [-1]), [True]], 0)
    return tf.gather(tf.concat([reshape(values, [-1]), tf.zeros([1], values.dtype)], 0), tf.argmax(flags))


def _branch_on_sizes(condition: Any, if_true: Function, if_false: Function) -> Arrays:
    return cond(tf.convert_to_tensor(condition), if_true, if_false)


def _count_up_to(count: Tensor) -> Tensor:
    return tf.range(tf.maximum(tf.cast(count, tf.int64), 0))
