"""`vn.conversion`: custom operators in exported models."""

import subprocess
import sys

import pytest
import torch
from torch import Tensor

import vinea as vn
from tests.importers.agreement import assert_agrees, check, check_at_lengths, export, randn
from vinea._importers import conversions


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(conversions, "_CONVERSIONS", {})


@torch.library.custom_op("conversions::cap", mutates_args=())
def cap(x: Tensor, limit: float = 2.0, *, layout: int = 1) -> Tensor:
    return torch.tanh(x / limit) * limit + layout


cap.register_fake(lambda x, limit=2.0, *, layout=1: torch.empty_like(x))


def converted_cap(x, limit, *, layout):
    return vn.tanh(x / limit) * limit + layout


@torch.library.custom_op("conversions::parts", mutates_args=())
def parts(
    xs: list[Tensor], bias: Tensor | None, count: int, dtype: torch.dtype = torch.float16
) -> tuple[Tensor, Tensor]:
    whole = torch.cat(xs)
    return (whole if bias is None else whole + bias), torch.arange(count).to(dtype)


@parts.register_fake
def _(xs, bias, count, dtype=torch.float16):
    return torch.cat(xs), xs[0].new_empty(count, dtype=dtype)


@pytest.mark.parametrize(
    "name",
    [
        cap,
        torch.ops.conversions.cap,
        torch.ops.conversions.cap.default,
        "conversions::cap",
        "conversions.cap",
    ],
    ids=["definition", "packet", "overload", "name", "dotted"],
)
def test_each_way_to_name_an_operator(name):
    assert vn.conversion(name)(converted_cap) is converted_cap
    check(lambda x: cap(x) + cap(x, 0.5, layout=3), randn(3))


def test_several_results_lists_and_free_sizes():
    @vn.conversion(parts)
    def _(xs, bias, count, dtype):
        return [vn.concat(xs) + (0 if bias is None else bias), vn.arange(count).astype(dtype)]

    def model(x):
        return parts([x, -x], None, x.shape[0] + 1), parts([x], x.sum(), 2, torch.int32)

    check_at_lengths(model, lambda n: (randn(n, 2),))


def test_in_a_branch_beside_a_write_and_through_a_file(tmp_path):
    vn.conversion(cap)(converted_cap)

    def model(x):
        y = torch.cond(x.sum() > 0, lambda x: cap(x), lambda x: x * 2, (x,))
        y[:1].relu_()
        return cap(y)

    export(model, randn(3)).save(tmp_path / "model.vinea")
    conversions._CONVERSIONS.clear()
    for x in (randn(3), -randn(3)):
        assert_agrees(vn.load(tmp_path / "model.vinea"), model, x)


def test_the_errors_snippet_is_the_remedy():
    with pytest.raises(vn.UnsupportedError) as caught:
        export(cap, randn(3))
    text = str(caught.value)
    code = "if True:\n" + text[text.index("  @vn.conversion") :]
    exec(code.replace("...", "vn.tanh(x / limit) * limit + layout"), {"vn": vn})
    check(cap, randn(3))


def test_the_newest_wins_also_over_vineas_own():
    vn.conversion("aten::sin.default")(vn.exp)
    vn.conversion("aten::sin")(vn.cos)
    assert_agrees(export(torch.sin, randn(3)), torch.cos, randn(3))


@pytest.mark.parametrize(
    ("function", "error", "words"),
    [
        (lambda x: x, vn.ArgumentError, r"must take .*\(x, limit, \*, layout\)"),
        (
            lambda x, limit, layout: x[1:],
            vn.ShapeError,
            r"returns float32\[2\] where PyTorch gives float32\[3\]",
        ),
        (lambda x, limit, layout: x > 0, vn.DTypeError, "returns bool"),
        (lambda x, limit, layout: None, vn.ArgumentError, "must return a vn.Array, not NoneType"),
        (lambda x, limit, layout: (x, x), vn.ArgumentError, "not 2 results"),
        (lambda x, limit, layout: torch.tanh(x), vn.TracingError, "raised TypeError"),
    ],
)
def test_a_wrong_conversion_is_named(function, error, words):
    vn.conversion(cap)(function)
    with pytest.raises(error, match=f"conversion of conversions::cap .*{words}"):
        export(cap, randn(3))


def test_a_shape_that_is_right_only_at_the_example_is_refused():
    vn.conversion(cap)(lambda x, limit, layout: converted_cap(x[:5], limit, layout=layout))
    with pytest.raises(vn.ConstraintError, match="conversion of conversions::cap"):
        export(cap, randn(5), dims=({0: vn.Dim("n")},))


@pytest.mark.parametrize("operator", ["cap", "torch.sin", converted_cap, torch.sin, None])
def test_what_is_no_operator_is_refused(operator):
    with pytest.raises(vn.ArgumentError, match="not a PyTorch operator"):
        vn.conversion(operator)


def test_an_operator_that_writes_is_refused():
    @torch.library.custom_op("conversions::fill", mutates_args=("out",))
    def fill(out: Tensor) -> None:
        out.fill_(1)

    def model(x):
        fill(y := x.clone())
        return y

    with pytest.raises(vn.UnsupportedError, match=r"conversions\.fill.*writes to its argument 'out'"):
        export(model, randn(3))


def test_an_operator_written_in_others_needs_none():
    check(lambda x: x.clone()[:1].zero_() + x.logit(), torch.rand(3))
    with torch.library._scoped_library("conversions_implicit", "FRAGMENT") as library:
        library.define("triple(Tensor x) -> Tensor")
        library.impl("triple", lambda x: x * 3, "CompositeImplicitAutograd")
        check(lambda x: torch.ops.conversions_implicit.triple(x), randn(3))


def test_registering_imports_no_framework():
    code = "import sys, vinea as vn; vn.conversion('a::b')(abs); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
