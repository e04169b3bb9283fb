"""Dropout: of elements, of channels, and of attention's weights."""

from typing import Any

from vinea._core.declare import fronts, op
from vinea._core.dtypes import REAL_FLOATING, float32, int64
from vinea._core.mapping import map_call
from vinea._core.parameters import AnyArray, ArrayT, Length, Scalar, as_plain
from vinea._core.samples import Given, Random, Sample
from vinea._core.scalars import scalar_dtype
from vinea._core.tree import Tree
from vinea._ops.casting import astype
from vinea._ops.comparison import where
from vinea._ops.conversion import asarray
from vinea._ops.dtype_queries import result_type
from vinea._ops.nn import attention
from vinea._ops.portable import portable
from vinea._ops.random.keys import KEY, words
from vinea._ops.rules import require_rank
from vinea._ops.shaping import with_shape
from vinea.errors import ArgumentError, ShapeError


@op(
    name="dropout",
    dtypes=REAL_FLOATING,
    samples=[
        Sample(Random((3, 5)), KEY, 0.3, 0),
        Sample(Random((3, 5, 2)), KEY, 0.5, 1),
        Sample(Given([1, float("inf")]), KEY, 1.0, 0),
        Sample(Random((3,)), KEY, 1.5, 0).raises(ArgumentError),
    ],
)
def dropped(x: ArrayT, key: AnyArray, /, p: Scalar, shared: Length) -> ArrayT:
    """Zero values with probability `p`, and divide the rest by `1 - p`. The last `shared` axes go together."""
    p = as_probability(p)
    if not 0 <= shared <= x.ndim:
        raise ShapeError(f"{shared} axes cannot share a mask in an array of rank {x.ndim}")
    own = x.shape[: x.ndim - shared]
    # Comparing the words themselves spares turning them into floats.
    kept = words(key, own) > min(round(p * 2**32) - 2**31, 2**31 - 1)
    return where(with_shape(kept, (*own, *[1] * shared)), x, 0) * (1 / (1 - p) if p < 1 else 1)


@fronts(dropped)
def dropout(input: ArrayT, p: float = 0.5, training: bool = True, *, key: ArrayT = None) -> ArrayT:
    """Zero each value with probability `p`, and divide the rest by `1 - p`. The same key drops the same ones.

    With `training=False` or `p=0` it returns `input`, and needs no key.

    >>> vn.nn.dropout(vn.ones(6), key=vn.random.key(0)).tolist()
    [2.0, 0.0, 2.0, 0.0, 0.0, 0.0]
    """
    return dropped(input, key, p, 0) if _is_active(p, training, key) else input


@fronts(dropped)
def dropout1d(input: ArrayT, p: float = 0.5, training: bool = True, *, key: ArrayT = None) -> ArrayT:
    """`dropout` of whole channels of `(batch, channels, length)`. The batch axis is optional."""
    return _channels_dropped(input, p, training, key, 1)


@fronts(dropped)
def dropout2d(input: ArrayT, p: float = 0.5, training: bool = True, *, key: ArrayT = None) -> ArrayT:
    """`dropout` of whole channels of `(batch, channels, height, width)`."""
    # PyTorch reads three axes as a batch of sequences, and says that this will change.
    return _channels_dropped(input, p, training, key, 2, True)


@fronts(dropped)
def dropout3d(input: ArrayT, p: float = 0.5, training: bool = True, *, key: ArrayT = None) -> ArrayT:
    """`dropout` of whole channels of `(batch, channels, depth, height, width)`. The batch axis is optional."""
    return _channels_dropped(input, p, training, key, 3)


# In front of the op, so that its kernels and its gradient rule never meet a random key.
@fronts(attention.scaled_dot_product_attention)
def scaled_dot_product_attention(
    query: ArrayT,
    key: ArrayT,
    value: ArrayT,
    attn_mask: ArrayT = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    *,
    dropout_key: ArrayT = None,
    out: Any = None,
) -> ArrayT:
    """Return `softmax(scale * query @ key.mT + attn_mask) @ value`, on axes `(..., heads, length, features)`.

    A bool mask is true where a query may attend. With `is_causal`, query `i` may attend to keys 0 to `i`
    only, besides the mask. A query with nothing to attend to gives zeros. `scale` is by default
    `1 / sqrt(features)`. With `enable_gqa`, each head of `key` and `value` serves a run of query heads.
    Dropout of the softmax's results takes its random key as `dropout_key`.

    >>> x = vn.asarray([[1.0], [3.0]])
    >>> vn.nn.scaled_dot_product_attention(x, 0 * x, x, is_causal=True).tolist()
    [[1.0], [2.0]]
    """
    options = (attn_mask, dropout_p, is_causal, scale, enable_gqa)
    if dropout_p == 0 or not _is_active(dropout_p, True, dropout_key, "dropout_key"):
        return attention.scaled_dot_product_attention(query, key, value, *options, out=out)  # type: ignore[call-arg]
    return _attention_with_dropout(query, key, value, dropout_key, *options, out=out)


@portable
def _attention_with_dropout(
    query: ArrayT,
    key: ArrayT,
    value: ArrayT,
    dropout_key: ArrayT,
    attn_mask: ArrayT,
    p: float,
    *options: Any,
    out: Any,
) -> ArrayT:
    weights, value = attention.attention_weights(query, key, value, attn_mask, *options)
    attended = dropped(weights, dropout_key, p, 0) @ value
    return astype(attended, result_type(query, key, value), copy=False, out=out)


def as_probability(p: Any) -> float:
    p = as_plain(p)
    if scalar_dtype(p) not in (int64, float32) or not 0 <= p <= 1:
        raise ArgumentError(f"the probability of dropout must be a number from 0 to 1, not {p!r}")
    return float(p)


def _is_active(p: Any, training: bool, key: ArrayT, name: str = "key") -> bool:
    if as_probability(p) == 0 or not training:
        return False
    if key is None:
        raise ArgumentError(f"dropout draws random numbers; pass {name}=, a new vn.random key for each step")
    return True


def _channels_dropped(
    x: ArrayT, p: float, training: bool, key: ArrayT, spatial: int, needs_batch: bool = False
) -> ArrayT:
    if isinstance(x, Tree):
        return map_call(_channels_dropped, (x, p, training, key, spatial, needs_batch))
    require_rank("input", asarray(x), spatial + 1 + needs_batch, spatial + 2)
    return dropped(x, key, p, spatial) if _is_active(p, training, key) else x
