"""Tensors in and out of the PyTorch backend, and programs as modules."""

import copy
import warnings

import ml_dtypes
import numpy as np
import pytest
import torch

import vinea as vn
from vinea._core.backend import Runnable
from vinea._core.registry import get_backend


def unaligned(array, offset):
    memory = np.zeros(array.nbytes + 128, np.uint8)
    start = -memory.ctypes.data % 64 + offset
    moved = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    moved[...] = array
    return moved


def field(array):
    records = np.zeros(array.shape, [("value", array.dtype), ("flag", "u1")])
    records["value"] = array
    return records["value"]


SHAREABLE = {
    "transposed": lambda array: array.T,
    "gaps": lambda array: array[1:, ::2],
    "0-d": lambda array: array[1, 1, ...],
    "one row reversed": lambda array: array[:1][::-1],
}
OTHERS = {
    "reversed": lambda array: array[::-1, ::-2],
    "broadcast": lambda array: np.broadcast_to(array, (2, 3, 4)),
    "unaligned": lambda array: unaligned(array, 1),
    "half aligned": lambda array: unaligned(array, array.itemsize // 2),
    "field": field,
    "empty": lambda array: array[:0, ::-1],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("layout", [*SHAREABLE, *OTHERS])
def test_every_layout_and_dtype_arrives(layout):
    for dtype in vn.DType:
        array = np.arange(12).reshape(3, 4).astype(ml_dtypes.bfloat16 if dtype is vn.bfloat16 else str(dtype))
        array = {**SHAREABLE, **OTHERS}[layout](array)
        for option in (None, True, False) if layout in SHAREABLE else (None, True):
            tensor = vn.to_backend(array, "torch", copy=option)
            assert tensor.dtype == getattr(torch, str(dtype))
            np.testing.assert_array_equal(vn.to_numpy(tensor.clone()), array, strict=True)
            if option or layout in SHAREABLE:
                assert np.shares_memory(vn.to_numpy(tensor), array) == (not option)


@pytest.mark.parametrize("layout", ["reversed", "unaligned", "half aligned", "field"])
def test_a_layout_that_needs_a_copy_is_refused_without_one(layout):
    with pytest.raises(vn.BackendError, match="copy=False"):
        vn.to_backend(OTHERS[layout](np.ones((3, 4), "complex128")), "torch", copy=False)


@pytest.mark.filterwarnings("error")
def test_read_only_memory_is_shared_only_on_request():
    array = np.arange(3.0)
    array.flags.writeable = False
    assert vn.to_backend(array, "torch").data_ptr() != array.ctypes.data
    assert vn.to_backend(array, "torch", copy=False).data_ptr() == array.ctypes.data


def test_lazy_conjugates_and_negations_have_their_values():
    conjugate = torch.tensor([1 + 2j, 3 - 4j]).conj()
    assert vn.to_numpy(conjugate).tolist() == [1 - 2j, 3 + 4j]
    assert vn.to_numpy(conjugate.imag).tolist() == [-2, 4]
    assert vn.view_dtype(conjugate, "float32").tolist() == [1, -2, 3, 4]
    assert vn.add(conjugate, conjugate).tolist() == [2 - 4j, 6 + 8j]
    with pytest.raises(vn.BackendError, match="conjugate"):
        vn.to_backend(conjugate, "numpy", copy=False)


def test_parameters_and_subclasses_are_tensors():
    class Tagged(torch.Tensor):
        pass

    weight = torch.nn.Parameter(torch.tensor([1.0, 2.0]))
    product = vn.multiply(weight, torch.tensor([3.0, 4.0]).as_subclass(Tagged))
    assert vn.to_numpy(product).tolist() == [3, 8]
    vn.sum(product).backward()
    assert weight.grad.tolist() == [3, 4]


@pytest.mark.parametrize(
    ("make", "remedy"),
    [
        (lambda x: x.to_sparse(), "to_dense"),
        (lambda x: torch.quantize_per_tensor(x, 0.1, 0, torch.qint8), "dequantize"),
        (lambda x: torch.nested.nested_tensor([x, x[:1]]), "to_padded_tensor"),
        (lambda x: x.to(torch.float8_e5m2), "not a dtype that Vinea has"),
    ],
)
def test_other_kinds_of_tensor_are_refused(make, remedy):
    with warnings.catch_warnings(action="ignore"):
        tensor = make(torch.ones(2))
    for function in (vn.asarray, vn.to_numpy, vn.sign, vn.cos):
        with pytest.raises(vn.DTypeError, match=remedy):
            function(tensor)


def test_an_absent_device_is_named():
    with pytest.raises(vn.BackendError, match="gpu:99"):
        vn.to_device(torch.ones(2), "gpu:99")


def test_the_default_dtype_changes_nothing():
    torch.set_default_dtype(torch.float64)
    try:
        with vn.use_backend("torch"):
            whole = vn.arange(3)
            results = [vn.zeros(2), vn.asarray([0.5]), whole / 2, vn.exp(whole), whole * 0.5, vn.mean(whole)]
    finally:
        torch.set_default_dtype(torch.float32)
    assert {result.native.dtype for result in results} == {torch.float32}


NAMES = ["layers.0.weight", "layers.0.bias", "forward", "type.keys", "a b..'\n"]


@pytest.fixture
def weights():
    return {name: torch.full((2,), float(number)) for number, name in enumerate(NAMES)}


@pytest.fixture
def module(weights):
    def call(arrays, args, kwargs):
        return torch.stack(arrays) * args[0] + kwargs.get("shift", 0)

    aliases = {"head.weight": "layers.0.weight"}
    return get_backend("torch").wrap_program(Runnable(call, weights, frozenset(NAMES[:1]), aliases))


def test_a_module_keeps_the_names_and_the_ties(module):
    assert set(module.state_dict()) == {*NAMES, "head.weight"}
    assert [name for name, _ in module.named_parameters()] == ["layers.0.weight"]
    assert module.head.weight is module.get_parameter("layers.0.weight")
    module(3, shift=1).sum().backward()
    assert module.head.weight.grad.tolist() == [3, 3]


def test_a_module_reads_its_current_weights(module):
    twin = copy.deepcopy(module)
    module.load_state_dict({name: value + 10 for name, value in module.state_dict().items()})
    assert module(1)[:, 0].tolist() == [10, 11, 12, 13, 14]
    assert twin(1)[:, 0].tolist() == [0, 1, 2, 3, 4]
    swapped = torch.func.functional_call(module, {"head.weight": torch.full((2,), 7.0)}, (1,))
    assert swapped[:, 0].tolist() == [7, 11, 12, 13, 14]


def test_a_module_refuses_weights_of_another_dtype(module):
    with pytest.raises(vn.InputError, match=r"layers\.0\.weight.*float16"):
        module.half()(1)
