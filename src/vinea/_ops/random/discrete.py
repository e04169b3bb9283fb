"""Draws of integers, booleans, classes and orders."""

from typing import Any

from vinea._core.declare import fronts, op
from vinea._core.dtypes import ALL, INTEGRAL, REAL_FLOATING, as_dtype, float32, int32, int64
from vinea._core.parameters import AnyArray, ArrayT, Axis, ComputeDType, Scalar, Shape, as_axis
from vinea._core.registry import creation_backend
from vinea._core.samples import Given, Random, Sample, Tested
from vinea._core.scalars import fit_scalar, scalar_dtype
from vinea._ops import reductions
from vinea._ops.arithmetic import minimum
from vinea._ops.casting import cast
from vinea._ops.checks import refuse_where
from vinea._ops.comparison import isfinite
from vinea._ops.creation import indices_up_to, zeros
from vinea._ops.gathering import gather
from vinea._ops.portable import portable
from vinea._ops.random.continuous import fractions
from vinea._ops.random.keys import KEY, require_key, top_bits, words
from vinea._ops.rules import require_broadcast
from vinea._ops.shaping import moveaxis
from vinea._ops.sorting import ascending_order
from vinea._ops.transcendental import log
from vinea._shapes import require
from vinea.errors import ArgumentError, DTypeError, ShapeError

# The product of two digits, and a third digit, fit int32.
_DIGIT_BITS = 15
_BASE = 2**_DIGIT_BITS


@op(
    name="random_integers",
    dtypes=INTEGRAL,
    samples=[
        Sample(KEY, (3, 5), 3, 100, dtype=Tested),
        Sample(KEY, (3,), 5, 5).raises(ArgumentError),
        Sample(KEY, (3,), 0, 129, dtype="int8").raises(DTypeError),
    ],
)
def integers(
    key: AnyArray, shape: Shape, low: Scalar, high: Scalar = None, *, dtype: ComputeDType = int64
) -> ArrayT:
    """Draw integers evenly from `low` up to, and without, `high`, or from 0 up to `low` if `high` is None.

    The bounds are Python integers or sizes. The values do not depend on `dtype`.

    >>> vn.random.integers(vn.random.key(0), (5,), 1, 7).tolist()
    [3, 6, 4, 6, 4]
    """
    low, high = (0, low) if high is None else (low, high)
    if scalar_dtype(low) is not int64 or scalar_dtype(high) is not int64:
        raise DTypeError(f"low and high must be Python integers, not {low!r} and {high!r}")
    require(low < high, lambda: f"there are no integers from {low} up to {high}", ArgumentError)
    stored, span = creation_backend().narrow(as_dtype(dtype)), high - low
    for bound in (low, high - 1):
        fit_scalar(bound, stored)
    working = int64 if isinstance(span, int) and span > 2**31 and stored.bits == 64 else int32
    sizes: Any = shape
    drawn = cast(_scaled(words(key, (*sizes, 4)), span, working), dtype) + low
    # It changes nothing, but a program that runs on 32-bit JAX refuses the constant instead of wrapping.
    return minimum(drawn, high - 1) if isinstance(high, int) and high > 2**31 else drawn


def _scaled(drawn: ArrayT, span: Any, dtype: Any) -> ArrayT:
    """Multiply `span` by a fraction of 120 random bits, and round down. The result is to be read as unsigned.

    It is long multiplication from the last digit, keeping only the carry, which stays below `span`.
    """
    carry = zeros(drawn.shape[:-1], dtype=dtype)
    for place in reversed(range(4)):
        word = cast(top_bits(drawn[..., place], 2 * _DIGIT_BITS), dtype)
        for digit in (word & (_BASE - 1), word >> _DIGIT_BITS):
            lower = ((carry & (_BASE - 1)) + digit * (span % _BASE)) >> _DIGIT_BITS
            carry = top_bits(carry, dtype.bits - _DIGIT_BITS, dtype.bits) + digit * (span // _BASE) + lower
    return carry


@op(
    name="random_bernoulli",
    dtypes=REAL_FLOATING,
    samples=[
        Sample(KEY, Random((5,), 0.1, 0.9), (3, 5)),
        Sample(KEY, Given([0.5, 1.5])).raises(ArgumentError),
    ],
)
def bernoulli(key: AnyArray, p: ArrayT = 0.5, shape: Shape | None = None) -> ArrayT:
    """Draw booleans that are true with probability `p`. `shape` is by default that of `p`.

    >>> vn.random.bernoulli(vn.random.key(0), 0.5, (2,)).tolist()
    [True, False]
    """
    sizes: Any = p.shape if shape is None else shape
    require_broadcast(p.shape, sizes)
    refuse_where(~((p >= 0) & (p <= 1)), "value", ("a probability must be from 0 to 1, not ", None), p)
    return fractions(key, sizes, p.dtype) < p


@op(
    name="random_categorical",
    dtypes=REAL_FLOATING,
    samples=[
        Sample(KEY, Random((4, 5), -1, 1), 0, (3, 5)),
        Sample(KEY, Given([float("-inf")] * 2)).raises(ArgumentError),
        Sample(KEY, Random((4, 5)), shape=(5,)).raises(ShapeError),
    ],
)
def categorical(key: AnyArray, logits: ArrayT, axis: Scalar = -1, shape: Shape | None = None) -> ArrayT:
    """Draw positions along `axis`, with the probabilities `softmax(logits, axis)`. One at -inf is never drawn.

    The other axes of `logits` broadcast to `shape`, which is by default theirs.

    >>> vn.random.categorical(vn.random.key(0), vn.asarray([0.0, -vn.inf, 0.0]), shape=(4,)).tolist()
    [0, 0, 0, 2]
    """
    logits = moveaxis(logits, as_axis(axis, logits.ndim), -1)
    sizes: Any = logits.shape[:-1] if shape is None else shape
    require_broadcast(logits.shape[:-1], sizes)
    largest = reductions.max(logits, axis=-1, keepdims=True)
    refuse_where(~isfinite(largest), "value", ("the largest logit must be finite, not ", None), largest)
    # The middles of 2**23 steps, so that the Gumbel noise is finite.
    even = cast(top_bits(words(key, (*sizes, logits.shape[-1])), 24) | 1, float32) * 2.0**-24
    return reductions.argmax((logits - largest) - log(-log(even)), axis=-1)


@op(
    name="random_permutation",
    dtypes=ALL,
    samples=[Sample(Random((3, 5)), KEY, -1), Sample(Random(()), KEY, 0).raises(ShapeError)],
)
def shuffled(x: ArrayT, key: AnyArray, /, axis: Axis) -> ArrayT:
    """Put an axis in the order that sorts random numbers of 64 bits."""
    pairs = words(key, (x.shape[axis], 2))
    order = ascending_order(pairs[:, 1], 0)
    return gather(x, gather(order, ascending_order(gather(pairs[:, 0], order, 0), 0), 0), axis)


@fronts(shuffled)
@portable
def permutation(key: ArrayT, x: Any, axis: int = 0) -> ArrayT:
    """Return the array `x` shuffled along `axis`, or for a count `x`, the numbers below it in a random order.

    >>> vn.random.permutation(vn.random.key(1), 5).tolist()
    [2, 3, 0, 4, 1]
    """
    require_key(key)
    if scalar_dtype(x) is not None:
        require(scalar_dtype(x) is int64 and x >= 0, lambda: f"cannot shuffle {x} items", ArgumentError)
        x = indices_up_to(x)
    return shuffled(x, key, axis)
