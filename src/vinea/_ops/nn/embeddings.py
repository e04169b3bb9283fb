"""Looking rows up in a table."""

from vinea._core.declare import op
from vinea._core.dtypes import ALL, REAL_FLOATING, int64, uint8
from vinea._core.parameters import ArrayT, Indices, Scalar
from vinea._core.samples import Given, Random, Sample
from vinea._ops.checks import checked_indices
from vinea._ops.comparison import where
from vinea._ops.gathering import gather
from vinea._ops.nn.normalization import length_of
from vinea._ops.rules import require_rank
from vinea._shapes import require
from vinea.errors import ArgumentError, IndexingError, ShapeError, UnsupportedError

_TABLE = Random((6, 3))


@op(
    dtypes=ALL,
    samples=[
        Sample(Random((2, 4), 0, 5, int64), _TABLE),
        Sample(Given(5, uint8), _TABLE, -1),
        Sample(Given([], int64), _TABLE),
        Sample(Random((7,), 0, 5, int64), _TABLE, max_norm=4.0, norm_type=1.0).only(REAL_FLOATING),
        Sample(Given([6], int64), _TABLE).raises(IndexingError),
        Sample(Given([-1], int64), _TABLE).raises(IndexingError),
        Sample(Given([0], int64), _TABLE, 6).raises(ArgumentError),
        Sample(Given([0], int64), Random((6,))).raises(ShapeError),
    ],
)
def embedding(
    x: Indices,
    /,
    weight: ArrayT,
    padding_idx: Scalar = None,
    max_norm: Scalar = None,
    norm_type: Scalar = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> ArrayT:
    """Return the row of `weight` for each id in `x`. An id below 0 or past the table is an IndexError.

    The row `padding_idx` gets no gradient. Rows longer than `max_norm` are shortened to it in the
    result, and `weight` is left as it is. Gradients are dense whatever `sparse` says.

    >>> vn.nn.embedding(vn.asarray([1, 1, 0]), vn.asarray([[0.5], [2.0]])).tolist()
    [[2.0], [2.0], [0.5]]
    """
    require_rank("weight", weight, 2, 2)
    if scale_grad_by_freq:
        raise UnsupportedError(
            "scale_grad_by_freq is not supported; it only changes gradients, so pass False"
        )
    size = weight.shape[0]
    if padding_idx is not None:
        require(
            (-size <= padding_idx) & (padding_idx < size),
            lambda: f"padding_idx {padding_idx} is not a row of a table of {size}",
            ArgumentError,
        )
    ids = checked_indices(x, size, "the embedding table", negative=False)
    rows = gather(weight, ids, 0)
    if max_norm is not None:
        length = length_of(rows, norm_type, (rows.ndim - 1,))
        rows = rows * where(length > max_norm, max_norm / (length + 1e-7), 1)
    return rows
