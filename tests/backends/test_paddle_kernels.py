"""Paddle's kernels where Paddle is weak: views, empty and large tensors, high ranks, and gradients."""

import functools
import itertools
import math

import numpy as np
import pytest
import scipy.special

import vinea as vn
from tests.ops.references import reference_for
from tests.ops.runner import assert_close, quiet, run_all
from vinea._core.nest import map_nest
from vinea._core.op import OPS

DTYPES = [dtype for dtype in map(str, vn.DType) if dtype not in ("uint16", "uint32", "uint64")]
SHAPES = [(), (1,), (5,), (0,), (3, 4), (2, 0, 3), (1, 3, 1), (6, 5, 3, 25), (2, 3, 1, 2, 2, 3)]
SHAPES += [(2, 2, 1, 3, 2, 2, 2), (2, 1, 2, 2, 3, 2, 1, 2), (2, 1, 2, 1, 2, 2, 1, 2, 2)]


def on_paddle(values):
    return vn.to_backend(np.asarray(values), "paddle", copy=True)


def as_view(values, generator):
    """Return the values as a tensor that is plain, transposed, reversed, or offset and strided."""
    kind = generator.integers(5)
    if kind == 0 or values.ndim == 0 or values.size == 0:
        return on_paddle(values)
    if kind == 1 or values.ndim > 5:
        return on_paddle(values.T).transpose(list(reversed(range(values.ndim))))
    if kind == 2:
        return on_paddle(values[::-1])[::-1]
    if kind == 3:
        return on_paddle(np.stack([np.zeros_like(values), values]))[1]
    return on_paddle(np.stack([np.zeros_like(values), values], -1))[..., 1]


def calls(generator, shape, draw):
    """Yield the names and arguments of valid calls on an array of `shape`."""
    x, rank = draw(shape), len(shape)
    thin = tuple(1 if generator.random() < 0.4 else size for size in shape[generator.integers(rank + 1) :])
    axes = tuple(int(axis) for axis in generator.permutation(rank)[: generator.integers(rank + 1)])
    for name in (
        "add",
        "subtract",
        "multiply",
        "maximum",
        "less",
        "equal",
        "atan2",
        "bitwise_xor",
        "copysign",
    ):
        yield name, (x, draw(thin))[:: generator.choice([1, -1])], {}
    for name in ("divide", "remainder", "floor_divide", "bitwise_left_shift"):
        yield name, (draw(thin), draw(shape, 1)), {}
    for name in ("exp", "abs", "negative", "real_part", "imag_part", "copy", "erfc", "isnan", "signbit"):
        yield name, (x,), {}
    yield "pow", (draw(thin, 1), draw(shape, 1)), {}
    yield "where", (generator.random(thin) < 0.5, x, draw(shape[1:])), {}
    yield "reshape", (x, shape[::-1]), {}
    yield "permute_dims", (x, tuple(int(axis) for axis in generator.permutation(rank))), {}
    yield "broadcast_to", (draw(thin), shape), {}
    yield "flip", (x,), {"axis": axes}
    for name in ("sum", "mean", "any", "all", *(("max", "min") if x.size else ())):
        yield name, (x,), {"axis": axes, "keepdims": bool(generator.integers(2))}
    if rank == 0:
        return
    axis = int(generator.integers(rank))
    size = shape[axis]
    start = int(generator.integers(size + 1))
    yield "prod", (x,), {"axis": axis}
    yield "slice_axis", (x, axis, start, size, int(generator.integers(1, 4))), {}
    yield "concatenate", ([x, draw(shape)], axis), {}
    yield "pad_constant", (x, tuple((int(place == axis), place % 2) for place in range(rank)), True), {}
    yield "ascending_order", (x, axis), {}
    yield "accumulate", (x, axis, str(generator.choice(["add", "multiply", "min", "max"]))), {}
    yield "matmul", (x, draw((*thin[:-2], shape[-1], 2))), {}
    yield "matmul", (x, draw(shape[-1:])), {}
    yield "matmul", (draw(shape[-2:][:1]), x), {}
    yield "view_dtype", (x, "uint8"), {}
    if size:
        yield "arg_extreme", (x, axis, bool(generator.integers(2))), {}
        yield "gather", (x, generator.integers(size, size=3), axis), {}
        yield "gather_along", (x, generator.integers(size, size=shape), axis), {}
    if shape[0]:
        mode = str(generator.choice(["set", "add", "multiply", "min", "max"]))
        yield "scatter", (x, generator.integers(shape[0], size=5), draw((5, *shape[1:])), mode), {}


