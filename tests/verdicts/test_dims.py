"""The other ways to give dims and examples, and dims that are refused outright."""

import numpy as np
import pytest

import vinea as vn
from tests.verdicts.case import m, n
from tests.verdicts.trial import LANGUAGES, Trial

pytestmark = pytest.mark.parametrize("language", LANGUAGES)


@pytest.mark.parametrize(
    ("name", "inferred", "ranges"),
    [
        ("n + 1", ["x_0", "x_0 + 1"], [(1, None)]),
        ("2 * n beside n + 1", ["x_0", "(x_0 + 1) // 2 + 1"], [(1, None)]),
        ("n + m", ["p_0", "q_0", "p_0 + q_0"], [(1, None), (1, None)]),
        ("the first eight", ["x_0"], [(1, None)]),
        ("pairs", ["2 * k"], [(1, None)]),
        ("a branch at 1", ["x_0"], [(2, None)]),
        ("rows of a table", ["x_0"], [(1, 16)]),
    ],
)
def test_automatic_dims_are_the_widest(name, inferred, ranges, language):
    trial = Trial(name, language)
    program = trial.export(trial.example, [{0: vn.Dim.AUTO}] * len(trial.shapes))
    assert [str(spec.shape[0]) for spec in program.inputs.values()] == inferred
    assert [(dim.min, dim.max) for dim in program.dims.values()] == ranges
    trial.compare(
        program,
        "numpy",
        [sizes for sizes in trial.points() if not trial.case.fix or trial.case.right(**sizes)],
    )


@pytest.mark.parametrize("name", ["n + m", "pad to a multiple", "a mask"])
def test_specs_with_dims_need_no_example(name, language):
    trial = Trial(name, language)
    specs = [vn.Spec(shape, "float32") for shape in trial.shapes]
    program = vn.export(trial.case.written_in(language), specs, source=language)
    trial.compare(program, "numpy", trial.points()[::7])


@pytest.mark.parametrize("name", ["pairs", "rows of a table"])
def test_specs_are_refused_with_the_same_fix(name, language):
    trial = Trial(name, language)
    function, specs = trial.case.written_in(language), [vn.Spec(shape, "float32") for shape in trial.shapes]
    with pytest.raises(vn.ConstraintError) as caught:
        vn.export(function, specs, source=language)
    assert f"Fix: {trial.case.fix}." in str(caught.value)
    program = vn.export(function, specs, None, caught.value.suggested, source=language)
    trial.compare(program, "numpy", [{"n": 2}, {"n": 16}])


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ((n + m, 2 * n + 2 * m), "Cannot solve m and n"),
        ((n, vn.Dim("n", max=9)), "Two different dims are named 'n'"),
        ((n, n + 1), r"y has 8 on axis 0, but n \+ 1 = 5, since x has n = 4"),
        ((3 * n, m), r"x has 4 on axis 0, but no whole n gives 3 \* n = 4"),
        ((n, vn.Dim("m", max=7)), "y has 8 on axis 0, but m is at most 7"),
    ],
)
def test_dims_that_cannot_be_used(sizes, message, language):
    with pytest.raises(vn.ConstraintError, match=message):
        vn.export(
            lambda x, y: x, (np.ones(4), np.ones(8)), None, [{0: size} for size in sizes], source=language
        )


def test_a_branch_on_data_points_to_cond(language):
    with pytest.raises(vn.TracingError, match=r"vn\.cond"):
        vn.export(lambda x: x if x[0] > 0 else -x, (np.ones(4),), source=language)
    with pytest.raises(vn.VineaError, match=r"vn\.cond"):
        vn.export(lambda x: x if x[x > 0].shape[0] > 2 else -x, (np.ones(4),), source=language)
