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

# Reached through the ops that use them: one has no results, and the other's are unspecified at other sizes.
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
