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

# In elements: a block for elementwise steps, and one that is large enough for a product to run at full speed.
_BLOCK = 1 << 18
PRODUCT_BLOCK = 1 << 20


def _gelu_in_place(x: Tensor) -> Tensor:
    odd = native.erf_(native.scale(x, math.sqrt(0.5), 0.0, True))
    return native.multiply_(x, native.scale_(odd, 0.5, 0.5, True))


#: Activations that overwrite a row-major float32 tensor. Unlike Paddle's `relu`, its `clip` keeps NaN.
_IN_PLACE: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": lambda x: native.clip_(x, 0.0, math.inf),
    "relu6": lambda x: native.clip_(x, 0.0, 6.0),
    "gelu": _gelu_in_place,
}


def affine(rows: Tensor, matrix: Tensor, bias: Any) -> Tensor:
    """Return `rows @ matrix + bias` in new memory. `addmm` spreads a bias faster than `add` does."""
    if bias is None:
        return native.matmul(rows, matrix, False, False)
    return native.addmm(bias, rows, matrix, 1.0, 1.0)


def affine_onto(residual: Tensor, rows: Tensor, matrix: Tensor, bias: Any, activation: str) -> None:
    """Write `activation(rows @ matrix + bias + residual)` over a row-major residual."""
    step = max(1, PRODUCT_BLOCK // matrix.shape[1])
    for target, part in zip(blocks(residual, step), blocks(rows, step), strict=True):
        finish(target, affine(part, matrix, bias), activation)


def finish(product: Tensor, residual: Any, activation: str) -> Tensor:
    """Add a residual of as many elements to a row-major matrix, and apply the activation, both in place."""
    if residual is not None:
        residual = native.reshape(residual, product.shape)
    if activation == "none":
        return product if residual is None else native.add_(product, residual)
    step = max(1, _BLOCK // product.shape[1])
    parts = blocks(product, step)
    for part, other in zip(
        parts, [None] * len(parts) if residual is None else blocks(residual, step), strict=True
    ):
        _IN_PLACE[activation](part if other is None else native.add_(part, other))
    return product
