"""Matrix products."""

from typing import Any

from vinea._core import dtypes
from vinea._importers.torch.rows.elementwise import add, multiply
from vinea._importers.torch.rows.promotion import converted, is_number, promoted
from vinea._importers.torch.rows.table import row, rows
from vinea._ops import reductions
from vinea._ops.contractions import tensordot
from vinea._ops.einsum import contract
from vinea._ops.nn import dense
from vinea._ops.products import matmul
from vinea._ops.shaping import along, expand_dims

rows(
    {
        "matmul mm.default bmm.default mv dot": matmul,
        "mm.dtype bmm.dtype": lambda x, y, dtype: matmul(*promoted(x, y, dtype=dtype)),
        "_int_mm": lambda x, y: matmul(*promoted(x, y, dtype=dtypes.int32)),
        "linear": dense.linear,
        "bilinear": dense.bilinear,
        "outer": lambda x, y: multiply(along(x, 0, 2), y),
    }
)


@row("einsum")
def einsum(equation: str, tensors: Any, path: Any = None) -> Any:
    tensors = promoted(*tensors)
    left, arrow, right = equation.partition("->")
    if not arrow or "..." not in left or "..." in right:
        return contract(tensors, equation)
    # PyTorch sums over an ellipsis that the result lacks.
    kept = contract(tensors, f"{left}->...{right}")
    return converted(
        reductions.sum(kept, axis=tuple(range(kept.ndim - len(right.replace(" ", ""))))), kept.dtype
    )


@row("addmm.default baddbmm.default addmv")
def add_product(bias: Any, x: Any, y: Any, beta: Any, alpha: Any) -> Any:
    return _added(bias, matmul(x, y), beta, alpha)


@row("addbmm")
def add_products(bias: Any, x: Any, y: Any, beta: Any, alpha: Any) -> Any:
    return _added(bias, tensordot(x, y, axes=((0, 2), (0, 1))), beta, alpha)


def _added(bias: Any, product: Any, beta: Any, alpha: Any) -> Any:
    product = product if is_number(alpha, 1) else product * converted(alpha, product.dtype)
    # With a beta of zero the bias is not read, so a NaN in it does not spread.
    return product if is_number(beta, 0) else add(product, bias, beta)


@row("_trilinear")
def trilinear(x: Any, y: Any, z: Any, *axes: Any) -> Any:
    x, y, z = [expand_dims(item, new) for item, new in zip((x, y, z), axes, strict=False)]
    return reductions.sum(x * y * z, axis=axes[3], dtype=x.dtype)