def takes(name, args, dtype):
    if dtype.startswith("complex") and args[-1:] and isinstance(args[-1], str) and args[-1] in ("min", "max"):
        return False
    return vn.DType[dtype] in OPS[name].dtypes and not (dtype == "uint8" and name in ("sum", "prod"))


def with_arrays(function, args):
    return map_nest(lambda value: function(value) if isinstance(value, np.ndarray) else value, args)


def widened(values):
    kind = vn.DType[values.dtype.name].kind
    return values.astype(
        {"real floating": "float64", "complex floating": "complex128"}.get(kind, values.dtype)
    )


def check_values(name, args, kwargs, generator):
    found = vn.to_numpy(
        OPS[name].entry(*with_arrays(lambda value: as_view(value, generator), args), **kwargs)
    )
    reference = reference_for(name)
    with quiet():
        wanted = np.asarray(
            reference.function(*(args if reference.exact else with_arrays(widened, args)), **kwargs)
        )
        assert found.shape == wanted.shape
        assert_close(found, wanted.astype(found.dtype))


@pytest.mark.parametrize("dtype", DTYPES)
def test_values_on_any_shape_and_layout(dtype, request):
    generator = np.random.default_rng(DTYPES.index(dtype))

    def draw(shape, low=-3):
        values = generator.integers(low, 4, shape)
        if dtype.startswith("complex"):
            values = values + 1j * generator.integers(low, 4, shape)
        return np.asarray(values > 0 if dtype == "bool" else values).astype(dtype)

    run_all(
        (f"{name} of {shape}", functools.partial(check_values, name, args, kwargs, generator))
        for shape in SHAPES * (6 if request.config.getoption("sweep") else 1)
        for name, args, kwargs in calls(generator, shape, draw)
        if takes(name, args, dtype)
    )


