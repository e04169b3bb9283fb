import math

import numpy as np
import pytest

from vinea._shapes import Dim, ShapeEnv, SymFloat, evaluate, substitute, sym_float, to_source

n = Dim("n")

EXACT = [
    lambda n: math.floor(n * 2.0),
    lambda n: math.floor(n * 0.5),
    lambda n: math.floor(sym_float(n) * 1.5 + 0.25),
    lambda n: math.ceil(n / 8),
    lambda n: math.ceil(n / 3),
    lambda n: math.floor(100 / n),
    lambda n: math.trunc((7 - n) / 2),
    lambda n: round(n / 2),
    lambda n: round((9 - n) / 6),
    lambda n: math.floor(n * 0.1),
    lambda n: math.trunc(0.7 * n),
    lambda n: n / 3 > 1.5,
    lambda n: n / 2 > 3,
    lambda n: n / 3 == 2,
    lambda n: 0.5 * n <= 2.3,
    lambda n: n < 2.5,
    lambda n: n == 2.0,
    lambda n: n != 2.5,
    lambda n: n > 1e-320,
    lambda n: n < 1e308,
    lambda n: n < math.inf,
    lambda n: n == math.nan,
]
LAZY = [
    lambda n: n / 2,
    lambda n: 1 / n,
    lambda n: n**-0.5,
    lambda n: n**-2,
    lambda n: 0.9**n,
    lambda n: np.float64(0.1) * (n + 1) - n / 7,
    lambda n: -abs(3.5 - n) % 2,
    lambda n: (-(n / 4)) ** 2 // 0.3,
    lambda n: sym_float(n // 2) * math.inf,
]


@pytest.mark.parametrize("formula", EXACT)
def test_exact_results_need_no_guard(formula):
    with ShapeEnv({"n": 5}) as env:
        result = formula(n)
    assert not env.violations and not env.checks
    for size in [*range(1, 200), 10**9 + 7]:
        assert evaluate(result, {"n": size}) == formula(size)


@pytest.mark.parametrize("formula", LAZY)
def test_lazy_arithmetic_is_pythons(formula):
    result = formula(n)
    assert isinstance(result, SymFloat)
    for size in range(2, 20):
        assert evaluate(result, {"n": size}) == formula(size)
        assert substitute(result, {"n": size}) == formula(size)
        assert eval(to_source(result, {"n": "size"}), {"size": size}) == formula(size)


@pytest.mark.parametrize(
    "formula",
    [
        lambda n: math.floor(n / 49 * 49),
        lambda n: math.floor(n * 2.0**50 / 3),
        lambda n: math.ceil(n * 0.1),
        lambda n: round(0.3 * n - 2.2),
        lambda n: math.trunc((20 - n) / 0.7),
        lambda n: math.floor(n**0.5),
        lambda n: math.floor((n - 3.0) ** 0.5),
        lambda n: n**0.5 < 3,
        lambda n: n * 0.1 == 0.7,
        lambda n: n * 0.3 % 2 > 1,
    ],
)
def test_what_may_round_is_right_as_far_as_its_guards_go(formula):
    with ShapeEnv({"n": 5}) as env:
        result = formula(n)
    sizes = [size for size in range(1, 700) if all(evaluate(fact, {"n": size}) for fact in env.facts)]
    assert len(sizes) > 20 and len(env.violations) == 1
    assert [evaluate(result, {"n": size}) for size in sizes] == list(map(formula, sizes))


@pytest.mark.parametrize(
    "formula", [lambda n: float(n / 2), lambda n: math.ceil(0.1 * n / (n + 1)), math.sqrt]
)
def test_other_floats_are_specialised(formula):
    with ShapeEnv({"n": 5}) as env:
        assert formula(n) == formula(5)
    assert [str(guard.condition) for guard in env.violations] == ["n == 5"]


def test_dividing_by_a_size_that_may_be_zero_is_a_guard():
    with ShapeEnv({"z": 2}) as env:
        1 / Dim("z", min=0)
    assert [guard.counterexample for guard in env.violations] == [{"z": 0}]
