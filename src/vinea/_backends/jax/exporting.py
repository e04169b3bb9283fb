"""Builds a `jax.export` artefact with symbolic sizes.

JAX takes two sizes for equal only if they are spelled alike, and proves few inequalities. So every array
is given the spelling of Vinea's shape for it, by padding it with a width that is zero when it runs.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import export, lax

from vinea._backends.jax import control, fft, gathering, movement, reductions
from vinea._backends.jax.backend import BACKEND
from vinea._backends.jax.precision import index_dtype, native_dtype, storable
from vinea._backends.staging import Arrays, Block, Call, Stage, Staged, StagedKernels, plain
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import TO_NUMPY, DType, real_of
from vinea._core.op import OPS
from vinea._core.spec import Spec, product
from vinea._ops import checks, control_nodes, creation, reinterpreting, shaping, slicing
from vinea._ops import gathering as gathering_ops
from vinea._ops import reductions as reduction_ops
from vinea._ops.fourier import primitives
from vinea._ops.linalg import primitives as factorisations
from vinea._ops.rules import replaced
from vinea._shapes import Condition, Size, SymInt, proved, same_size, sym_max
from vinea._shapes.spelling import indicator, margin
from vinea.errors import UnsupportedError

_PLATFORMS = ("cpu", "cuda", "rocm", "tpu")
# The composites whose kernels do not branch on a size that may be symbolic.
_COMPOSITES = frozenset(
    {
        "all",
        "convolve",
        "convolve_transposed",
        "gelu",
        "layer_norm",
        "log_softmax",
        "mean",
        "pad_constant",
        "relu",
        "rms_norm",
        "scaled_dot_product_attention",
        "sigmoid",
        "silu",
        "softmax",
        "window_max",
        "window_sum",
    }
)
FACTORISATIONS = frozenset(
    op.name for op in OPS.values() if op.function.__module__ == factorisations.__name__
)
# JAX computes sizes in int32.
_LONGEST_AXIS = 2**31 - 1
# A flatbuffer's offsets have 31 bits.
_MOST_BYTES = 2**31 - 2**26

_Inconclusive: Any = (
    getattr(jax.errors, "InconclusiveDimensionOperation", None) or jax.core.InconclusiveDimensionOperation
)

KERNELS = StagedKernels(BACKEND)
kernel = KERNELS.register


class _JaxStage(Stage):
    _is_opaque = False

    def combine(self, kind: str, left: Any, right: Any) -> Any:
        return _OPERATORS[kind](left, right)

    def require(self, condition: Condition, text: str) -> None:
        """The conditions are constraints of the symbolic scope, which the artefact checks."""

    def axis(self, size: Size) -> Any:
        """Return a size, spelled so that JAX can see that an axis may have it."""
        least = 1 if proved(size >= 1) else 0
        spelled = self.combine("max", self.size(size), least)
        return (spelled - least) % _LONGEST_AXIS + least if self._is_opaque else spelled

    def fitted(self, x: jax.Array, shape: Sequence[Size]) -> jax.Array:
        """Return `x` cut, or padded with zeros, at the end of each axis."""
        return _fitted(x, [self.axis(size) for size in shape])

    def apply(self, call: Call, kernel: Callable[..., Any], args: Sequence[Any]) -> Arrays:
        def run() -> Any:
            shapes = iter(_alike(call.operands))
            return kernel(call, *call.op.map_operands(lambda x: self.fitted(x, next(shapes)), args))

        try:
            results = run()
        except _Inconclusive:
            # JAX multiplies sums out, and loses the sign of the product. A remainder stays one factor.
            outer, self._is_opaque = self._is_opaque, True
            try:
                results = run()
            finally:
                self._is_opaque = outer
        return _as_results(call, results if isinstance(results, tuple) else (results,))


_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "add": lambda left, right: left + right,
    "mul": lambda left, right: left * right,
    "floordiv": lambda left, right: left // right,
    "mod": lambda left, right: left % right,
    "min": jax.core.min_dim,
    "max": jax.core.max_dim,
}


def _fitted(x: jax.Array, sizes: Sequence[Any]) -> jax.Array:
    edges = [(0, wanted - found, 0) for found, wanted in zip(x.shape, sizes, strict=True)]
    return x if all([edge == (0, 0, 0) for edge in edges]) else lax.pad(x, jnp.zeros((), x.dtype), edges)


def _alike(specs: Sequence[Spec]) -> list[list[Size]]:
    """Return the shapes with one spelling for the sizes that are equal, a number if there is one."""
    seen: list[Size] = [1, *[size for spec in specs for size in spec.shape if isinstance(size, int)]]
    seen += [size for spec in specs for size in spec.shape if isinstance(size, SymInt)]
    return [
        [next(other for other in seen if same_size(size, other)) for size in spec.shape] for spec in specs
    ]


def _as_results(call: Call, arrays: Sequence[jax.Array]) -> Arrays:
    return tuple([call.stage.fitted(x, spec.shape) for x, spec in zip(arrays, call.results, strict=True)])


def _not_empty(x: jax.Array, axis: int) -> jax.Array:
    """Give an axis one element at least. XLA checks an index or a window against it even if nothing is read."""
    return _fitted(x, replaced(x.shape, axis, jax.core.max_dim(x.shape[axis], 1)))


@kernel(creation.fill)
def fill(call: Call, shape: Any, value: Size, *_options: Any) -> jax.Array:
    return jnp.asarray(call.stage.size(value), index_dtype())


@kernel(creation.iota)
def iota(call: Call, size: Size, *_options: Any) -> jax.Array:
    return lax.iota(index_dtype(), call.stage.axis(size))


@kernel(shaping.reshaped)
def reshape(call: Call, x: jax.Array, _shape: Any) -> jax.Array:
    sizes = [call.stage.axis(size) for size in call.shape]
    if x.size != product(sizes):
        x = _fitted(lax.reshape(x, (x.size,)), [product(sizes)])
    return lax.reshape(x, sizes)


@kernel(shaping.broadcast_to)
def broadcast_to(call: Call, x: jax.Array, _shape: Any) -> jax.Array:
    pairs = zip(call.operands[0].shape, call.shape[len(call.shape) - x.ndim :], strict=True)
    x = call.stage.fitted(x, [1 if same_size(own, 1) else wanted for own, wanted in pairs])
    return movement.broadcast_to(x, tuple([call.stage.axis(size) for size in call.shape]))


@kernel(slicing.slice_axis)
def slice_axis(call: Call, x: jax.Array, axis: int, start: Size, stop: Size, step: Size) -> jax.Array:
    stage, count = call.stage, call.stage.axis(call.shape[axis])
    if not isinstance(step, int):
        positions = lax.iota(index_dtype(), count) * stage.size(step) + stage.size(start)
        return gathering.gather(_not_empty(x, axis), positions.astype(index_dtype()), axis)
    if all([isinstance(size, int) for size in (x.shape[axis], start, stop)]):
        return lax.slice_in_dim(x, start, stop, step, axis)
    # Padding by a negative width cuts, and asks JAX for no proof that the slice lies within the axis.
    skipped = stage.size(start)
    edge = (-skipped, count * step + skipped - x.shape[axis], 0)
    x = lax.pad(x, jnp.zeros((), x.dtype), [edge if at == axis else (0, 0, 0) for at in range(x.ndim)])
    if step == 1:
        return x
    return lax.index_in_dim(lax.reshape(x, replaced(x.shape, axis, count, step)), 0, axis + 1, keepdims=False)


@kernel(gathering_ops.gather)
def gather(call: Call, x: jax.Array, indices: jax.Array, axis: int) -> Any:
    return gathering.gather(_not_empty(x, axis), indices, axis)


@kernel(gathering_ops.scatter)
def scatter(call: Call, x: jax.Array, indices: jax.Array, updates: jax.Array, mode: str) -> Any:
    return gathering.scatter(_not_empty(x, 0), indices, updates, mode)


@kernel(reduction_ops.accumulate)
def accumulate(call: Call, x: jax.Array, axis: int, mode: str) -> Any:
    return reductions.accumulate(_not_empty(x, axis), axis, mode)


def _has_fixed_length(x: Spec, axis: int, _norm: str, *options: Any) -> bool:
    """XLA's Fourier transforms take their length as an attribute."""
    return all([isinstance(size, int) for size in (x.shape[axis], *options)])


