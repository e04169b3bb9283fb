"""Fully connected layers."""

from vinea._core.declare import op
from vinea._core.dtypes import NUMERIC
from vinea._core.parameters import ArrayT
from vinea._core.samples import Random, Sample
from vinea._core.spec import Spec, product, show_shape
from vinea._ops.rules import require_broadcast, require_rank, require_shape
from vinea._ops.shaping import with_shape
from vinea._shapes import require, same_size
from vinea.errors import ShapeError


@op(
    dtypes=NUMERIC,
    widens_half=True,
    samples=[
        Sample(Random((2, 3, 4)), Random((5, 4)), Random((5,))),
        Sample(Random((3, 4)), Random((5, 4))),
        Sample(Random((4,)), Random((5, 4)), Random((5,))),
        Sample(Random((3, 4)), Random((4,))),
        Sample(Random((3, 4)), Random((5, 4)), Random(())),
        Sample(Random((2, 3, 4)), Random((5, 4)), Random((3, 5))),
        Sample(Random((2, 0, 4)), Random((5, 4)), Random((5,))),
        Sample(Random((3, 0)), Random((5, 0)), Random((5,))),
        Sample(Random((3, 4)), Random((4, 5))).raises(ShapeError),
        Sample(Random((3, 4)), Random((5, 4)), Random((4,))).raises(ShapeError),
    ],
)
def linear(x: ArrayT, /, weight: ArrayT, bias: ArrayT | None = None) -> ArrayT:
    """Return `x @ weight.T + bias`, for a weight of shape `(out_features, in_features)`.

    >>> vn.nn.linear(vn.asarray([[1.0, 2.0]]), vn.asarray([[3.0, 4.0]]), vn.asarray([0.5])).tolist()
    [[11.5]]
    """
    require_rank("x", x, 1)
    require_rank("weight", weight, 1, 2)
    require(
        x.shape[-1] == weight.shape[-1],
        lambda: (
            f"x has {x.shape[-1]} features, but a weight of shape {show_shape(weight.shape)} "
            f"takes {weight.shape[-1]}; its axes are (out_features, in_features)"
        ),
    )
    shape = (*x.shape[:-1], *weight.shape[:-1])
    if bias is not None:
        require_broadcast(bias.shape, shape)
    if weight.ndim == 1:
        return x @ weight if bias is None else x @ weight + bias
    # One product in two dimensions, with the bias straight after it, is what compilers fuse.
    rows = _as_rows(x) @ weight.mT
    if bias is not None and bias.ndim > 1:
        return with_shape(rows, shape) + bias
    return with_shape(rows if bias is None else rows + bias, shape)


@op(
    dtypes=NUMERIC,
    widens_half=True,
    samples=[
        Sample(Random((2, 3, 4)), Random((2, 3, 2)), Random((5, 4, 2)), Random((5,))),
        Sample(Random((4,)), Random((2,)), Random((5, 4, 2))),
        Sample(Random((0, 4)), Random((0, 2)), Random((5, 4, 2))),
        Sample(Random((3, 4)), Random((1, 2)), Random((5, 4, 2))).raises(ShapeError),
        Sample(Random((3, 4)), Random((3, 2)), Random((5, 2, 4))).raises(ShapeError),
    ],
)
def bilinear(input1: ArrayT, input2: ArrayT, weight: ArrayT, bias: ArrayT | None = None) -> ArrayT:
    """Return `input1 @ weight[k] @ input2 + bias[k]` for each output feature `k`, along the last axis."""
    require_rank("input1", input1, 1)
    require_rank("weight", weight, 3, 3)
    outputs, first, second = weight.shape
    batch = input1.shape[:-1]
    require_shape("input1", input1, (*batch, first))
    require_shape("input2", input2, (*batch, second))
    halfway = linear(_as_rows(input2), with_shape(weight, (outputs * first, second)))
    count = halfway.shape[0]
    result = with_shape(halfway, (count, outputs, first)) @ with_shape(input1, (count, first, 1))
    result = with_shape(result, (*batch, outputs))
    if bias is None:
        return result
    require_shape("bias", bias, (outputs,))
    return result + bias


def is_plain_layer(x: Spec, weight: Spec, bias: Spec | None) -> bool:
    """Whether a call of `linear` has a matrix, and a bias for each output or none. For kernels."""
    return weight.ndim == 2 and (
        bias is None or (bias.ndim == 1 and same_size(bias.shape[0], weight.shape[0]))
    )


def _as_rows(x: ArrayT) -> ArrayT:
    return with_shape(x, (product(x.shape[:-1]), x.shape[-1]))
