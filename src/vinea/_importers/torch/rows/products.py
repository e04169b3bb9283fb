"""Matrix products."""

from typing import Any

from vinea._importers.torch.rows.elementwise import add, multiply
from vinea._importers.torch.rows.promotion import converted, is_number
from vinea._importers.torch.rows.table import row, rows
from vinea._ops.nn import dense
from vinea._ops.products import matmul
from vinea._ops.shaping import along

rows(
    {
        "matmul mm.default bmm.default mv dot": matmul,
        "linear": dense.linear,
        "bilinear": dense.bilinear,
        "outer": lambda x, y: multiply(along(x, 0, 2), y),
    }
)


@row("addmm.default baddbmm.default addmv")
def add_product(bias: Any, x: Any, y: Any, beta: Any, alpha: Any) -> Any:
    product = matmul(x, y)
    product = product if is_number(alpha, 1) else product * converted(alpha, product.dtype)
    # With a beta of zero the bias is not read, so a NaN in it does not spread.
    return product if is_number(beta, 0) else add(product, bias, beta)