kernel(primitives.complex_transform, when=_has_fixed_length)(plain(fft.complex_transform))
kernel(primitives.real_transform, when=_has_fixed_length)(plain(fft.real_transform))
kernel(primitives.inverse_real_transform, when=_has_fixed_length)(plain(fft.inverse_real_transform))


def _keeps_shape(x: Spec, dtype: DType) -> bool:
    """XLA cannot work out a symbolic shape through a change of item size."""
    is_alike = real_of(x.dtype).itemsize == real_of(dtype).itemsize
    return is_alike or all([isinstance(size, int) for size in x.shape])


kernel(reinterpreting.reinterpret, when=_keeps_shape)(plain(movement.view_dtype))


@kernel(checks.raise_if)
def raise_if(call: Call, *_args: Any) -> Arrays:
    """An artefact of JAX's cannot raise on a value."""
    return ()


@kernel(control_nodes.branch)
def cond(call: Call, pred: Any, if_true: Block, if_false: Block) -> Arrays:
    return control.cond(pred, lambda: _as_results(call, if_true()), lambda: _as_results(call, if_false()))


@kernel(control_nodes.branch_on_sizes)
def cond_on_sizes(call: Call, condition: Condition, if_true: Block, if_false: Block) -> Arrays:
    return cond(call, fill(call, (), indicator(condition)) > 0, if_true, if_false)


