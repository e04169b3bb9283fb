"""Dense layers, activations, norms, embeddings and losses."""

from typing import Any

from vinea._autodiff.rules.linalg import as_rows
from vinea._autodiff.rules.scattering import added_at
from vinea._autodiff.table import conjugate, rule, rules
from vinea._core.dtypes import REAL_FLOATING, int64
from vinea._core.spec import product
from vinea._ops.arithmetic import maximum
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.nn import activations, dense, embeddings, losses, normalization, rectifiers, softmax
from vinea._ops.nn.backward import activation_gradient, softmax_gradient, standardize_gradient
from vinea._ops.shaping import flat, with_shape
from vinea._ops.transcendental import log, log1p

# PyTorch's floor under `x * (1 - x)`, which keeps the slope of a certain and wrong prediction finite.
_LEAST_VARIANCE = 1e-12

rules(
    {
        rectifiers.relu: lambda g, y, x: activation_gradient(g, y, "relu"),
        activations.sigmoid: lambda g, y, x: activation_gradient(g, y, "sigmoid"),
        activations.silu: lambda g, y, x: activation_gradient(g, x, "silu"),
        activations.gelu: lambda g, y, x, form: activation_gradient(g, x, f"gelu_{form}"),
    }
)


@rule(dense.linear, when=lambda x, weight, bias: weight.ndim == 2)
def _linear(g: Any, y: Any, x: Any, weight: Any, bias: Any) -> Any:
    rows = as_rows(g)
    return (
        lambda: with_shape(rows @ conjugate(weight), x.shape),
        lambda: rows.mT @ conjugate(as_rows(x)),
        g,
    )


@rule(softmax.softmax, when=lambda x, axis, dtype: x.ndim > 0 and axis is not None)
def _softmax(g: Any, y: Any, x: Any, axis: int, dtype: Any) -> Any:
    return softmax_gradient(g, y, axis, False)


@rule(softmax.log_softmax, when=lambda x, axis, dtype: x.ndim > 0 and axis is not None)
def _log_softmax(g: Any, y: Any, x: Any, axis: int, dtype: Any) -> Any:
    return softmax_gradient(g, y, axis, True)


@rule(normalization.standardize)
def _standardize(g: Any, y: Any, x: Any, weight: Any, bias: Any, axes: Any, eps: float) -> Any:
    _, center, scale = y
    count = product([x.shape[axis] for axis in axes])
    of_x, of_weight, of_bias = 0, None, None
    if g[0] is not None:
        of_x, of_weight, of_bias = standardize_gradient(g[0], x, weight, bias, center, scale, axes)
    # The statistics get gradients only from a second derivative.
    if g[1] is not None:
        of_x = of_x + g[1] / count
    if g[2] is not None:
        of_x = of_x - g[2] * scale * scale * scale / count * (x - center)
    return of_x, of_weight, of_bias


@rule(embeddings.embedding, when=lambda ids, weight, *_: weight.dtype in REAL_FLOATING)
def _embedding(g: Any, y: Any, ids: Any, weight: Any, padding_idx: Any, *_options: Any) -> Any:
    ids, rows, count = flat(cast(ids, int64)), as_rows(g), weight.shape[0]
    if padding_idx is not None:
        rows = where(embeddings.is_padding(ids, padding_idx, count), 0, rows)
    return None, added_at(rows, ids, count)


@rule(losses.binary_cross_entropy)
def _binary_cross_entropy(g: Any, y: Any, x: Any, target: Any, weight: Any, reduction: str) -> Any:
    g = g / x.size if reduction == "mean" else g
    weighted = g if weight is None else g * weight
    return (
        lambda: weighted * (x - target) / maximum(x * (1 - x), _LEAST_VARIANCE),
        lambda: weighted * (log1p(-x) - log(x)),
        lambda: g * losses.binary_cross_entropy(x, target, reduction="none"),
    )