def check_gradient(name, args, kwargs, generator):
    """Compare with a central difference of the reference, along one random direction."""
    function = reference_for(name).function
    moves, tensors = {}, {}

    def variable(values):
        if values.dtype.kind != "f":
            return on_paddle(values)
        moves[id(values)] = generator.normal(size=values.shape)
        tensor = tensors[id(values)] = on_paddle(values)
        tensor.stop_gradient = False
        return tensor

    result = OPS[name].entry(*with_arrays(variable, args), **kwargs)
    weights = generator.normal(size=tuple(result.shape))
    vn.sum(vn.multiply(result, weights)).backward()

    def loss(step):
        moved = with_arrays(lambda x: widened(x) + step * moves[id(x)] if id(x) in moves else x, args)
        return np.sum(function(*moved, **kwargs) * weights)

    found = sum(np.sum(vn.to_numpy(x.grad) * moves[key]) for key, x in tensors.items() if x.grad is not None)
    assert found == pytest.approx((loss(1e-7) - loss(-1e-7)) / 2e-7, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_gradients_on_any_shape(dtype, request):
    generator = np.random.default_rng(0)
    steps = {
        "less",
        "equal",
        "isnan",
        "signbit",
        "ascending_order",
        "arg_extreme",
        "view_dtype",
        "floor_divide",
    }

    def draw(shape, low=-2):
        return np.asarray(generator.uniform(low, 2, shape)).astype(dtype)

    run_all(
        (f"{name} of {shape}", functools.partial(check_gradient, name, args, kwargs, generator))
        for shape in SHAPES * (8 if request.config.getoption("sweep") else 1)
        for name, args, kwargs in calls(generator, shape, draw)
        if takes(name, args, dtype) and name not in steps and not (name == "mean" and 0 in shape)
    )


@pytest.mark.parametrize(
    ("function", "values", "wanted"),
    [
        (vn.prod, [2, 0, 3], [0, 6, 0]),
        (vn.max, [1, 3, 3], [0, 0.5, 0.5]),
        (vn.exp, [-math.inf, -750, 0], [0, 0, 1]),
        (vn.sqrt, [4, 0.25], [0.25, 1]),
        (lambda x: vn.remainder(x, -2), [4, -4, 1], [1, 1, 1]),
        (lambda x: vn.pow(x, 3), [-2, 0], [12, 0]),
        (OPS["erfinv"].entry, [0, math.erf(-1)], [math.sqrt(math.pi) / 2, math.e * math.sqrt(math.pi) / 2]),
        (OPS["erfc"].entry, [0, 5, 99], [-2 / math.sqrt(math.pi) * math.exp(-x * x) for x in (0, 5, 99)]),
        (lambda x: vn.at(vn.zeros_like(x))[[1, 1, 0]].set(x), [1, 2, 3], [0, 1, 1]),
        (lambda x: vn.real(vn.exp(vn.multiply(x, 1j))), [0, 1], [0, -math.sin(1)]),
        (lambda x: vn.imag(vn.exp(vn.multiply(x, 1j))), [0, 1], [1, math.cos(1)]),
    ],
)
def test_gradients_at_awkward_points(function, values, wanted):
    x = on_paddle(np.array(values, "float64"))
    x.stop_gradient = False
    vn.sum(function(x)).backward()
    np.testing.assert_allclose(vn.to_numpy(x.grad), wanted, rtol=1e-9)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32", "int64"])
def test_integers_are_exact_over_their_whole_range(dtype):
    generator, limits = np.random.default_rng(0), np.iinfo(dtype)
    edges = np.array([limits.min, limits.max, 0, 1, -1, 2, -2]).astype(dtype)
    values = np.concatenate([edges, generator.integers(limits.min, limits.max, 23, dtype)])
    pair = (values[:, None], values)
    for name in ("floor_divide", "remainder", "multiply", "subtract", "maximum", "bitwise_right_shift"):
        check_values(name, pair, {}, generator)
    check_values("matmul", (values.reshape(5, 6), values.reshape(6, 5)), {}, generator)
    for name in ("negative", "abs", "max", "min"):
        check_values(name, (values,), {}, generator)
    for edge in (limits.min, limits.max):
        for largest, mode in ((True, "max"), (False, "min")):
            check_values("arg_extreme", (np.full(3, edge, dtype), 0, largest), {}, generator)
            check_values("accumulate", (np.full(3, edge, dtype), 0, mode), {}, generator)
    exponents = np.maximum(values, 0)
    np.testing.assert_array_equal(vn.to_numpy(vn.pow(on_paddle(pair[0]), exponents)), pair[0] ** exponents)
    assert vn.to_numpy(vn.sum(on_paddle(values), dtype=dtype)) == values.sum(dtype=dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_order_among_special_values(dtype):
    generator, most = np.random.default_rng(0), np.finfo(dtype).max
    pool = np.array([-math.inf, -most, math.inf, most, 0, 1e-30, math.nan], dtype)
    for choices in (pool[:1], pool[:2], pool[2:4], pool):
        x = generator.choice(choices, (40, 3))
        for axis in (0, 1):
            check_values("ascending_order", (x, axis), {}, generator)
            for mode in ("min", "max"):
                check_values(mode, (x,), {"axis": axis}, generator)
                check_values("accumulate", (x, axis, mode), {}, generator)
                check_values("arg_extreme", (x, axis, mode == "max"), {}, generator)


def test_a_very_long_integer_product_is_exact():
    values = np.full(2**21 + 3, 2**31 - 1, "int32")
    assert vn.to_numpy(vn.matmul(on_paddle(values), on_paddle(values))) == values @ values


@pytest.mark.parametrize("axis", [0, 1])
def test_long_float32_totals_do_not_drift(axis):
    x = on_paddle(np.full((300_000, 2) if axis == 0 else (2, 300_000), 0.1, "float32"))
    np.testing.assert_allclose(vn.to_numpy(vn.sum(x, axis=axis)), 30_000, rtol=1e-6)
    np.testing.assert_allclose(vn.to_numpy(vn.mean(x, axis=axis)), 0.1, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("name", "reference", "values"),
    [
        ("exp", np.exp, [-math.inf, -2000, -110, -87.5, 88.5, math.nan]),
        ("sqrt", np.sqrt, [math.inf, 1e-40, 2, 3e38]),
        ("erfc", scipy.special.erfc, [-9, 1.9, 2.1, 3.9, 4.1, 9, 1e30]),
        ("erfinv", scipy.special.erfinv, [1e-30, -1e-6, 0.49, 0.51, 1 - 2**-23, 1.5]),
    ],
)
def test_relative_accuracy_at_the_ends_of_the_range(name, reference, values, dtype):
    # Repeated, since Paddle's vector loops and its loops over what remains differ.
    x = np.array(values * 9, dtype)
    wanted = reference(x.astype("float64")).astype(dtype)
    found = vn.to_numpy(OPS[name].entry(on_paddle(x)))
    np.testing.assert_allclose(found, wanted, rtol=2e-6 if dtype == "float32" else 1e-13)


@pytest.mark.parametrize(
    ("name", "value", "wanted"),
    [
        ("exp", complex(-math.inf, math.nan), 0j),
        ("exp", complex(math.inf, 0), complex(math.inf, 0)),
        ("exp", complex(math.nan, 0), complex(math.nan, 0)),
        ("expm1", complex(-math.inf, math.inf), -1 + 0j),
        ("expm1", 1e-20 + 1e-20j, 1e-20 + 1e-20j),
        ("log1p", 1e-20 + 1e-20j, 1e-20 + 1e-20j),
        ("log1p", complex(-2, -0.0), -math.pi * 1j),
        ("reciprocal", 0j, complex(math.inf, math.nan)),
    ],
)
def test_complex_special_values(name, value, wanted):
    found = vn.to_numpy(OPS[name].entry(on_paddle(np.complex128(value))))
    np.testing.assert_allclose([found.real, found.imag], [wanted.real, wanted.imag], rtol=1e-14)


@pytest.mark.parametrize(
    ("name", "shapes", "rest"),
    [
        *[(name, [(0, 2), (3,)], ()) for name in ("add", "multiply", "less", "equal", "divide")],
        *[(name, [(64, 64), (2, 1)], ()) for name in ("add", "subtract", "greater")],
        *[("matmul", pair, ()) for pair in ([(0, 2), (3, 4)], [(3,), (1,)], [(2, 0), (1, 3)], [(2,), ()])],
        *[("matmul", pair, ()) for pair in ([(2, 3, 3), (4, 3, 3)], [(0, 3, 3), (4, 3, 3)], [(0,), (2,)])],
        *[("reshape", [(2, 3)], (shape,)) for shape in ((0, 3), (0, -1), (), (7,), (-2, -3), (4, -1))],
        *[("reshape", [(0, 3)], (shape,)) for shape in ((3,), (), (-1, -1), (0, -2), (0, -1))],
    ],
    ids=str,
)
def test_kernels_that_check_for_themselves_refuse_bad_shapes(name, shapes, rest):
    with pytest.raises(vn.ShapeError):
        OPS[name].entry(*[on_paddle(np.ones(shape, "float32")) for shape in shapes], *rest)


@pytest.mark.parametrize("rank", [5, 6, 7])
def test_gradients_of_every_pattern_of_broadcasting(rank):
    generator = np.random.default_rng(rank)
    whole = generator.normal(size=(2,) * rank)
    for sizes in itertools.product((1, 2), repeat=rank):
        thin = generator.normal(size=sizes)
        check_gradient("broadcast_to", (thin, whole.shape), {}, generator)
        for name in ("add", "multiply", "maximum"):
            check_gradient(name, (whole, thin), {}, generator)
        check_gradient("matmul", (whole, generator.normal(size=(*sizes[:-2], 2, 2))), {}, generator)
