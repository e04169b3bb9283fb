"""Attention."""

import math
from typing import Annotated, Any, TypeAlias

from vinea._core.declare import op
from vinea._core.dtypes import BOOL, REAL_FLOATING, bool_, float32, float64, int32
from vinea._core.parameters import ArrayT, Operand, Scalar
from vinea._core.samples import Given, Random, Sample
from vinea._core.spec import Spec
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.creation import full, indices_up_to
from vinea._ops.gradients import stop_gradient
from vinea._ops.nn.softmax import peak
from vinea._ops.reductions import sum
from vinea._ops.rules import replaced, require_broadcast, require_rank
from vinea._ops.shaping import along, stretched, with_shape
from vinea._ops.transcendental import exp, sqrt
from vinea._shapes import Size, proved, require, same_size, sym_max
from vinea.errors import DTypeError, ShapeError, UnsupportedError

AttentionMask: TypeAlias = Annotated[Any, Operand(BOOL | REAL_FLOATING)]


def _sample(query: tuple[int, ...], key: tuple[int, ...], *args: Any, **options: Any) -> Sample:
    return Sample(Random(query, -1, 1), Random(key, -1, 1), Random(key), *args, **options)


_QUERY, _KEY = (2, 4, 3, 8), (2, 4, 5, 8)


@op(
    dtypes=REAL_FLOATING,
    samples=[
        _sample(_QUERY, _KEY),
        _sample(_QUERY, _KEY, Random((2, 1, 1, 5), dtype=bool_)),
        _sample(_QUERY, _KEY, Given([[True], [False], [True]], bool_)),
        _sample(_QUERY, _KEY, Given([[0.5] * 5, [-math.inf] * 5, [0, 1, -math.inf, 2, 3]])),
        _sample(_QUERY, _KEY, Random((3, 5), dtype=float32), scale=0.7),
        _sample(_QUERY, _KEY, is_causal=True),
        _sample(_KEY, _QUERY, is_causal=True),
        _sample(_QUERY, (2, 2, 5, 8), Random((4, 3, 5)), enable_gqa=True),
        _sample(_QUERY, (1, 5, 8)),
        _sample(_QUERY, (2, 4, 0, 8)),
        _sample((2, 4, 0, 8), _KEY),
        Sample(Random((3, 4)), Random((5, 4)), Random((5, 2)), scale=0.1),
        _sample(_QUERY, (2, 2, 5, 8)).raises(ShapeError),
        _sample(_QUERY, (2, 3, 5, 8), enable_gqa=True).raises(ShapeError),
        _sample(_QUERY, (2, 4, 5, 7)).raises(ShapeError),
        _sample(_QUERY, _KEY, Random((5, 3), dtype=bool_)).raises(ShapeError),
        _sample(_QUERY, _KEY, Random((3, 5), dtype=int32)).raises(DTypeError),
        _sample(_QUERY, _KEY, dropout_p=0.1).raises(UnsupportedError),
    ],
)
def scaled_dot_product_attention(
    query: ArrayT,
    key: ArrayT,
    value: ArrayT,
    attn_mask: AttentionMask | None = None,
    dropout_p: Scalar = 0.0,
    is_causal: bool = False,
    scale: Scalar = None,
    enable_gqa: bool = False,
) -> ArrayT:
    """Attention without dropout. The public function of this name stands in front of it."""
    if dropout_p != 0:
        raise UnsupportedError(
            f"dropout_p is {dropout_p}, but this attention has no random key to drop with; "
            "pass 0, or put the model in evaluation mode"
        )
    weights, totals, value = _weigh(query, key, value, attn_mask, is_causal, scale, enable_gqa)
    return (weights @ value) / totals


