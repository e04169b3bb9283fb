"""What a program checks on each call, on every backend and after loading."""

import re

import numpy as np
import pytest
import torch

import vinea as vn
from tests.verdicts.case import n
from tests.verdicts.trial import LANGUAGES, Trial, reloaded
from vinea._cli.main import main

MESSAGES = {
    "n + 1": {
        (5, 7): "y has 7 on axis 0, but n + 1 = 6, since x has n = 5",
        (0, 1): "x has 0 on axis 0, but n is at least 1",
        (65, 66): "x has 65 on axis 0, but n is at most 64",
    },
    "n + m": {(2, 3, 4): "r has 4 on axis 0, but m + n = 5, since p has n = 2 and q has m = 3"},
    "10 - n": {(3, 3): "q has 3 on axis 0, but 10 - n = 7, since p has n = 3"},
    "a hidden root": {
        (4, 6): "x has 4 on axis 0, but no whole n gives 2 * n + 1 = 4",
        (5, 9): "y has 9 on axis 0, but 3 * n = 6, since x has n = 2",
    },
}


def few_positive(check, x):
    kept = x[x > 0]
    check(kept.shape[0] <= 2)
    return kept * 2


@pytest.fixture(scope="module", params=LANGUAGES)
def checked(request):
    check = torch._check if request.param == "torch" else vn.check
    example = np.array([1, -1, -1, 1], np.float32)
    return vn.export(lambda x: few_positive(check, x), (example,), None, ({0: n},), source=request.param)


@pytest.mark.parametrize("name", MESSAGES)
def test_sizes_are_checked_by_name(name, backend, tmp_path):
    trial = Trial(name, "vinea")
    program = trial.export(trial.example)
    for run in (program.to(backend), reloaded(program, tmp_path).to(backend)):
        for lengths, message in MESSAGES[name].items():
            with pytest.raises(vn.InputError, match=re.escape(message)):
                run(*vn.to_backend([np.ones(length, np.float32) for length in lengths], backend))


def test_a_check_on_a_size_from_data(checked, backend, tmp_path):
    run = reloaded(checked, tmp_path).to(backend)
    assert vn.to_numpy(run(np.array([-1, 3, -2], np.float32))).tolist() == [6]
    with pytest.raises(vn.InputError, match=r"needs u0 <= 2, but u0 = 3.*test_calls\.py"):
        run(np.ones(3, np.float32))


def test_inspect_shows_the_checks(checked, tmp_path, capsys):
    checked.save(tmp_path / "checked.vinea")
    assert main(["inspect", str(tmp_path / "checked.vinea")]) == 0
    assert re.search(r"Checked on each call\s+u0 <= 2", capsys.readouterr().out)


def test_what_is_neither_proved_nor_refuted_is_checked(backend, tmp_path):
    def no_sum_of_cubes(x, y, z):
        a, b, c = x.shape[0], y.shape[0], z.shape[0]
        return x + 1 if a**3 + b**3 != c**3 + 1_000_000 * (a + 300) else None

    dims = [{0: vn.Dim(name)} for name in "abc"]
    program = reloaded(vn.export(no_sum_of_cubes, [np.ones(2, np.float32)] * 3, None, dims), tmp_path)
    assert len(program.checks) == 1
    run = program.to(backend)
    assert vn.to_numpy(run(*[np.ones(1, np.float32)] * 3)).tolist() == [2]
    with pytest.raises(vn.InputError, match="a = 700, b = 1000, c = 700"):
        run(*[np.ones(size, np.float32) for size in (700, 1000, 700)])


def test_jax_compiles_the_parts_around_a_size_from_data(monkeypatch):
    from vinea._core.registry import get_backend

    def function(x):
        scaled = vn.exp(x) * 2
        return vn.sum(vn.tanh(scaled[scaled > 2]) + 1)

    jax, parts = get_backend("jax"), []
    compile_part = jax.compile
    monkeypatch.setattr(jax, "compile", lambda *args: parts.append(args[-1]) or compile_part(*args))
    x = np.array([1, -1, 2], np.float32)
    found = vn.export(function, (x,), None, ({0: n},)).to("jax")(x)
    np.testing.assert_allclose(found, (np.tanh(2 * np.exp([1, 2])) + 1).sum(), rtol=1e-6)
    before, after = parts
    assert {"exp", "multiply", "greater"} <= before and {"tanh", "add"} <= after


def test_looking_a_size_up_in_a_set_asks_for_its_value():
    for function in (lambda x: -x if x.shape[0] in {1, 2} else x, lambda x: x * {(1,): 2}.get(x.shape, 3)):
        with pytest.raises(vn.ConstraintError, match="n = 6"):
            vn.export(function, (np.ones(6),), None, ({0: n},))


def test_an_array_in_place_of_a_size_is_refused_as_when_eager():
    with pytest.raises(vn.DTypeError, match="Python scalars"):
        vn.export(lambda x: vn.arange(vn.sum(x > 0)), (np.ones(3),))
