"""torch.nn.functional, in float64, as the reference for the neural-network ops that are not spatial."""

import numpy as np

from tests.ops.references import reference
from vinea._core.nest import map_nest

#: Functions of real numbers that also keep integers. PyTorch lacks some of their dtypes.
_KEEP_INTEGERS = {"relu", "relu6", "hardtanh", "threshold", "linear", "bilinear"}
NAMES = """
    relu relu6 hardtanh threshold leaky_relu prelu hardsigmoid hardswish hardshrink softshrink
    sigmoid logsigmoid silu gelu softplus mish elu selu celu softsign tanhshrink glu
    softmax log_softmax softmin linear bilinear embedding
    layer_norm rms_norm batch_norm instance_norm group_norm normalize cosine_similarity
    scaled_dot_product_attention
""".split()  # noqa: SIM905


def to_torch(value):
    """Return an array as a tensor of 64-bit numbers. It is a copy, since PyTorch changes some arguments."""
    import torch

    if not isinstance(value, np.ndarray):
        return value
    wide = {"b": "bool", "i": "int64", "u": "int64", "c": "complex128"}.get(value.dtype.kind, "float64")
    return torch.from_numpy(value.astype(wide))


def by_torch(name, *args, **options):
    """Call PyTorch's function as Vinea's is called, on tensors."""
    import torch

    options = {"dim" if key == "axis" else key: value for key, value in options.items() if key != "dtype"}
    if name.endswith(("softmax", "softmin")) and len(args) == 1:
        options.setdefault("dim", -1)
    return getattr(torch.nn.functional, name)(*args, **options)


def _register(name):
    @reference(name, free_zeros=True)
    def compute(*args, **options):
        tensors, options = map_nest(to_torch, (args, options))
        result = map_nest(lambda tensor: tensor.numpy(), by_torch(name, *tensors, **options))
        if name == "embedding":
            return result.astype(args[1].dtype)
        return result.astype(args[0].dtype) if name in _KEEP_INTEGERS else result


for _name in NAMES:
    _register(_name)
