"""Steps of neural networks. Their weights are constants, so the passes fold and move them."""

from tests.fuzz.blocks import Rejected, step


def _image(b):
    """Return a batch of 1-d or 2-d images, its channels, and the suffix of the functions for it."""
    x = b.pick("f", ranks=(3, 4), where=lambda x: b.fixed(x, 1) in range(1, 9))
    if any(0 in sizes for sizes in b.sizes(x)[2:]):
        raise Rejected
    return x, b.fixed(x, 1), f"{x.ndim - 2}d"


def _per_axis(b, x, *options):
    return tuple(b.one(*options) for _ in range(x.ndim - 2))


def _maybe(b, shape, dtype):
    return b.constant(shape, dtype) if b.chance(0.7) else None


@step(3)
def activation(b):
    x = b.pick("f")
    if x.ndim and b.chance(0.3):
        return f"vn.nn.{b.one('softmax', 'log_softmax')}({x}, axis={b.random.randrange(-x.ndim, x.ndim)})"
    name = b.one(
        "relu", "relu", "relu6", "gelu", "silu", "sigmoid", "softplus", "elu", "leaky_relu", "hardswish"
    )
    return f"vn.nn.{name}({x})"


@step(9, may_fail=True)
def convolution(b):
    x, channels, suffix = _image(b)
    groups = b.one(1, 1, channels, 2 - channels % 2)
    out, window = groups * b.one(1, 2, 3 if groups == 1 else 1), _per_axis(b, x, 1, 2, 3)
    stride, dilation = _per_axis(b, x, 1, 1, 2), _per_axis(b, x, 1, 1, 1, 2)
    padding = "'same'" if max(stride) == 1 and b.chance(0.3) else _per_axis(b, x, 0, 1, 1, 2)
    weight, bias = b.constant((out, channels // groups, *window), x.dtype), _maybe(b, (out,), x.dtype)
    text = f"vn.nn.conv{suffix}({x}, {weight}, {bias}, {stride}, {padding}, {dilation}, {groups})"
    return _batch_norm(b, text, out, x.dtype) if b.chance(0.5) else text


def _batch_norm(b, x, channels, dtype):
    mean, variance = b.constant((channels,), dtype), f"vn.abs({b.constant((channels,), dtype)})"
    affine = f"{_maybe(b, (channels,), dtype)}, {_maybe(b, (channels,), dtype)}"
    return f"vn.nn.batch_norm({x}, {mean}, {variance}, {affine}, eps=0.5)"


@step(1)
def transposed_convolution(b):
    x, channels, suffix = _image(b)
    out, window = b.one(1, 2), _per_axis(b, x, 1, 2, 3)
    weight, bias = b.constant((channels, out, *window), x.dtype), _maybe(b, (out,), x.dtype)
    padding = tuple(b.one(0, (size - 1) // 2) for size in window)
    return f"vn.nn.conv_transpose{suffix}({x}, {weight}, {bias}, {_per_axis(b, x, 1, 2)}, {padding})"


@step(4)
def pooling(b):
    x, _, suffix = _image(b)
    name = f"{b.one('max', 'avg')}_pool{suffix}"
    if b.chance(0.25):
        return f"vn.nn.adaptive_{name}({x}, {_per_axis(b, x, 1, 1, 2, 3)})"
    window = _per_axis(b, x, 1, 2, 3)
    options = f"{window}, {_per_axis(b, x, 1, 2, 3)}, {tuple(b.one(0, size // 2) for size in window)}"
    extra = f"dilation={b.one(1, 1, 2)}" if "max" in name else f"count_include_pad={b.chance(0.5)}"
    return f"vn.nn.{name}({x}, {options}, ceil_mode={b.chance(0.4)}, {extra})"


@step(1)
def resize(b):
    x, channels, _ = _image(b)
    if x.ndim == 4 and channels % 4 == 0 and b.chance(0.5):
        return f"vn.nn.pixel_shuffle({x}, 2)"
    target = b.one("scale_factor=2", f"size={_per_axis(b, x, 1, 2, 4)}")
    return f"vn.nn.interpolate({x}, {target}, mode='{b.one('nearest', 'bilinear' if x.ndim == 4 else 'linear')}')"


@step(3)
def channel_norm(b):
    x, channels, _ = _image(b)
    if b.chance(0.7):
        return _batch_norm(b, x, channels, x.dtype)
    affine = f"{b.constant((channels,), x.dtype)}, {_maybe(b, (channels,), x.dtype)}"
    return f"vn.nn.group_norm({x}, {b.one(1, channels)}, {affine}, eps=0.5)"


@step(3)
def dense(b):
    x = b.pick("f", ranks=range(1, 9), where=lambda x: b.fixed(x, -1) in range(1, 9))
    width, out = b.fixed(x, -1), b.one(1, 2, 4)
    return b.one(
        f"vn.nn.linear({x}, {b.constant((out, width), x.dtype)}, {_maybe(b, (out,), x.dtype)})",
        f"vn.nn.{b.one('layer_norm', 'rms_norm')}({x}, ({width},), {_maybe(b, (width,), x.dtype)}, eps=0.5)",
    )


@step(1)
def attention(b):
    x = b.pick("f", ranks=(3, 4), where=lambda x: b.fixed(x, -1))
    query = f"vn.tanh({x}[..., {b.one(':', '1:', '-1:')}, :])"
    return f"vn.nn.scaled_dot_product_attention({query}, vn.sin({x}), {x}, is_causal={b.chance(0.5)})"
