"""Judges from its ops whether a graph that convolves is faster on a CPU with XLA or without."""

import math
from typing import Any

# XLA runs these many times more slowly than TensorFlow's own kernels, or cannot let their gradients out.
_SLOW = frozenset(
    {"Conv3D", "DepthwiseConv2dNative", "SpaceToBatchND", "If", "StatelessIf", "While", "StatelessWhile"}
    | {"Conv2DBackpropInput", "Conv2DBackpropFilter", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2"}
)
# Below this share of the multiplications, XLA loses less on convolutions than it gains by fusing the rest.
_MINOR = 0.25


def convolutions_are_minor(graph: Any) -> bool:
    """Whether matrix products do most of the work, as in a transformer that starts with a convolution."""
    convolutions = products = 0
    for op in graph.get_operations():
        if op.type in _SLOW:
            return False
        if op.type not in ("Conv2D", "MatMul", "BatchMatMulV2"):
            continue
        result, weight = op.outputs[0].shape, op.inputs[1].shape
        if not result.is_fully_defined() or not weight.is_fully_defined():
            return False
        if op.type == "Conv2D":
            convolutions += math.prod(result) * math.prod(weight[:-1])
        else:
            # Transposed or not, the second operand has the terms along one axis and the columns along the other.
            products += math.prod(result[:-1]) * math.prod(weight[-2:])
    return convolutions < _MINOR * (convolutions + products)
