"""Products in which each run of rows has a matrix of its own, as in a mixture of experts."""

from typing import Any

from vinea._core import dtypes
from vinea._importers.torch.rows.table import row
from vinea._ops.arithmetic import minimum
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.creation import arange, zeros
from vinea._ops.products import matmul
from vinea._ops.running import cumulative_sum, diff
from vinea._ops.searching import count_nonzero
from vinea._shapes import sym_max, sym_min
from vinea.errors import UnsupportedError


@row("_grouped_mm")
def grouped_product(x: Any, matrices: Any, ends: Any, bias: Any, dtype: Any) -> Any:
    if matrices.ndim != 3 or x.ndim != (3 if ends is None else 2) or bias is not None:
        raise UnsupportedError(
            "a grouped product converts only with a matrix for each group of rows, and no bias"
        )
    product = matmul(x, matrices) if ends is None else product_by_runs(x, matrices, ends)
    return cast(product, dtype or product.dtype)


@row("transformers::grouped_mm_fallback")
def product_by_runs(x: Any, matrices: Any, ends: Any) -> Any:
    """Multiply the rows up to `ends[0]` by `matrices[0]`, and so on. Rows after the last run give zeros.

    Each run is cut into blocks of the runs' mean length. However the rows are shared out, that makes at
    most two blocks for each matrix, so no size depends on the data and at most half the work is padding.
    """
    count, groups = x.shape[0], matrices.shape[0]
    length = sym_max((count + groups - 1) // groups, 1)
    ends = cast(ends, dtypes.int64)
    sizes = diff(ends, prepend=zeros((1,), dtype=dtypes.int64))
    blocks = (sizes + (length - 1)) // length
    block_ends = cumulative_sum(blocks)
    # How far each run moves when those before it are padded to whole blocks.
    shifts = (block_ends - blocks) * length - (ends - sizes)

    block = arange(sym_min(count, 2 * groups))
    group = _run_of(block, block_ends)
    rows = (block * length - shifts[group])[:, None] + arange(length)
    products = matmul(x[minimum(rows, count - 1)], matrices[group])

    own = arange(count)
    is_in_a_run = own < ends[-1]
    padded = where(is_in_a_run, own + shifts[_run_of(own, ends)], 0)
    return where(is_in_a_run[:, None], products[padded // length, padded % length], 0)


def _run_of(places: Any, ends: Any) -> Any:
    """Return the run that each place is in, or the last for one that is past them all."""
    return count_nonzero(places[:, None] >= ends[:-1], axis=1)
