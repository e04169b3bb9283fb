"""Symbolic sizes as tensors, which a graph computes when it runs."""

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from vinea._backends.tensorflow.helpers import Tensor
from vinea._shapes import InputShapes, Symbolic, SymBool, SymFloat, SymInt, structural_key
from vinea._shapes.expressions import Atom
from vinea._shapes.floats import FLOAT_OPERATORS
from vinea._shapes.planning import Step

#: A 0-d tensor that must be true, and the text and tensors that say what is wrong if it is not.
Demand = tuple[Tensor, Sequence[Any]]

_COMPARISONS = {"ge": tf.greater_equal, "eq": tf.equal, "ne": tf.not_equal}
_JUNCTIONS = {"and": tf.logical_and, "or": tf.logical_or}


class Sizes:
    """The value of each root, as an int64 tensor, and of the expressions over them.

    Args:
        floor_divide: Divides two int64 tensors. The divisor is never zero.
        real: The dtype of floats that are computed from sizes.
    """

    def __init__(self, floor_divide: Callable[[Tensor, Tensor], Tensor], real: Any) -> None:
        self.roots: dict[str, Tensor] = {}
        self._floor_divide = floor_divide
        self._real = real
        self._computed: dict[Any, Tensor] = {}

    def inner(self) -> "Sizes":
        """Return a copy for a branch or a loop, whose tensors cannot be used outside it."""
        copy = Sizes(self._floor_divide, self._real)
        copy.roots, copy._computed = dict(self.roots), dict(self._computed)
        return copy

    def measure(self, name: str, x: Tensor) -> None:
        """Make the root `name` the length of `x`."""
        self.roots[name] = tf.cast(tf.shape(x)[0], tf.int64)

    def value(self, expression: Any) -> Tensor:
        """Return a size as int64, a condition as a boolean, and a float in the real dtype."""
        if not isinstance(expression, Symbolic):
            return tf.constant(expression, {bool: tf.bool, int: tf.int64}.get(type(expression), self._real))
        key = type(expression), structural_key(expression)
        if key not in self._computed:
            self._computed[key] = self._compute(expression)
        return self._computed[key]

    def attribute(self, expression: Symbolic) -> Tensor:
        """Return an expression as kernels take it, with sizes in int32."""
        value = self.value(expression)
        return tf.cast(value, tf.int32) if isinstance(expression, SymInt) else value

    def solve(self, declared: InputShapes, shapes: Sequence[Sequence[Any]]) -> Iterator[Demand]:
        """Find the dims from the inputs' shapes, and yield what must hold for those to fit."""
        sources = set()
        for step in declared.steps:
            dim = step.dim
            terms = [_times(weight, shapes[axis.argument][axis.position]) for weight, axis in step.weights]
            found = self.roots[dim.name] = self._solved(step, _sum(terms) if terms else self.value(0))
            yield found >= dim.min, (f"{dim.name} is at least {dim.min}, but the inputs make it", found)
            if dim.max is not None:
                yield found <= dim.max, (f"{dim.name} is at most {dim.max}, but the inputs make it", found)
            sources |= {axis[:2] for _, axis in step.weights if axis.size is dim and len(terms) == 1}
        for argument, (name, shape) in enumerate(declared.shapes):
            for axis, (size, found) in enumerate(zip(shape, shapes[argument], strict=True)):
                if tf.is_tensor(found) and (argument, axis) not in sources:
                    wanted = self.value(size)
                    detail = ("which is", wanted) if isinstance(size, SymInt) else ()
                    message = (f"axis {axis} of {name} must have size {size}", *detail, "but has", found)
                    yield tf.equal(found, wanted), message

    def _solved(self, step: Step, measured: Tensor) -> Tensor:
        """Return the root's value if there is one. If not, some axis is then found not to fit."""
        if step.scale is None:
            return self._searched(step, measured)
        if structural_key(step.offset) != 0:
            measured -= self.value(step.offset)
        if structural_key(step.scale) == 1:
            return measured
        return self._floor_divide(measured, self._divisor(step.scale))

    def _searched(self, step: Step, measured: Tensor) -> Tensor:
        """Climb a rising total in strides that double until they overshoot, so that no power overflows."""

        def climb(value: Tensor, stride: Tensor) -> tuple[Tensor, Tensor]:
            trial = self.inner()
            further = trial.roots[step.dim.name] = value + stride
            fits = (trial.value(step.total) <= measured) & (further <= (step.dim.max or tf.int32.max))
            halved = self._floor_divide(stride, self.inner().value(2))
            return tf.where(fits, further, value), tf.where(fits, 2 * stride, halved)

        return tf.while_loop(lambda _, stride: stride > 0, climb, (self.value(step.dim.min), self.value(1)))[
            0
        ]

    def _compute(self, expression: Symbolic) -> Tensor:
        if isinstance(expression, SymFloat):
            args = [tf.cast(self.value(arg), self._real) for arg in expression.args]
            return args[0] if expression.kind == "float" else FLOAT_OPERATORS[expression.kind](*args)
        if isinstance(expression, SymBool):
            parts = [self.value(arg) for arg in expression.args]
            if expression.kind in _JUNCTIONS:
                return functools.reduce(_JUNCTIONS[expression.kind], parts)
            return _COMPARISONS[expression.kind](parts[0], self.value(0))
        return _sum(
            [
                _times(factor, functools.reduce(operator.mul, map(self._atom, atoms)))
                if atoms
                else self.value(factor)
                for atoms, factor in expression.terms
            ]
        )

    def _atom(self, atom: Atom) -> Tensor:
        if atom.kind == "root":
            return self.roots[atom.args[0].name]
        if atom not in self._computed:
            if atom.kind in ("floordiv", "mod"):
                divide = self._floor_divide if atom.kind == "floordiv" else tf.math.floormod
                self._computed[atom] = divide(self.value(atom.args[0]), self._divisor(atom.args[1]))
            else:
                function = {"min": tf.minimum, "max": tf.maximum, "where": tf.where}[atom.kind]
                self._computed[atom] = function(*map(self.value, atom.args))
        return self._computed[atom]

    def _divisor(self, size: Any) -> Tensor:
        # A graph computes both sides of a choice, and the one that is not taken may divide by zero.
        value = self.value(size)
        return tf.where(tf.equal(value, 0), self.value(1), value) if isinstance(size, SymInt) else value


def _times(factor: int, x: Tensor) -> Tensor:
    return x if factor == 1 else factor * x


def _sum(terms: Sequence[Tensor]) -> Tensor:
    return functools.reduce(operator.add, terms)
