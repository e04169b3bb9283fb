"""Autocast, control flow, `vmap` and complex layers in a PyTorch model."""

import pytest
import torch
from torch import nn
from torch._higher_order_ops import map as map_rows

import vinea as vn
from tests.importers.agreement import IS_OLDEST, assert_agrees, check, check_at_lengths, export, randn


@pytest.fixture
def layer():
    torch.manual_seed(0)
    return nn.Linear(4, 4)


def test_autocast_becomes_casts(layer):
    def model(x):
        with torch.autocast("cpu", torch.bfloat16):
            y = layer(x)
            with torch.autocast("cpu", enabled=False):
                wide = layer(y.float())
            return y, wide, nn.functional.mse_loss(y, x)

    check(model, randn(3, 4))


def test_autocast_reaches_the_parts_of_a_composite():
    def model(x):
        with torch.autocast("cpu", torch.bfloat16):
            product = torch.einsum("ij,ik->jk", x, x)
            return (
                product,
                torch.einsum("ij,jk->ik", x, product),
                torch.einsum("ij->ji", x),
                torch.inner(x, x),
                nn.functional.pad(product, (1, 1), "reflect"),
            )

    check(model, randn(3, 4))


def test_a_formula_is_widened_as_its_function_is():
    def model(x):
        with torch.autocast("cpu", torch.bfloat16):
            return nn.functional.ctc_loss(x, torch.tensor([[1, 2]]), [4], [2])

    check(model, randn(4, 1, 3).log_softmax(-1).bfloat16())


def test_a_cast_inside_a_kernel_is_refused():
    with torch.autocast("cpu", torch.bfloat16), pytest.raises(vn.UnsupportedError, match="pinv casts"):
        export(lambda x: torch.linalg.pinv(x), randn(3, 4))


def test_a_cast_that_rewriting_loses_is_refused(monkeypatch):
    monkeypatch.setattr("vinea._importers.torch.autocast._is_left_to_its_parts", lambda *_: False)
    with torch.autocast("cpu", torch.bfloat16), pytest.raises(vn.UnsupportedError, match="under autocast"):
        export(lambda x: torch.einsum("ij,ik->jk", x, x), randn(3, 4))


def test_the_callers_autocast_counts(layer):
    with torch.autocast("cpu", torch.bfloat16):
        program = vn.export(layer, (randn(3, 4),))
        assert_agrees(program, layer, randn(3, 4))
        with pytest.raises(vn.UnsupportedError, match="under autocast"):
            vn.export(nn.LSTM(4, 2), (randn(3, 4),))
    assert program.outputs.dtype == vn.bfloat16


def test_an_error_in_a_region_is_not_swallowed():
    def model(x):
        with torch.autocast("cpu", enabled=False):
            x = x * 2 if x.sum() > 0 else -x
        return x + 1

    with pytest.raises(vn.TracingError, match="depends on the data"):
        export(model, randn(3))


@pytest.mark.parametrize("enabled", [False, True])
def test_a_region_that_only_writes_is_kept(enabled):
    def model(x):
        y = -x.abs()
        with torch.autocast("cpu", enabled=enabled):
            y[:2].relu_()
        return y

    check(model, randn(3))


def test_map_and_associative_scan():
    def model(x):
        (products,) = torch.ops.higher_order.associative_scan(lambda a, b: [a * b], [x], ())
        return map_rows(torch.sin, x), products

    if IS_OLDEST:
        # PyTorch 2.8 traces a map at one length only.
        with pytest.raises(vn.ConstraintError, match="n = 5"):
            export(model, randn(5, 2), dims=({0: vn.Dim("n")},))
        assert_agrees(export(model, randn(5, 2)), lambda x: (x.sin(), x.cumprod(0)), randn(5, 2))
        return
    program = export(model, randn(5, 2), dims=({0: vn.Dim("n")},))
    for x in (randn(1, 2), randn(7, 2)):
        assert_agrees(program, lambda x: (x.sin(), x.cumprod(0)), x)


@pytest.mark.skipif(IS_OLDEST, reason="torch.export in PyTorch 2.8 cannot capture vmap")
def test_vmap():
    check(lambda x: torch.vmap(torch.dot)(x, x), randn(3, 2))


def test_complex_weights_inputs_and_results():
    layer = nn.Linear(2, 3, dtype=torch.complex64)
    check_at_lengths(layer, lambda n: (torch.complex(randn(n, 2), randn(n, 2, seed=1)).conj(),))
