"""Products with a bias, a residual and an activation, for inference on a CPU.

Paddle's elementwise operators run on one thread, and fresh memory costs more than they do. So what
follows a product is done in place, a block of rows at a time while that block is in the cache.
No size may be 0 here.
"""

import math
from collections.abc import Callable
from typing import Any

from paddle import _C_ops as native

from vinea._backends.paddle.tensors import Tensor, blocks

#: How many elements stay in the cache.
BLOCK = 1 << 18
# A product of fewer rows spends too much of its time on packing the matrix.
_LEAST_ROWS = 384
_ROOT_HALF = math.sqrt(0.5)


def _gelu_of_scaled(scaled: Tensor) -> Tensor:
    """Write `gelu(x)` over `x * _ROOT_HALF`."""
    return native.multiply_(scaled, native.scale_(native.erf(scaled), _ROOT_HALF, _ROOT_HALF, True))


#: Activations that overwrite a row-major float32 tensor. Unlike Paddle's `relu`, its `clip` keeps NaN.
_IN_PLACE: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": lambda x: native.clip_(x, 0.0, math.inf),
    "relu6": lambda x: native.clip_(x, 0.0, 6.0),
    "gelu": lambda x: _gelu_of_scaled(native.scale_(x, _ROOT_HALF, 0.0, True)),
}


def rows_in_block(width: int) -> int:
    """Return how many rows to multiply at a time, where the wider side of the product has `width` columns."""
    return max(_LEAST_ROWS, BLOCK // width)


def affine(rows: Tensor, matrix: Tensor, bias: Any) -> Tensor:
    """Return `rows @ matrix + bias` in new memory. `addmm` spreads a bias faster than `add` does."""
    if bias is None:
        return native.matmul(rows, matrix, False, False)
    return native.addmm(bias, rows, matrix, 1.0, 1.0)


def layer(rows: Tensor, matrix: Tensor, bias: Any, residual: Any, activation: str) -> Tensor:
    """Return `activation(rows @ matrix + bias + residual)` in new memory."""
    if activation != "gelu" or bias is None or residual is not None:
        return finish(affine(rows, matrix, bias), residual, activation)
    # The product scales for nothing.
    scaled = native.addmm(bias, rows, matrix, _ROOT_HALF, _ROOT_HALF)
    for part in blocks(scaled, max(1, BLOCK // 2 // scaled.shape[1])):
        _gelu_of_scaled(part)
    return scaled


def affine_onto(residual: Tensor, rows: Tensor, matrix: Tensor, bias: Any, activation: str) -> None:
    """Write `activation(rows @ matrix + bias + residual)` over a row-major residual."""
    step = rows_in_block(matrix.shape[1])
    for target, part in zip(blocks(residual, step), blocks(rows, step), strict=True):
        finish(target, affine(part, matrix, bias), activation)


def finish(product: Tensor, residual: Any, activation: str) -> Tensor:
    """Add a residual of as many elements to a row-major matrix, and apply the activation, both in place."""
    if residual is not None:
        residual = native.reshape(residual, product.shape)
    if activation == "none":
        return product if residual is None else native.add_(product, residual)
    step = max(1, BLOCK // product.shape[1])
    parts = blocks(product, step)
    for part, other in zip(
        parts, [None] * len(parts) if residual is None else blocks(residual, step), strict=True
    ):
        _IN_PLACE[activation](part if other is None else native.add_(part, other))
    return product
