"""torch.nn.functional, in float64, as the reference for the neural-network ops that are not spatial."""

import warnings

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
    scaled_dot_product_attention embedding_bag lstm_cell gru_cell lstm gru
    cross_entropy nll_loss binary_cross_entropy binary_cross_entropy_with_logits
    mse_loss l1_loss smooth_l1_loss huber_loss kl_div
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
    if name.startswith(("lstm", "gru")):
        return _by_module(name, *args, **options)
    with warnings.catch_warnings():
        # PyTorch warns of operands that broadcast, and that the mean of `kl_div` is not the divergence.
        warnings.simplefilter("ignore", UserWarning)
        return getattr(torch.nn.functional, name)(*args, **options)


def _by_module(name, x, hx, w_ih, w_hh, b_ih=None, b_hh=None, w_hr=None, batch_first=False, reverse=False):
    """Run one of PyTorch's recurrent modules with the given weights."""
    import torch

    weights = {"weight_ih": w_ih, "weight_hh": w_hh, "bias_ih": b_ih, "bias_hh": b_hh, "weight_hr": w_hr}
    weights = {key: weight for key, weight in weights.items() if weight is not None}
    sizes = (w_ih.shape[1], w_hh.shape[1] if w_hr is None else w_hr.shape[1])
    kind = getattr(torch.nn, name.upper().replace("_CELL", "Cell"))
    if name.endswith("cell"):
        return torch.func.functional_call(kind(*sizes, bias=b_ih is not None), weights, (x, hx))
    projection = {} if w_hr is None else {"proj_size": w_hr.shape[0]}
    module = kind(*sizes, bias=b_ih is not None, batch_first=batch_first, dtype=x.dtype, **projection)
    time = [1 if batch_first and x.ndim == 3 else 0] if reverse else []
    state = None if hx is None else map_nest(lambda part: part[None], hx)
    weights = {f"{key}_l0": weight for key, weight in weights.items()}
    outputs, last = torch.func.functional_call(module, weights, (x.flip(time), state))
    return outputs.flip(time), map_nest(lambda part: part[0], last)


reference("stop_gradient", exact=True)(lambda x: x)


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
