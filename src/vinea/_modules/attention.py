"""`vn.nn.MultiheadAttention`."""

import math
from typing import Any

from vinea._core.dtypes import BOOL, REAL_FLOATING, DType, bool_
from vinea._modules.basic import Linear
from vinea._modules.initializers import Factory, counted
from vinea._modules.members import require_array
from vinea._modules.module import Module
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.creation import full, indices_up_to, zeros
from vinea._ops.nn.attention import attention_weights
from vinea._ops.nn.dense import linear
from vinea._ops.nn.dropout import as_probability, dropout, scaled_dot_product_attention
from vinea._ops.nn.padding import pad
from vinea._ops.reductions import mean
from vinea._ops.rules import require_rank, require_shape
from vinea._ops.shaping import along, stretched, swapaxes, with_shape
from vinea._ops.slicing import concat, narrow
from vinea._shapes import Size, require
from vinea.errors import ArgumentError, DTypeError


class MultiheadAttention(Module):
    """Attention with its projections, on `(length, batch, features)`, or with `batch_first` the first two swapped.

    The batch axis is optional. Dropout takes `dropout_key`, or else the next key of the model's call.

    >>> x = vn.ones((5, 2, 8))
    >>> output, weights = vn.nn.MultiheadAttention(8, 4)(x, x, x)
    >>> output.shape, weights.shape
    ((5, 2, 8), (2, 5, 5))
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: str | None = None,
        dtype: Any = None,
        *,
        key: Any = None,
    ) -> None:
        size = self.embed_dim = counted("embed_dim", embed_dim, 1)
        self.num_heads = counted("num_heads", num_heads, 1)
        if size % num_heads:
            raise ArgumentError(f"embed_dim {size} does not divide into {num_heads} heads")
        self.head_dim = size // num_heads
        self.kdim = size if kdim is None else counted("kdim", kdim, 1)
        self.vdim = size if vdim is None else counted("vdim", vdim, 1)
        self.dropout, self.add_zero_attn, self.batch_first = (
            as_probability(dropout),
            add_zero_attn,
            batch_first,
        )
        make = Factory(device, dtype, key, 6)
        # Glorot's bound is that of a fan of a sixth of the rows and columns together.
        is_packed = self.kdim == self.vdim == size
        self.in_proj_weight = make.uniform((3 * size, size), 4 * size / 6) if is_packed else None
        self.q_proj_weight, self.k_proj_weight, self.v_proj_weight = (
            None if is_packed else make.uniform((size, columns), (size + columns) / 6)
            for columns in (size, self.kdim, self.vdim)
        )
        self.in_proj_bias = make.full((3 * size,), 0) if bias else None
        self.bias_k, self.bias_v = (
            make.normal((1, 1, size), size**-0.5) if add_bias_kv else None for _ in "kv"
        )
        self.out_proj = Linear(size, size, False, device, dtype, key=make.next_key())
        self.out_proj.bias = make.full((size,), 0) if bias else None

    def forward(
        self,
        query: Any,
        key: Any,
        value: Any,
        key_padding_mask: Any = None,
        need_weights: bool = True,
        attn_mask: Any = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
        *,
        dropout_key: Any = None,
    ) -> tuple[Any, Any]:
        """Return the output, and the weights or None. It is quicker without `need_weights`.

        A bool mask is true where a key is hidden, and a float mask is added to the scores. `key_padding_mask`
        is `(batch, keys)`, and `attn_mask` is `(queries, keys)` or `(batch * heads, queries, keys)`.
        `is_causal` makes the causal mask if there is no `attn_mask`. A query that sees no key gets zero weights.
        """
        masks = {"key_padding_mask": key_padding_mask, "attn_mask": attn_mask}
        for name, x in {"query": query, "key": key, "value": value, **masks}.items():
            if x is not None or name not in masks:
                require_array(name, x)
        require_rank("query", query, 2, 3)
        for name, x in (("key", key), ("value", value)):
            require_rank(name, x, query.ndim, query.ndim)
        queries, keys, values = (self._projected(x, part) for part, x in enumerate((query, key, value)))
        batch, length, count = queries.shape[0], queries.shape[1], keys.shape[1]
        require(
            (keys.shape[0] == batch) & (values.shape[0] == batch),
            lambda: f"query, key and value have batches of {batch}, {keys.shape[0]} and {values.shape[0]}",
        )
        if is_causal and attn_mask is None:
            attn_mask = along(indices_up_to(length), 0, 2) < indices_up_to(count)
        if key_padding_mask is not None:
            require_shape("key_padding_mask", key_padding_mask, (batch, count)[3 - query.ndim :])
        mask = self._mask(attn_mask, key_padding_mask, (batch, length, count), queries.dtype)
        keys, values = self._extended(keys, self.bias_k), self._extended(values, self.bias_v)
        heads = [self._in_heads(x) for x in (queries, keys, values)]
        attended, weights = self._attend(heads, mask, need_weights, dropout_key)
        output = self.out_proj(with_shape(swapaxes(attended, 1, 2), (batch, length, self.embed_dim)))
        if need_weights and average_attn_weights:
            weights = mean(weights, axis=1)
        if query.ndim == 2:
            return output[0], weights[0] if need_weights else None
        return output if self.batch_first else swapaxes(output, 0, 1), weights

    def _projected(self, x: Any, part: int) -> Any:
        """Return the queries, keys or values as `(batch, length, embed_dim)`."""
        x = x[None] if x.ndim == 2 else x if self.batch_first else swapaxes(x, 0, 1)
        rows = (0, part * self.embed_dim, (part + 1) * self.embed_dim)
        apart = (self.q_proj_weight, self.k_proj_weight, self.v_proj_weight)
        weight = apart[part] if self.in_proj_weight is None else narrow(self.in_proj_weight, *rows)
        return linear(x, weight, None if self.in_proj_bias is None else narrow(self.in_proj_bias, *rows))

    def _mask(self, attn_mask: Any, padding: Any, sizes: tuple[Size, Size, Size], dtype: DType) -> Any:
        """Return what the masks add to scores of shape `(batch, heads, queries, keys)`, or None."""
        batch, length, count = sizes
        parts = []
        if attn_mask is not None:
            each = attn_mask.ndim == 3
            require_shape("attn_mask", attn_mask, (batch * self.num_heads, length, count)[not each :])
            shape = (batch, self.num_heads, length, count) if each else (length, count)
            parts.append(with_shape(_added("attn_mask", attn_mask, dtype), shape))
        if padding is not None:
            parts.append(with_shape(_added("key_padding_mask", padding, dtype), (batch, 1, 1, count)))
        if not parts:
            return None
        mask, extra = sum(parts[1:], parts[0]), (self.bias_k is not None) + self.add_zero_attn
        return pad(mask, (0, extra)) if extra else mask

    def _extended(self, x: Any, bias: Any) -> Any:
        row = (x.shape[0], 1, self.embed_dim)
        rows = [] if bias is None else [stretched(bias, row)]
        rows += [zeros(row, dtype=x.dtype)] if self.add_zero_attn else []
        return concat([x, *rows], axis=1) if rows else x

    def _in_heads(self, x: Any) -> Any:
        return swapaxes(with_shape(x, (*x.shape[:2], self.num_heads, self.head_dim)), 1, 2)

    def _attend(self, heads: list[Any], mask: Any, need_weights: bool, key: Any) -> tuple[Any, Any]:
        queries, keys, values = heads
        p = self.dropout if self.training else 0.0
        if p and key is None:
            key = self._dropout_key()
        if not need_weights:
            return scaled_dot_product_attention(queries, keys, values, mask, p, dropout_key=key), None
        weights = dropout(attention_weights(queries, keys, values, mask, False, None, False)[0], p, key=key)
        return cast(weights @ values, values.dtype), cast(weights, values.dtype)

    def _dropout_key(self) -> Any:
        try:
            return self.next_key()
        except ArgumentError as error:
            raise ArgumentError(f"{error}. Called alone, it takes that key as dropout_key=") from None


def _added(name: str, mask: Any, dtype: DType) -> Any:
    if mask.dtype not in BOOL | REAL_FLOATING:
        raise DTypeError(f"{name} must be bool or a real float, not {mask.dtype}")
    return where(mask, full((), -math.inf, dtype=dtype), 0) if mask.dtype is bool_ else cast(mask, dtype)
