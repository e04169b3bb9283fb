"""Every op's gradient against finite differences in float64, from the op's own samples."""

import zlib
from functools import partial

import pytest

import vinea as vn
from tests.gradients.probes import curvature_probes, differentiable_names, probes
from tests.ops.runner import quiet, run_all
from tests.support.backends import BACKENDS, activated
from vinea._autodiff.table import CONSTANT, RULES
from vinea._core.dtypes import FLOATING
from vinea._core.op import OPS

NAMES = differentiable_names()
#: Outside a sweep, one op in so many has its turn.
SHARES = {
    "numpy": 1,
    "torch": 6,
    "paddle": 12,
    "jax": 60,
    "tensorflow": 60,
    "second": 8,
    "symbolic": 16,
    "forward": 16,
}
#: These reach PyTorch's backward kernels.
_ON_TORCH = {"conv2d", "max_pool2d", "layer_norm", "batch_norm", "gelu", "silu", "cross_entropy"}


def turns(kind):
    def is_due(name):
        return zlib.crc32(f"{kind} {name}".encode()) % SHARES[kind] == 0 or (
            kind == "torch" and name in _ON_TORCH
        )

    return [pytest.param(name, marks=() if is_due(name) else pytest.mark.sweep) for name in NAMES]


def check_eagerly(probe, backend):
    with quiet():
        probe.check(probe.gradient(*vn.to_backend(probe.arrays, backend)))


def check_as_one_program(chosen, backend):
    """Compiling is slow, so the gradients of all of an op's samples go into one program."""
    arrays = [probe.arrays for probe in chosen]
    program = vn.export(lambda lists: [p.gradient(*x) for p, x in zip(chosen, lists, strict=True)], (arrays,))
    for probe, gradients in zip(chosen, program.to(backend)(arrays), strict=True):
        probe.check(gradients)


def check_on(backend, name):
    with activated(backend):
        if backend in ("jax", "tensorflow") and probes(name):
            check_as_one_program(probes(name), backend)
        else:
            run_all([(probe.label, partial(check_eagerly, probe, backend)) for probe in probes(name)])


@pytest.mark.parametrize(
    ("backend", "name"),
    [
        pytest.param(backend, *turn.values, marks=turn.marks)
        for backend in BACKENDS
        for turn in turns(backend)
    ],
)
def test_first_order(backend, name):
    check_on(backend, name)


@pytest.mark.parametrize("name", turns("second"))
def test_second_order(name):
    run_all([(probe.label, partial(check_eagerly, probe, "numpy")) for probe in curvature_probes(name)])


@pytest.mark.parametrize("name", turns("forward"))
def test_slopes_along_a_direction(name):
    """These differentiate each rule by the gradient that it is given, which a second order need not."""
    for probe in probes(name):
        tangents = [probe.directions[place] for place in probe.places]

        def loss(*given, probe=probe):
            return probe.loss(
                *(dict(enumerate(probe.arrays)) | dict(zip(probe.places, given, strict=True))).values()
            )

        with quiet():
            found = vn.jvp(loss, [probe.arrays[place] for place in probe.places], tangents)[1]
        slopes, noises = zip(*probe.slopes.values(), strict=True)
        assert abs(found - sum(slopes)) <= 1e-5 * sum(map(abs, slopes)) + sum(noises), probe.label


@pytest.mark.parametrize("name", turns("symbolic"))
def test_with_symbolic_sizes_and_through_a_file(name, tmp_path):
    for probe in probes(name)[:2]:
        free = [dict.fromkeys(range(x.ndim), vn.Dim.AUTO) for x in probe.arrays]
        function = partial(lambda probe, arrays: probe.gradient(*arrays), probe)
        vn.export(function, (probe.arrays,), dynamic_shapes=(free,)).save(tmp_path / "gradient.vinea")
        with quiet():
            probe.check(vn.load(tmp_path / "gradient.vinea").to("numpy")(probe.arrays))


def test_every_primitive_has_a_rule_or_is_declared_constant():
    def takes_floats(op):
        return any((item.operand.accepts or op.dtypes) & FLOATING for item in op.operands)

    lacking = {op.name for op in OPS.values() if op.is_primitive and takes_floats(op)} - {
        op.name for op in (*RULES, *CONSTANT)
    }
    # Control flow has rules of another form, in `_autodiff/control.py`.
    assert lacking == {"while_loop", "scan"}


def test_the_samples_reach_every_op_with_a_floating_result():
    unmeasured = {name for name in NAMES if not probes(name) and OPS[name] not in CONSTANT}
    booleans = {"allclose", "isclose", "isin", "random_bernoulli"}
    integers = {"matrix_rank", "nanargmax", "nanargmin", "searchsorted", "random_categorical"}
    # A normal draw has no floating operand.
    assert unmeasured == booleans | integers | {"random_normal"}
