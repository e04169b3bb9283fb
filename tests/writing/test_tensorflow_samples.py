"""Every op's samples, with every axis free, as a SavedModel and as a TensorFlow Lite model.

The result is compared with the op's reference here, and `write` tries other sizes.
"""

import numpy as np
import pytest

import vinea as vn
from tests.ops.runner import as_function, check_results, expected, one_for_each_sample, op_names
from tests.ops.test_traced import export_dynamic
from tests.writing.tensorflow_loaders import FORMATS, load
from vinea._core.nest import leaves
from vinea._core.op import OPS

pytestmark = pytest.mark.sweep

# Reached through the ops that use them. One has no results. The other is unspecified for a matrix that is
# not Hermitian and positive definite, as those that `write` tries at other sizes are not.
INNER = {"raise_if", "cholesky_factor"}


def check_samples(cases, path):
    """Write the cases as one program, since converting is slow."""
    calls = [as_function(case) for case in cases]

    def together(*arrays):
        remaining = iter(arrays)
        return [leaves(function(*[next(remaining) for _ in own])) for function, own in calls]

    arrays = [array for _, own in calls for array in own]
    program = export_dynamic(together, arrays)
    program.write(path, path.suffix[1:])
    found = load(path)({name: array.copy() for name, array in zip(program.inputs, arrays, strict=True)})
    for number, (case, specs) in enumerate(zip(cases, program.outputs, strict=True)):
        check_results(case, [found[f"output_{number}.{place}"] for place in range(len(specs))], "numpy")


def valid_cases(name, format):
    cases = [case for case in one_for_each_sample(OPS[name]) if not case.sample.error]
    return [case for case in cases if format == "saved_model" or suits_lite(case)]


def suits_lite(case):
    """TensorFlow Lite keeps neither NaN nor infinities, and cannot always hand over an empty result."""
    results = expected(case)
    return all(x.size for x in results) and all(
        np.isfinite(x).all() for x in [*as_function(case)[1], *results]
    )


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", [name for name in op_names() if name not in INNER])
def test_samples_agree_or_are_refused(name, format, tmp_path):
    try:
        check_samples(valid_cases(name, format), tmp_path / f"op.{format}")
    except vn.UnsupportedError as error:
        if format == "saved_model":
            raise
        assert "tflite" in str(error) and not list(tmp_path.iterdir())


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
def test_cholesky_is_right_for_valid_matrices_of_any_size(dtype, tmp_path):
    def matrices(batch, size):
        real, imaginary = np.random.default_rng(size).standard_normal((2, batch, size, size))
        x = real + 1j * imaginary if dtype == "complex64" else real
        return (x @ x.conj().swapaxes(1, 2) + size * np.eye(size)).astype(dtype)

    def factors(x):
        return {"lower": vn.linalg.cholesky(x), "upper": vn.linalg.cholesky(x, upper=True)}

    path, size = tmp_path / "cholesky.saved_model", vn.Dim("size")
    axes = {0: vn.Dim("batch"), 1: size, 2: size}
    vn.export(factors, (matrices(2, 3),), dynamic_shapes=(axes,)).write(path, "saved_model")
    run = load(path)
    for x in (matrices(1, 1), matrices(3, 2), matrices(2, 17)):
        found, lower = run({"x": x}), np.linalg.cholesky(x)
        np.testing.assert_allclose(found["lower"], lower, rtol=1e-5, atol=1e-5)
        np.testing.assert_allclose(found["upper"], lower.conj().swapaxes(1, 2), rtol=1e-5, atol=1e-5)
    with pytest.raises(Exception, match="not positive definite"):
        run({"x": -matrices(1, 3)})