def attention_weights(
    query: ArrayT,
    key: ArrayT,
    value: ArrayT,
    attn_mask: ArrayT,
    is_causal: bool,
    scale: Any,
    enable_gqa: bool,
) -> tuple[ArrayT, ArrayT]:
    """Return the share that each query gives each key, in float32 or wider, and the values that they weigh."""
    dtypes = [x.dtype for x in (query, key, value)]
    if not all([dtype in REAL_FLOATING for dtype in dtypes]):
        raise DTypeError(f"queries, keys and values must be real floats, not {', '.join(map(str, dtypes))}")
    if attn_mask is not None and attn_mask.dtype not in BOOL | REAL_FLOATING:
        raise DTypeError(f"attn_mask must be bool or a real float, not {attn_mask.dtype}")
    query, key = (cast(x, float64 if float64 in dtypes else float32) for x in (query, key))
    weights, totals, value = _weigh(query, key, value, attn_mask, is_causal, scale, enable_gqa)
    return weights / totals, value


def _weigh(
    query: ArrayT,
    key: ArrayT,
    value: ArrayT,
    attn_mask: ArrayT,
    is_causal: bool,
    scale: Any,
    enable_gqa: bool,
) -> tuple[ArrayT, ArrayT, ArrayT]:
    """Return the weights, what to divide each query's by, and the values with a head for each of the query's."""
    for name, operand in (("query", query), ("key", key), ("value", value)):
        require_rank(name, operand, 3 if enable_gqa else 2)
    features, length = key.shape[-1], key.shape[-2]
    require(query.shape[-1] == features, lambda: f"queries have {query.shape[-1]} features, keys {features}")
    require(value.shape[-2] == length, lambda: f"there are {length} keys, but {value.shape[-2]} values")
    if enable_gqa:
        key, value = _shared(key, query.shape[-3]), _shared(value, query.shape[-3])
    if scale is None:
        scale = 1 / sqrt(full((), sym_max(features, 1), dtype=query.dtype))
    scores = (query * scale) @ key.mT
    if attn_mask is not None:
        require_broadcast(attn_mask.shape, scores.shape)
        scores = scores + _as_bias(attn_mask, scores)
    if is_causal:
        visible = along(indices_up_to(query.shape[-2]), 0, 2) >= indices_up_to(length)
        scores = where(visible, scores, -math.inf)
    largest = peak(stop_gradient(scores), scores.ndim - 1)
    hidden = largest == -math.inf
    weights = exp(scores - where(hidden, 0, largest))
    return weights, where(hidden, 1, sum(weights, axis=-1, keepdims=True)), value


def has_plain_heads(
    query: Spec, key: Spec, value: Spec, _mask: Any, dropout_p: float, *_options: Any
) -> bool:
    """Whether a call has four axes, none empty, and shares no batch or head between queries. For kernels."""
    operands = (query, key, value)
    return (
        dropout_p == 0
        and all([x.ndim == 4 for x in operands])
        and all([proved(size > 0) for x in operands for size in x.shape])
        and all([same_size(x.shape[axis], query.shape[axis]) for x in (key, value) for axis in (0, 1)])
    )


def has_grouped_heads(query: Spec, key: Spec, value: Spec, *options: Any) -> bool:
    """As `has_plain_heads`, but neighbouring heads of queries may share one of keys and values. For kernels."""
    if not options[-1] or not all([x.ndim == 4 for x in (query, key)]):
        return has_plain_heads(query, key, value, *options)
    group = Spec((query.shape[0], key.shape[1], *query.shape[2:]), query.dtype)
    return (
        has_plain_heads(group, key, value, *options)
        and proved(query.shape[1] > 0)
        and proved(query.shape[1] % key.shape[1] == 0)
    )


def _as_bias(mask: ArrayT, scores: ArrayT) -> ArrayT:
    if mask.dtype is bool_:
        return where(mask, full((), 0, dtype=scores.dtype), -math.inf)
    return cast(mask, scores.dtype)


def _shared(x: ArrayT, heads: Size) -> ArrayT:
    """Repeat each head of `x` until there are `heads`."""
    own, axis = x.shape[-3], x.ndim - 3
    if same_size(own, heads) or same_size(own, 1):
        return x
    require(own > 0, lambda: "keys and values need at least one head")
    require(heads % own == 0, lambda: f"{heads} query heads cannot share {own} heads equally")
    spread = stretched(
        with_shape(x, replaced(x.shape, axis, own, 1)), replaced(x.shape, axis, own, heads // own)
    )
    return with_shape(spread, replaced(x.shape, axis, heads))
