"""What each kind of model takes: its arrays, their free axes, and the sizes at which it is tried."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

import vinea as vn
from vinea._shapes import evaluate


@dataclass(frozen=True)
class Inputs:
    """Arrays by name, each as a function that draws it and its shape. Export is at the first of `sizes`."""

    arrays: dict[str, tuple[Callable, tuple]]
    sizes: tuple[dict[str, int], ...]
    fixed: dict = field(default_factory=dict)

    def __or__(self, other):
        sizes = tuple(mine | theirs for mine, theirs in zip(self.sizes, other.sizes, strict=True))
        return Inputs(self.arrays | other.arrays, sizes, self.fixed | other.fixed)

    def at(self, sizes):
        generator = np.random.default_rng(sum(sizes.values()))
        return self.fixed | {
            name: draw(generator, [evaluate(size, sizes) for size in shape])
            for name, (draw, shape) in self.arrays.items()
        }

    def dynamic_shapes(self):
        return {
            name: {axis: size for axis, size in enumerate(shape) if not isinstance(size, int)}
            for name, (_, shape) in self.arrays.items()
        }


def _ids(generator, shape):
    return generator.integers(3, 90, shape)


def _mask(_generator, shape):
    """Each row has more padding than the one before."""
    return (np.arange(shape[1]) < np.linspace(shape[1], shape[1] / 2, shape[0])[:, None]).astype(np.int64)


def _floats(generator, shape):
    return generator.standard_normal(shape, np.float32)


def _inputs(arrays, fixed=None, **sizes):
    sizes["batch"] = (2, 1, 3)
    points = tuple(dict(zip(sizes, point, strict=True)) for point in zip(*sizes.values(), strict=True))
    return Inputs(arrays, points, fixed or {})


BATCH = vn.Dim("batch", max=64)


def text(least=1, mask=True):
    shape = (BATCH, vn.Dim("length", min=least, max=64))
    arrays = {"input_ids": (_ids, shape)} | ({"attention_mask": (_mask, shape)} if mask else {})
    return _inputs(arrays, length=(least + 6, least, least + 20))


def text_of(length):
    """For a model whose Python loops over the tokens, so that no capture leaves their number free."""
    return _inputs({"input_ids": (_ids, (BATCH, length)), "attention_mask": (_mask, (BATCH, length))})


def target():
    return _inputs({"decoder_input_ids": (_ids, (BATCH, vn.Dim("target", max=64)))}, target=(5, 1, 11))


def batch_of(*shape, name="pixel_values"):
    return _inputs({name: (_floats, (BATCH, *shape))})


def images(step=1, least=32, **fixed):
    """Images whose sides are any multiples of `step`."""
    low = least // step
    height, width = (step * vn.Dim(name, min=low, max=8 * low) for name in ("height", "width"))
    arrays = {"pixel_values": (_floats, (BATCH, 3, height, width))}
    return _inputs(arrays, fixed, height=(2 * low, low, low + 1), width=(2 * low + 1, low, low + 3))


def sound(name="input_values", before=(), after=(), least=400):
    shape = (BATCH, *before, vn.Dim("samples", min=least, max=100 * least), *after)
    return _inputs({name: (_floats, shape)}, samples=(2 * least, least, 3 * least + 7))


def prompt_with_image(token, count):
    """Two texts whose first `count` tokens stand for an image. Python lists the images, so their number is fixed."""

    def draw(generator, shape):
        return np.where(np.arange(shape[1]) < count, token, _ids(generator, shape))

    shape = (2, vn.Dim("length", min=2 * count, max=64))
    arrays = {
        "input_ids": (draw, shape),
        "attention_mask": (_mask, shape),
        "pixel_values": (_floats, (2, 3, 32, 32)),
    }
    return _inputs(arrays, length=(3 * count, 2 * count, 5 * count + 1))
