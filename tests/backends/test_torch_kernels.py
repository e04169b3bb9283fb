"""Values at which PyTorch's own kernels go wrong, in arrays long enough to reach its vector code."""

import numpy as np
import pytest
import torch

import vinea as vn

INTEGERS = ["int8", "uint8", "int32", "int64", "uint16", "uint32", "uint64"]


def on_torch(function, *args, **kwargs):
    return vn.to_numpy(function(*vn.to_backend(args, "torch"), **kwargs))


def integer_edges(dtype):
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    edges = [low, low + 1, -3, -1, 0, 1, 2, 3, 7, 16, 32, 63, 64, high // 2, high // 2 + 2, high - 1, high]
    return np.array([value for value in edges if value >= low] * 3, dtype)


def float_edges(dtype):
    info = np.finfo(dtype)
    edges = [0, info.smallest_subnormal, info.tiny, 1e-20, 0.1, 1, 3, 89, 710, 1e25, info.max, np.inf]
    return np.array([np.nan, *edges, *[-float(value) for value in edges]] * 2, dtype)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_arithmetic_at_the_ends_of_the_range(dtype):
    x = integer_edges(dtype)
    names = [
        "floor_divide",
        "remainder",
        "bitwise_left_shift",
        "bitwise_right_shift",
        "less",
        "minimum",
        "add",
    ]
    for name in [*names, "pow"] if dtype.startswith("u") else names:
        with np.errstate(all="ignore"):
            wanted = getattr(np, name)(x[:, None], x)
        np.testing.assert_array_equal(on_torch(getattr(vn, name), x[:, None], x), wanted, name, strict=True)


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("name", ["max", "min", "argmax", "argmin", "sort", "sum", "flip"])
def test_integer_order_at_the_ends_of_the_range(name, dtype):
    x = np.random.default_rng(0).permutation(integer_edges(dtype))
    np.testing.assert_array_equal(on_torch(getattr(vn, name), x), getattr(np, name)(x), strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["floor_divide", "remainder", "sinh", "cosh"])
def test_floats_at_the_ends_of_the_range(name, dtype):
    x = float_edges(dtype)
    args = (x,) if name.endswith("h") else (x[:, None], x)
    with np.errstate(all="ignore"):
        wanted = getattr(np, name)(*args)
        if name == "floor_divide":
            wanted = np.where(np.isinf(args[0]) | np.isinf(x), np.divide(*args), wanted)
    found = on_torch(getattr(vn, name), *args)
    np.testing.assert_allclose(found, wanted, rtol=8 * np.finfo(dtype).eps)
    np.testing.assert_array_equal(np.signbit(found[wanted == 0]), np.signbit(wanted[wanted == 0]))


@pytest.mark.parametrize(
    ("name", "args", "wanted"),
    [
        ("add", (1j, complex(np.inf, 1)), complex(np.inf, 2)),
        ("subtract", (1, complex(3, np.inf)), complex(-2, -np.inf)),
        ("negative", (0j,), complex(-0.0, -0.0)),
        ("pow", (0, 0), 1 + 0j),
        ("expm1", (np.inf,), complex(np.inf, 0)),
        ("log1p", (complex(np.nan, np.inf),), complex(np.inf, np.nan)),
    ],
)
def test_complex_special_values(name, args, wanted):
    found = on_torch(getattr(vn, name), *[np.full(33, value, "complex64") for value in args])
    assert {repr(value) for value in found.tolist()} == {repr(wanted)}


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_accumulates_in_float32(dtype):
    ones = torch.ones(8192, 2, 4, dtype=getattr(torch, dtype))
    matrix, vector = ones[:, 0], ones[:, 0, 0]
    assert vn.sum(ones, axis=(0, 2)).tolist() == [32768] * 2
    for left, right in [(vector, vector), (vector, matrix), (matrix.T, vector), (matrix.T, matrix)]:
        assert (vn.matmul(left, right) == 8192).all()
    assert (vn.matmul(ones.permute(1, 2, 0), ones.permute(1, 0, 2)) == 8192).all()


def test_the_last_write_wins_on_two_threads_and_alone_has_a_gradient():
    rows = torch.arange(200_000) % 4
    updates = torch.arange(200_000.0, requires_grad=True)
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        result = vn.at(torch.zeros(5))[rows].set(updates)
    finally:
        torch.set_num_threads(threads)
    assert result.tolist() == [199_996, 199_997, 199_998, 199_999, 0]
    result.sum().backward()
    assert updates.grad.nonzero().flatten().tolist() == [199_996, 199_997, 199_998, 199_999]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x % (x[::-1] + 5) + x // 7,
        lambda x: vn.sinh(x) + vn.cosh(x),
        lambda x: vn.prod(x) + vn.max(x, axis=0) + vn.std(x),
        lambda x: vn.sort(x)[[1, 1, 0]],
        lambda x: vn.at(x)[:, ::2].set(x[:, 1:]),
        lambda x: vn.at(x)[[0, 0]].add(x) + vn.at(x)[[1, 1]].multiply(x) + vn.at(x)[[1, 1]].max(x * 2),
        lambda x: vn.expm1(x * 1j - x) + vn.log1p(-(x + 1j)) ** (x + 2j),
    ],
)
def test_gradients_match_finite_differences(function):
    x = torch.tensor([[0.3, -1.2, 0.8], [2.1, 0.55, -0.4]], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(vn.portable(function), (x,))


def test_assigning_to_a_broadcast_array_changes_one_row():
    array = vn.asarray(torch.arange(2).expand(3, 2))
    array[1] = 9
    assert array.tolist() == [[0, 1], [9, 9], [0, 1]]


def test_the_largest_float32_as_it_is_printed_fits():
    assert vn.full_like(torch.ones(2), 3.4028235e38).tolist() == [np.finfo("float32").max] * 2


def test_view_dtype_shares_memory_where_the_layout_allows():
    memory = torch.arange(24, dtype=torch.uint8).reshape(2, 12)
    for part, shares in [(memory[:, 4:8], True), (memory[:, 1:5], False), (memory[:, ::3], False)]:
        result = vn.view_dtype(part, "int32")
        np.testing.assert_array_equal(result, part.numpy().copy().view("int32"))
        assert (result.data_ptr() == part.data_ptr()) == shares


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("shape", [(7, 2, 8, 1), (7, 32, 8, 1), (1, 2, 1, 3)])
def test_a_half_precision_convolution_of_a_narrow_image(shape, dtype):
    generator = torch.Generator().manual_seed(0)
    x, weight = [
        torch.randn(size, generator=generator).to(dtype) for size in (shape, (4, shape[1] // 2, 2, 3))
    ]
    wanted = torch.nn.functional.conv2d(x.double(), weight.double(), None, 2, 1, 1, 2)
    torch.testing.assert_close(vn.nn.conv2d(x, weight, None, 2, 1, 1, 2), wanted.to(dtype))