@kernel(control_nodes.loop)
def while_loop(call: Call, carry: Arrays, test: Block, step: Block) -> Arrays:
    return control.while_loop(
        _as_results(call, carry), test, lambda *values: _as_results(call, step(*values))
    )


@kernel(control_nodes.scan_rows)
def scan(call: Call, carry: Arrays, xs: Arrays, length: Size, _rows: Any, step: Block) -> Arrays:
    def advance(values: Arrays, rows: Arrays) -> tuple[Arrays, Arrays]:
        results = step(*values, *rows[1:])
        steady = [_fitted(new, old.shape) for new, old in zip(results, values, strict=False)]
        return tuple(steady), results[len(values) :]

    # XLA cannot take a row of nothing even in a loop that never runs. So one step runs, and is not used.
    count = call.stage.axis(sym_max(length, 1))
    # JAX reads a symbolic length only off an array.
    rows = (lax.iota(index_dtype(), count), *[_fitted(x, (count, *x.shape[1:])) for x in xs])
    last, stacks = lax.scan(advance, carry, rows)
    if not proved(length >= 1):
        ran = fill(call, (), length) > 0
        last = tuple([jnp.where(ran, new, old) for new, old in zip(last, carry, strict=True)])
    return (*last, *stacks)


KERNELS.borrow(
    lambda op: op.elementwise or op.name in _COMPOSITES or (op.is_primitive and not op.data_dependent)
)


def serialised(program: Staged) -> bytes:
    """Return the artefact, with the weights as its constants."""
    if (size := sum([array.nbytes for array in program.weights.values()])) > _MOST_BYTES:
        raise UnsupportedError(
            f"stablehlo holds less than 2 GiB, and these weights take {size / 2**30:.1f} GiB"
        )
    weights = [BACKEND.from_numpy(array) for array in program.weights.values()]
    stage = _sized(program, _constraints(program))
    inputs = [
        jax.ShapeDtypeStruct(tuple(stage.sizes(spec.shape)), native_dtype(spec.dtype))
        for spec in program.inputs.values()
    ]

    def main(*arrays: jax.Array) -> Any:
        return program.nest(program.run(_JaxStage(), weights, arrays))

    # These call each platform's own library, and only this machine's can be asked for.
    local = sorted(program.op_names & FACTORISATIONS)
    try:
        exported = export.export(jax.jit(main), platforms=None if local else _PLATFORMS)(*inputs)
    except UnsupportedError:
        raise
    except (NotImplementedError, _Inconclusive) as error:
        reason = str(error).partition("\n")[0]
        raise UnsupportedError(
            f"stablehlo cannot compute {' or '.join(local) or 'this program'} for these sizes: {reason}"
        ) from error
    return bytes(exported.serialize())


def loaded(program: Staged, content: bytes) -> Callable[..., list[NumpyArray]]:
    """Return the artefact as a function of NumPy arrays, whose outputs have the program's own dtypes."""
    call = export.deserialize(bytearray(content)).call

    def run(*inputs: NumpyArray) -> list[NumpyArray]:
        pairs = zip(program.flattened(call(*map(storable, inputs))), program.outputs.values(), strict=True)
        return [np.asarray(x, TO_NUMPY[spec.dtype]) for x, spec in pairs]

    return run


def _sized(program: Staged, constraints: Sequence[str]) -> _JaxStage:
    """Return a stage that knows the inputs' sizes. JAX's variables start at 1, so some are a size plus 1."""
    scope, stage = export.SymbolicScope(constraints), _JaxStage()
    for number, (name, size) in enumerate(program.shapes.meanings.items()):
        # A number sets it apart from the others, and from the words of JAX's grammar such as `max`.
        variable = f"{name if name.isascii() else 'dim'}_{number}"
        text = variable if size.bounds[0] >= 1 else f"{variable} - 1"
        stage.known[name] = export.symbolic_shape(text, scope=scope)[0]
    return stage


def _constraints(program: Staged) -> list[str]:
    stage = _sized(program, ())
    stage.known.update({name: stage.size(size) for name, size in program.shapes.derived.items()})
    margins = [stage.size(margin(condition)) for condition, _ in program.conditions]
    return [f"{size} >= 0" for size in margins if export.is_symbolic_dim(size)]
