"""Each program gets its verdict in both languages, and whatever is exported agrees with eager PyTorch."""

import pytest

import vinea as vn
from tests.support.backends import BACKENDS, SETTINGS
from tests.verdicts.trial import CASES, LANGUAGES, Trial, reloaded
from vinea._shapes import substitute


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", CASES)
def test_verdict(name, language, tmp_path):
    """Every size runs on NumPy. Programs take turns at the smallest example, and at one of the other backends."""
    trial = Trial(name, language)
    turn, is_other = divmod(list(CASES).index(name) + LANGUAGES.index(language), 2)
    program, points = trial.judge(trial.smallest if is_other and not trial.case.fix else trial.example)
    program = reloaded(program, tmp_path)
    trial.compare(program, "numpy", points)
    if not is_other and turn % 3 == 0:
        trial.compare(program, BACKENDS[1 + turn % 4], [points[0], points[-1]])


@pytest.mark.sweep
@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", CASES)
def test_everywhere(name, language, tmp_path):
    trial = Trial(name, language)
    for example in [trial.example] if trial.case.fix else [trial.smallest, trial.example]:
        program, points = trial.judge(example)
        trial.compare(program, "numpy", points)
        trial.compare(program.decompose(), "numpy", points)
    program = reloaded(program, tmp_path)
    for setting in SETTINGS:
        trial.compare(program, setting, [points[0], points[len(points) // 2], points[-1]])


@pytest.mark.sweep
@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    "name", [name for name, case in CASES.items() if not case.fix and not case.needs_max]
)
def test_without_a_largest_size(name, language):
    trial = Trial(name, language)
    endless = {dim.name: vn.Dim(dim.name, min=dim.min) for dim in trial.dims}
    declared = [
        {axis: substitute(size, endless) for axis, size in enumerate(shape)} for shape in trial.shapes
    ]
    program = trial.export(trial.example, declared)
    assert bool(program.checks) == trial.case.checked, program.checks
    trial.compare(
        program, "numpy", [trial.smallest, *[dict.fromkeys(endless, size) for size in (2, 90, 170)]]
    )
