"""Convolution, pooling and resizing where the frameworks are known to differ."""

import contextlib
import math

import numpy as np
import pytest

import vinea as vn
from tests.nn.spatial_calls import values
from tests.nn.spatial_checks import assert_same, by_reference, check_call, on_backend
from vinea._core.routes import force_bodies
from vinea._ops.nn.convolution import convolve
from vinea._ops.nn.pooling import window_max

NAN, INF = math.nan, math.inf
CUBIC = [-0.10546875, 0.2265625, 0.7734375, 1.10546875]

KNOWN = {
    "no window starts in the padding": ("max_pool1d", [[0, 1, 2, 3, 4]], (2, 2, 1, 1, True), [[0, 2, 4]]),
    "an overhang is not counted": ("avg_pool1d", [[1, 2, 3, 4, 5]], (2, 2, 0, True), [[1.5, 3.5, 5]]),
    "padding is counted": ("avg_pool1d", [[3, 3, 3, 3]], (3, 2, 1, True), [[2, 3, 1.5]]),
    "NaN is largest": ("max_pool1d", [[NAN, 1, 1, NAN, 1, 2]], (2,), [[NAN, NAN, 2]]),
    "minus infinity stays": ("max_pool1d", [[-INF, -INF, -INF, 1]], (2, 2, 1), [[-INF, -INF, 1]]),
    "infinity stays in its window": ("adaptive_avg_pool1d", [[1, 3, INF, 5, 7]], (3,), [[2, INF, 6]]),
    "nearest rounds down": ("interpolate", [[range(8)]], (3,), [[[0, 2, 5]]]),
    "exact nearest": ("interpolate", [[range(8)]], (3, None, "nearest-exact"), [[[1, 4, 6]]]),
    "one pixel is the middle": ("interpolate", [[[[0, 2, 4]] * 2]], (1, None, "bilinear"), [[[[2]]]]),
    "the cubic kernel": ("interpolate", [[[[0, 1]]]], ((1, 4), None, "bicubic"), [[[CUBIC]]]),
    "area is unweighted": (
        "interpolate",
        [[[[0, 2], [4, 6]]]],
        (3, None, "area"),
        [[[[0, 1, 2], [2, 3, 4], [4, 5, 6]]]],
    ),
}


@pytest.fixture(params=[contextlib.nullcontext, force_bodies], ids=["kernel", "body"])
def either_route(request):
    with request.param():
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("case", KNOWN)
def test_known_answers(case, backend, either_route):
    name, x, options, wanted = KNOWN[case]
    assert_same(on_backend(backend, name, np.array(x, "float32"), *options), np.array(wanted, "float32"))


@pytest.mark.parametrize(
    ("stride", "dilation", "wanted"), [(1, 2, [310, 420, 531, 642, 53, 64]), (2, 1, [321, 543, 65])]
)
def test_same_padding(stride, dilation, wanted, backend, either_route):
    x, weight = np.arange(1, 7, dtype="float32")[None], np.array([[[1, 10, 100]]], "float32")
    assert vn.to_numpy(on_backend(backend, "conv1d", x, weight, None, stride, "same", dilation)).tolist() == [
        wanted
    ]


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("size", [3, 70])
def test_a_large_pool_keeps_nan(size, channels_last, backend, rng):
    x = values(rng, 1, 16, 72, 72)
    x[0, 3, 0, 0] = x[0, 5, 40, 41] = NAN
    x[0, 7] = -INF
    placed = vn.to_backend(np.moveaxis(x, 1, -1) if channels_last else x, backend)
    result = window_max(placed, (size, size), (2, 2), ((1, 1), (1, 1)), (1, 1), channels_last)
    assert_same(
        vn.moveaxis(result, -1, 1) if channels_last else result, by_reference("max_pool2d", x, size, 2, 1)
    )


