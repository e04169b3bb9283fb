"""Vinea code under PyTorch's own transforms: compile, export, grad and vmap."""

import operator

import numpy as np
import pytest
import torch

import vinea as vn
from tests.support.processes import run_python

FRESH_PROCESS = """
    import numpy as np
    import torch
    import vinea as vn

    def edit(x, rows):
        xp = x.__array_namespace__()
        a = xp.zeros(x.shape, dtype=x.dtype)
        a[1:] = x[:-1]
        a += xp.arange(x.shape[1])
        a[rows] = x[rows] * 2
        a[~(a <= 20)] = -1.0
        a[0][1] = 5
        b = a[::-1, [2, 0]] * xp.asarray([1.0, 2.0])
        return xp.mean(xp.sort(b, axis=0), axis=1) @ xp.sign(a)

    @vn.portable
    def function(x, rows):
        return edit(x, rows) + vn.zeros(4) + vn.arange(4) + vn.asarray([1, 2, 3, 4])

    x, rows = torch.arange(20.0).reshape(5, 4), torch.tensor([2, -1])
    compiled = torch.compile(function, fullgraph=True, backend="eager")
    first = compiled(x, rows)
    np.testing.assert_array_equal(first, edit(x.numpy(), rows.numpy()) + np.array([1, 3, 5, 7]))

    assert torch.equal(function(x, rows), first)
    function(x.double(), rows.int())
    function(x.numpy(), rows.numpy())
    vn.tanh(torch.nn.Parameter(x)), vn.add(x.half(), rows[0]), vn.namespace("torch").ones(2)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for name in ("numpy", "torch"):
            with vn.use_backend(name):
                vn.ones(3, dtype="int8") * 2
                assert torch.equal(compiled(x, rows), first)
"""


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


@vn.portable
def shifted(x):
    y = vn.zeros(x.shape)
    y[1:] = x[:-1] ** 2
    return vn.sum(y[:, [1, 0]], axis=1) / x.shape[0] + vn.arange(x.shape[0])


def shifted_in_torch(x):
    y = torch.cat([torch.zeros_like(x[:1]), x[:-1] ** 2])
    return y[:, :2].sum(1) / x.shape[0] + torch.arange(x.shape[0])


