"""Each spatial function, exported once with a symbolic batch and symbolic sizes, across their range."""

import itertools
import math
from functools import partial

import numpy as np
import pytest

import vinea as vn
from tests.nn.spatial_calls import values
from tests.nn.spatial_checks import assert_same, by_reference
from tests.ops.runner import run_all
from vinea._core.routes import force_bodies
from vinea._shapes import evaluate

_RNG = np.random.default_rng(0)
LARGEST = 13


def filters(*shape):
    return values(_RNG, *shape)


def points(x, rank):
    """Return a grid that is made from `x`, so that its sizes are symbolic too."""
    return vn.moveaxis(x[:, :rank], 1, -1)


def unpooled(call, x, rank):
    largest, indices = call(f"max_pool{rank}d", x, 2, return_indices=True)
    return call(f"max_unpool{rank}d", largest, indices, 2, output_size=tuple(x.shape))


def simple(name, *args, **kwargs):
    return lambda call, x: call(name, x, *args, **kwargs)


def cases_of_rank(rank):
    """Yield the least spatial size, and a function of a way to call `vn.nn` and of an array with 4 channels."""
    kernel = (3, 2, 2)[:rank]
    yield "conv", 3, simple(f"conv{rank}d", filters(2, 4, *kernel), filters(2), 2)
    yield "conv_same", 1, simple(f"conv{rank}d", filters(4, 1, *kernel), None, 3, "same", 2, 4)
    yield "conv_transpose", 1, simple(f"conv_transpose{rank}d", filters(4, 2, *kernel), None, 2, 1, 1)
    yield "max_pool", 1, simple(f"max_pool{rank}d", 2, 2, 1, ceil_mode=True)
    yield "max_pool_indices", 3, simple(f"max_pool{rank}d", 3, 2, 0, 1, True, True)
    yield "avg_pool", 3, simple(f"avg_pool{rank}d", 3, 2, 1, True, rank == 2)
    yield "global_pool", 1, simple(f"adaptive_avg_pool{rank}d", 1)
    yield "adaptive_avg", 1, simple(f"adaptive_avg_pool{rank}d", 3)
    yield "adaptive_max", 1, simple(f"adaptive_max_pool{rank}d", 3, return_indices=True)
    yield "unpool", 2, partial(unpooled, rank=rank)
    linear = ("linear", "bilinear", "trilinear")[rank - 1]
    yield "nearest", 1, simple("interpolate", scale_factor=2.1)
    yield "linear", 1, simple("interpolate", 5, mode=linear)
    yield "linear_aligned", 1, simple("interpolate", scale_factor=1.5, mode=linear, align_corners=True)
    if rank > 1:
        yield (
            "grid",
            1,
            lambda call, x: call("grid_sample", x, points(x, rank), "bilinear", "reflection", True),
        )
        yield (
            "affine",
            1,
            lambda call, x: call("affine_grid", vn.broadcast_to(theta, (x.shape[0], *theta.shape)), x.shape),
        )
    theta = filters(rank, rank + 1)


def image_cases():
    yield "nearest_exact", 1, simple("interpolate", (4, 9), mode="nearest-exact")
    yield "area", 2, simple("interpolate", scale_factor=0.7, mode="area")
    yield "bilinear_scaled", 1, simple("interpolate", scale_factor=1.1, mode="bilinear")
    yield "bicubic", 1, simple("interpolate", scale_factor=2, mode="bicubic")
    yield "antialias", 1, simple("interpolate", (2, 5), mode="bilinear", antialias=True)
    yield "lanczos", 4, simple("interpolate", scale_factor=0.3, mode="lanczos", antialias=True)
    yield "grid_cubic", 1, lambda call, x: call("grid_sample", x, points(x, 2), "bicubic")
    yield "fold", 1, lambda call, x: call("fold", call("unfold", x, 3, 1, 1, 2), x.shape[2:], 3, 1, 1, 2)
    yield "shuffle", 1, lambda call, x: call("pixel_unshuffle", call("pixel_shuffle", x, 2) * 2, 2)
    yield "pad_to_multiple", 1, lambda call, x: call("pad", x, (0, -x.shape[3] % 4, 0, 8 - x.shape[2]))
    for mode in ("reflect", "replicate", "circular"):
        yield mode, 3, simple("pad", (2, 1, -1, 2), mode)


CASES = {f"{name}_{rank}d": (rank, *rest) for rank in (1, 2, 3) for name, *rest in cases_of_rank(rank)}
CASES |= {f"{name}_2d": (2, *rest) for name, *rest in image_cases()}


def check_case(name, backend, *, by_body=False):
    rank, least, function = CASES[name]
    dims = {axis + 2: vn.Dim("hwd"[axis], min=least, max=LARGEST) for axis in range(rank)}
    program = vn.export(
        lambda x: function(lambda name, *args, **kwargs: getattr(vn.nn, name)(*args, **kwargs), x),
        (filters(2, 4, *(7, 6, 5)[:rank]),),
        dynamic_shapes=({0: vn.Dim("batch"), **dims},),
    )
    if by_body:
        with force_bodies():
            run = program.to(backend)
    else:
        run = program.to(backend)
    sizes = [(least,) * rank, (LARGEST,) * rank]
    if backend == "numpy":
        sizes += [(size, LARGEST + least - size, 4)[:rank] for size in range(least, LARGEST)]
    rng = np.random.default_rng(0)
    for batch, spatial in zip(itertools.cycle([1, 3]), sizes):
        x = values(rng, batch, 4, *spatial)
        assert_same(run(x), function(by_reference, x))


@pytest.mark.parametrize("name", [name for name in CASES if name.endswith("2d")])
def test_images_on_numpy(name):
    check_case(name, "numpy")


def test_a_convolution_and_a_pool_on_every_backend(any_backend):
    check_case("conv_same_2d", any_backend)
    check_case("max_pool_2d", any_backend)


@pytest.mark.sweep
@pytest.mark.parametrize("by_body", [False, True], ids=["kernel", "body"])
def test_everything_on_every_backend(any_backend, by_body):
    run_all((name, partial(check_case, name, any_backend, by_body=by_body)) for name in CASES)


@pytest.mark.parametrize("scale", [0.1, 0.3, 1 / 3, 0.35, 0.7, 1.1, 1.15, 1.4, 2.3, 2.5])
def test_a_symbolic_size_scales_as_floats_do(scale):
    scaled = math.floor(vn.Dim("n", max=2000) * scale)
    sizes = range(5, 2001, 5)
    assert [evaluate(scaled, {"n": size}) for size in sizes] == [math.floor(size * scale) for size in sizes]