@pytest.mark.parametrize("shape", [(1, 32, 100, 101), (9, 32, 40, 41)])
@pytest.mark.parametrize("groups", [1, 2, 8, 32])
def test_numpy_convolves_more_than_fits_its_scratch_space(shape, groups, rng):
    x, weight = values(rng, *shape), values(rng, 32, 32 // groups, 3, 3)
    wanted = by_reference("conv2d", x, weight, padding=1, groups=groups)
    assert_same(vn.nn.conv2d(x, weight, padding=1, groups=groups), wanted)
    operands = np.moveaxis(x, 1, -1), weight.transpose(2, 3, 1, 0), None
    assert_same(
        convolve(*operands, (1, 1), ((1, 1), (1, 1)), (1, 1), groups, True), np.moveaxis(wanted, 1, -1)
    )


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
def test_nearest_picks_the_pixels_that_pytorch_does(mode, any_backend):
    # In one mode or the other, exact arithmetic would pick another pixel at these.
    for size, count in [(14, 46), (2, 82), (26, 22), (600, 1333)]:
        check_call(any_backend, "interpolate", np.arange(size, dtype="float32")[None, None], count, mode=mode)


@pytest.mark.parametrize("height", [2, 130])
@pytest.mark.parametrize("scale", [1.1, 2.1])
@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "bilinear", "bicubic"])
def test_a_scale_that_rounds_to_a_whole_ratio(mode, scale, height, rng):
    check_call("numpy", "interpolate", values(rng, 1, 1, height, 7), scale_factor=(1.0, scale), mode=mode)


def test_antialiasing_to_one_column(backend):
    x = np.array([[[[0, 2], [4, 6]]]], "float32")
    result = on_backend(backend, "interpolate", x, (4, 1), mode="bilinear", antialias=True)
    assert_same(result, np.array([[[[1.0], [2], [4], [5]]]]))


def test_a_tie_for_the_nearest_pixel_is_broken_alike(backend):
    x = np.array([[[0, 1]]], "float32")
    small_image = by_reference("interpolate", x[None], (1, 41), mode="nearest-exact")
    assert_same(on_backend(backend, "interpolate", x, 41, mode="nearest-exact"), small_image[0])


def test_integers_are_resized_as_they_are_or_as_floats():
    mask = np.array([[[0, 255]]], "uint8")
    assert vn.nn.interpolate(mask, 4).tobytes() == bytes([0, 0, 255, 255])
    for mode in ("linear", "area"):
        smooth = vn.nn.interpolate(mask, 1, mode=mode)
        assert (smooth.dtype, smooth.item()) == ("float32", 127.5)


def test_far_points_read_nothing(backend, either_route):
    grid = np.array([[[[1e20, 0], [0, -1e20], [0, 0]]]], "float32")
    result = on_backend(backend, "grid_sample", np.full((1, 1, 1, 1), INF, "float32"), grid, "nearest")
    assert vn.to_numpy(result).tolist() == [[[[0, 0, INF]]]]


@contextlib.contextmanager
def two_torch_threads():
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize("runs", [20, pytest.param(1000, marks=pytest.mark.sweep)])
def test_the_last_of_equal_indices_always_wins(runs, backend):
    x = vn.to_backend(np.arange(8, dtype="float32")[None, None], backend)
    indices = vn.to_backend(np.array([[[0, 1, 2, 3, 3, 2, 1, 0]]]), backend)
    with two_torch_threads():
        # PyTorch is the one that races, so it always gets the full count.
        count = 1000 if backend == "torch" else runs
        answers = {tuple(vn.to_numpy(vn.nn.max_unpool1d(x, indices, 1)).flat) for _ in range(count)}
    assert answers == {(7, 6, 5, 4, 0, 0, 0, 0)}


def runs_torch_unpool(function, *args):
    import torch

    with torch.profiler.profile() as profile:
        function(*[torch.tensor(value) for value in args])
    return any("max_unpool" in event.name for event in profile.events())


def test_pytorch_unpools_only_distinct_indices():
    def unpool(x, indices):
        return vn.nn.max_unpool1d(x, indices, 2)

    assert runs_torch_unpool(unpool, [[1.0, 2.0], [3.0, 4.0]], [[3, 0], [0, 3]])
    assert not runs_torch_unpool(unpool, [[1.0, 2.0], [3.0, 4.0]], [[3, 0], [3, 3]])
    program = vn.export(unpool, (np.ones((1, 2), "float32"), np.array([[0, 3]])))
    assert not runs_torch_unpool(program.to("torch"), [[1.0, 2.0]], [[0, 3]])


@pytest.mark.parametrize(("stride", "native"), [(2, True), (3, True), (1, False)])
def test_a_program_unpools_natively_after_windows_that_do_not_overlap(stride, native):
    def round_trip(x):
        largest, indices = vn.nn.max_pool1d(x, 2, stride, return_indices=True)
        return vn.nn.max_unpool1d(largest, indices, 2, stride, output_size=x.shape[-1:])

    x = np.array([[1, 5, 2, 0, 7, 3, 4, 6]], "float32")
    run = vn.export(round_trip, (x,)).to("torch")
    assert runs_torch_unpool(run, x) == native
    assert_same(run(x), round_trip(x))