def values(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def test_compiles_whole_in_a_fresh_process_and_only_once():
    run_python(FRESH_PROCESS)


def test_an_op_compiles_on_bare_tensors():
    x = values(3)
    torch.testing.assert_close(torch.compile(vn.add, fullgraph=True, backend="eager")(x, x), 2 * x)


@pytest.mark.sweep
def test_compiles_once_for_every_size_and_keeps_gradients():
    compiled = torch.compile(shifted, fullgraph=True, dynamic=True, backend="aot_eager")
    with torch._dynamo.config.patch(error_on_recompile=True):
        for x in (values(5, 4).requires_grad_(), values(9, 6).requires_grad_()):
            found, wanted = compiled(x), shifted_in_torch(x)
            torch.testing.assert_close(found, wanted)
            torch.testing.assert_close(*[torch.autograd.grad(y.square().sum(), x) for y in (found, wanted)])


def test_compiled_operators_mix_arrays_with_tensors():
    def mixed(x):
        a = vn.asarray(x)
        a @= x
        return ((x - a) @ a + x).native

    x = values(2, 2)
    found = torch.compile(mixed, fullgraph=True, backend="eager")(x)
    torch.testing.assert_close(found, (x - x @ x) @ (x @ x) + x)


def test_sizes_that_depend_on_values_compile():
    @vn.portable
    def doubled(x):
        mask = x > 0
        x[mask] = x[mask] * 2
        return x

    x = values(3, 4)
    found = torch.compile(doubled, fullgraph=True, backend="eager")(x)
    torch.testing.assert_close(found, torch.where(x > 0, 2 * x, x))


def test_values_can_be_read_after_a_graph_break():
    @vn.portable
    def branching(x):
        return x + vn.ones(2) if vn.sum(x) > 0 else x * x.tolist()[0]

    def caller(x):
        return branching(x), vn.to_numpy(x)

    compiled = torch.compile(caller, backend="eager")
    assert compiled(torch.tensor([1.0, 2.0]))[0].tolist() == [2, 3]
    result, array = compiled(torch.tensor([-3.0, 2.0]))
    assert result.tolist() == [9, -6]
    assert type(array) is np.ndarray


def test_portable_functions_do_not_share_a_limit_on_recompiling():
    x = values(2)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for function, wanted in [(lambda x: -x, -x), (lambda x: abs(x), x.abs())]:
            assert torch.equal(
                torch.compile(vn.portable(function), fullgraph=True, backend="eager")(x), wanted
            )


def test_export_keeps_sizes_dynamic():
    class Model(torch.nn.Module):
        def forward(self, x):
            return shifted(x)

    sizes = ({0: torch.export.Dim("n", min=3, max=99)},)
    exported = torch.export.export(Model(), (values(5, 4),), dynamic_shapes=sizes, strict=False)
    torch.testing.assert_close(exported.module()(values(8, 4)), shifted_in_torch(values(8, 4)))


def test_grad_and_vmap_pass_through():
    def gradients(function):
        return torch.func.vmap(torch.func.grad(lambda x: function(x).square().sum()))(values(2, 5, 4))

    torch.testing.assert_close(gradients(shifted), gradients(shifted_in_torch))


def test_indices_are_checked_under_grad():
    with pytest.raises(IndexError, match="index 7"):
        torch.func.grad(lambda x: vn.take(x, torch.tensor([7])).sum())(values(3))


def test_where_nothing_can_raise_a_bad_read_is_nan_and_a_bad_write_is_dropped():
    x, rows = torch.tensor([4.0, 5.0, 6.0]), torch.tensor([[-1, 3], [-4, 0]])
    read = torch.func.vmap(lambda row: vn.take(x, row))(rows)
    np.testing.assert_array_equal(read, [[6, np.nan], [np.nan, 4]])
    along = torch.func.vmap(lambda row: vn.take_along_axis(x, row))(rows)
    np.testing.assert_array_equal(along, read)
    written = torch.func.vmap(lambda row: vn.at(x)[row].set(0))(rows)
    assert written.tolist() == [[4, 5, 0], [0, 5, 6]]


def test_meta_and_fake_tensors_compute_shapes_and_have_no_values():
    with torch._subclasses.FakeTensorMode():
        fake = shifted(torch.empty(5, 4))
    for result in (fake, shifted(torch.empty(5, 4, device="meta"))):
        assert result.shape == (5,)
        with pytest.raises(vn.TracingError):
            vn.asarray(result).tolist()


@pytest.mark.parametrize(
    "name",
    "add sub mul truediv floordiv mod pow matmul and_ or_ xor lshift rshift iadd eq ne lt ge".split(),  # noqa: SIM905
)
@pytest.mark.parametrize("right", [[3, 2], [2]])
def test_a_tensor_on_the_left_defers_to_the_array(name, right):
    left, apply = [7, 2][: len(right)], getattr(operator, name)
    result = apply(torch.tensor(left), vn.asarray(right, backend="torch"))
    assert isinstance(result, vn.Array)
    np.testing.assert_allclose(result.tolist(), apply(np.array(left), np.array(right)), rtol=1e-6)


def test_an_array_is_a_pytree():
    result = torch.func.vmap(lambda row: row[::-1])(vn.asarray([[1, 2], [3, 4]], backend="torch"))
    assert result.tolist() == [[2, 1], [4, 3]]


@pytest.mark.sweep
def test_inductor_agrees():
    x = values(5, 4)
    torch.testing.assert_close(torch.compile(shifted, fullgraph=True)(x), shifted_in_torch(x))
