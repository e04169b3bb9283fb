"""Activations, norms, embeddings and attention. Vinea's own take PyTorch's arguments."""

from typing import Any

from vinea._core import dtypes
from vinea._core.dtypes import DType, as_dtype
from vinea._importers.torch.rows.promotion import converted, is_number
from vinea._importers.torch.rows.table import Context, row, rows
from vinea._importers.torch.rows.views import with_an_axis
from vinea._ops.arithmetic import clip
from vinea._ops.at import at
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.creation import full
from vinea._ops.gradients import refuse_gradient
from vinea._ops.nn import activations, attention, embeddings, normalization, rectifiers, similarity, softmax
from vinea._ops.shaping import flat, with_shape
from vinea._ops.transcendental import expm1
from vinea._shapes import same_size
from vinea.errors import UnsupportedError

rows(
    {name: getattr(activations, name) for name in ["celu", "gelu", "glu", "mish", "selu", "silu", "softplus"]}
)
rows(
    {
        name: getattr(rectifiers, name)
        for name in [
            "hardshrink",
            "hardsigmoid",
            "hardswish",
            "leaky_relu",
            "prelu",
            "relu",
            "relu6",
            "softshrink",
        ]
    }
)
rows(
    {
        # Random slopes have been refused by now.
        "rrelu": lambda x, low, high, *_: rectifiers.leaky_relu(x, (low + high) / 2),
        "log_sigmoid": activations.logsigmoid,
        "threshold": lambda x, limit, value: where(x <= limit, converted(value, x.dtype), x),
        "hardtanh": lambda x, low, high: (
            rectifiers.hardtanh(x, low, high)
            if x.dtype in dtypes.FLOATING
            else clip(x, converted(low, x.dtype), converted(high, x.dtype))
        ),
        "cosine_similarity": similarity.cosine_similarity,
        "rms_norm": lambda x, *options: cast(normalization.rms_norm(x, *options), x.dtype),
        "layer_norm": lambda x, *options: cast(normalization.layer_norm(x, *options[:4]), x.dtype),
        "group_norm": lambda x, *options: cast(normalization.group_norm(x, *options[:4]), x.dtype),
    }
)


@row("elu")
def elu(x: Any, alpha: Any, scale: Any, input_scale: Any) -> Any:
    if is_number(scale, 1) and is_number(input_scale, 1):
        return activations.elu(x, alpha)
    return scale * where(x > 0, x, alpha * expm1(clip(x, max=0) * input_scale))


def _normalizing(function: Any) -> Any:
    def normalized(x: Any, dim: int, dtype: DType | bool | None) -> Any:
        # The private forms say only whether half precision becomes float32.
        x = converted(x, dtypes.float32 if dtype is True else dtype or x.dtype)
        return with_shape(function(with_an_axis(x), dim), x.shape)

    return normalized


rows({"softmax.int _softmax": _normalizing(softmax.softmax)})
rows({"log_softmax.int _log_softmax": _normalizing(softmax.log_softmax)})


@row("dropout feature_dropout alpha_dropout feature_alpha_dropout")
def dropout(x: Any, probability: float, training: bool) -> Any:
    if training and probability:
        raise UnsupportedError("dropout is active; call model.eval() before you export")
    return x


@row("batch_norm")
def batch_norm(
    x: Any, weight: Any, bias: Any, mean: Any, var: Any, training: bool, momentum: float, eps: float, *_: Any
) -> Any:
    return cast(normalization.batch_norm(x, mean, var, weight, bias, training, momentum, eps), x.dtype)


@row("_native_batch_norm_legit_no_training", context=True)
def frozen_batch_norm(
    context: Context, x: Any, weight: Any, bias: Any, mean: Any, var: Any, momentum: float, eps: float
) -> Any:
    # The statistics that PyTorch saves for a backward pass are empty on the CPU.
    saved = [
        None if item.numel() else full((0,), 0, dtype=as_dtype(item.dtype))
        for item in context.node.meta["val"][1:]
    ]
    return batch_norm(x, weight, bias, mean, var, False, momentum, eps), *saved


@row("instance_norm")
def instance_norm(
    x: Any,
    weight: Any,
    bias: Any,
    mean: Any,
    var: Any,
    own_statistics: bool,
    momentum: float,
    eps: float,
    *_: Any,
) -> Any:
    return cast(
        normalization.instance_norm(x, mean, var, weight, bias, own_statistics, momentum, eps), x.dtype
    )


@row("scaled_dot_product_attention")
def attend(
    query: Any,
    key: Any,
    value: Any,
    mask: Any,
    dropout_p: float,
    is_causal: bool,
    scale: Any,
    enable_gqa: bool,
) -> Any:
    # Models switch the causal mask off for a single token. This way both captures read the same.
    is_causal = is_causal and not same_size(key.shape[-2], 1)
    return attention.scaled_dot_product_attention(
        query, key, value, mask, dropout_p, is_causal, scale, enable_gqa
    )


def _unless_by_frequency(found: Any, weight: Any, by_frequency: bool) -> Any:
    reason = "the embedding has scale_grad_by_freq, which a program does not carry; switch it off"
    return refuse_gradient(found, [weight], reason) if by_frequency else found


@row("embedding")
def embedding(weight: Any, ids: Any, padding: int, by_frequency: bool, _sparse: bool) -> Any:
    found = embeddings.embedding(ids, weight, None if padding < 0 else padding)
    return _unless_by_frequency(found, weight, by_frequency)


@row("_embedding_bag _embedding_bag_forward_only")
def embedding_bag(
    weight: Any,
    ids: Any,
    offsets: Any,
    by_frequency: bool,
    mode: int,
    _sparse: bool,
    scales: Any,
    has_last_offset: bool,
    padding: int,
) -> Any:
    bags = embeddings.embedding_bag(
        ids,
        weight,
        offsets if ids.ndim == 1 else None,
        mode=("sum", "mean", "max")[mode],
        per_sample_weights=scales,
        include_last_offset=has_last_offset and ids.ndim == 1,
        padding_idx=None if padding < 0 else padding,
    )
    return _unless_by_frequency(bags, weight, by_frequency), None, None, None


@row("embedding_renorm")
def shorten_rows(weight: Any, ids: Any, most: float, order: float) -> Any:
    ids = flat(where(ids < 0, ids + weight.shape[0], ids))
    return at(weight)[ids].set(embeddings.embedding(ids, weight, None, most, order))
