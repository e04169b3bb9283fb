import random
import time
from collections import Counter

import pytest
import z3

from tests.shapes.generators import SYMBOLIC, Z3, every_point, interpret, random_condition, random_dims
from vinea._shapes import Dim, ShapeEnv, any_of, prove, sym_max, sym_min, sym_where
from vinea.errors import ConstraintError

n, m, b, z = Dim("n"), Dim("m"), Dim("b"), Dim("z", min=0)


def window(size, kernel, stride, padding):
    return (size + 2 * padding - kernel) // stride + 1


@pytest.mark.parametrize("h", [Dim("h", min=32, max=1024), Dim("h")], ids=repr)
def test_convolution_stacks(h):
    size = window(window(h, 7, 2, 3), 3, 2, 1)
    for _ in range(3):
        main, shortcut = window(window(size, 3, 2, 1), 3, 1, 1), size - size // 2
        assert prove(main == shortcut).proved
        assert prove(shortcut >= 1).proved
        size = shortcut
    assert prove(size * 32 >= h).proved
    assert prove(size * 32 == h).refuted


@pytest.mark.parametrize(
    "condition",
    [
        (n + (-n) % 8) // 8 * 8 == n + (-n) % 8,
        sym_min(n, 8) + sym_max(n - 8, 0) == n,
        n // 3 + (n + 1) // 3 + (n + 2) // 3 == n,
        n * (n + 1) % 2 == 0,
        (n * n * n - n) % 6 == 0,
        n * m >= n,
        b * n * m >= b * m,
        n * n >= n,
        n // m * m + n % m == n,
        n // m <= n,
        n % m < m,
        (n + m - 1) // m * m >= n,
        (n + m - 1) // m >= 1,
        b * sym_min(n, 8) + b * sym_max(n - 8, 0) == b * n,
        b * (n // 2) + b * ((n + 1) // 2) == b * n,
        b * m * ((n + 7) // 8) * 8 == b * m * (n + (-n) % 8),
        sym_min(n, m) * sym_max(n, m) == n * m,
        sym_where(n - 5 < 0, 5 - n, n - 5) == abs(n - 5),
        any_of([n % 2 == 0, (n + 1) % 2 == 0]),
    ],
    ids=str,
)
def test_proves(condition):
    assert prove(condition).proved


@pytest.mark.parametrize(
    ("condition", "facts", "sizes"),
    [
        (n != 1, [], {"n": 1}),
        (z > 0, [], {"z": 0}),
        (n <= 1000, [], {"n": 1001}),
        (n != 77_777, [], {"n": 77_777}),
        (n % 64 != 37, [], {"n": 37}),
        (n * n != 1369, [], {"n": 37}),
        (n != 2 * m + 41, [], {"n": 43, "m": 1}),
        (n < 5, [n % 3 == 0, m > 6], {"n": 6, "m": 7}),
        (False, [], {}),
    ],
    ids=str,
)
def test_refutes_with_the_smallest_sizes(condition, facts, sizes):
    assert prove(condition, facts).counterexample == sizes


def test_facts():
    assert prove(z <= m, [z <= n, n <= m]).proved
    assert prove(n % 2 == 0, [n % 4 == 0]).proved
    assert prove(b * m == b * n + b, [m == n + 1]).proved
    assert prove(n // 4 * 4 * b == n * b, [n % 4 == 0]).proved
    assert prove(z * b <= n * b, [z <= n]).proved


def test_a_zero_divisor_is_not_reasoned_away():
    with ShapeEnv({"n": 4, "z": 2}):
        remainder = n % z
    assert prove((z != 0) & (remainder < z)).counterexample == {"n": 1, "z": 0}
    assert not prove(z != 0, [(z == 0) | (remainder == 0)]).proved


def test_unknown_is_its_own_answer():
    verdict = prove(n**3 + m**3 != b**3)
    assert verdict.unknown and verdict.counterexample is None
    with pytest.raises(TypeError):
        bool(verdict)


def test_two_dims_of_one_name_are_refused():
    with pytest.raises(ConstraintError, match="Two different dims"):
        prove(Dim("n", max=3) == Dim("n", max=4))


def holds_everywhere(tree, fact, dims):
    """The oracle's answer, or None if z3 gives up."""
    if all(dim.max is not None and dim.max < 50 for dim in dims.values()):
        return all(interpret(tree, point) for point in every_point(dims) if interpret(fact, point))
    variables = {name: z3.Int(name) for name in dims}
    solver = z3.Solver()
    solver.set("rlimit", 300_000)
    for name, dim in dims.items():
        solver.add(variables[name] >= dim.min, dim.max is None or variables[name] <= dim.max)
    solver.add(interpret(fact, variables, Z3), z3.Not(interpret(tree, variables, Z3)))
    return {"unsat": True, "sat": False}.get(str(solver.check()))


def run_against_oracle(seed, count, widths, depth=2, linear=False):
    rng, tally = random.Random(seed), Counter()
    for _ in range(count):
        dims = random_dims(rng, "ab", widths)
        tree = random_condition(rng, "ab", depth, linear)
        fact = random_condition(rng, "ab", 1, linear) if rng.random() < 0.3 else ("eq", 0, 0)
        condition, premise = (interpret(part, dims, SYMBOLIC) for part in (tree, fact))
        start = time.process_time()
        verdict = prove(condition, [premise])
        tally["seconds"] += time.process_time() - start
        tally[verdict.status] += 1
        tally["trivial"] += isinstance(condition, bool)
        if verdict.proved:
            answer = holds_everywhere(tree, fact, dims)
            assert answer is not False, (tree, fact, dims)
            tally["oracle gave up"] += answer is None
        elif verdict.refuted:
            point = {name: dim.min for name, dim in dims.items()} | verdict.counterexample
            assert all(dim.bounds[0] <= point[name] <= dim.bounds[1] for name, dim in dims.items())
            assert interpret(fact, point) and not interpret(tree, point), (tree, fact, dims)
    return tally


@pytest.mark.parametrize(("widths", "linear"), [([2, 7, 20], False), ([None], True), ([None, 40], False)])
def test_against_brute_force_and_z3(widths, linear):
    tally = run_against_oracle(0, 200, widths, linear=linear)
    assert min(tally["proved"], tally["refuted"]) > 50
    assert tally["unknown"] <= 2


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("widths", "depth", "linear"),
    [([2, 7, 20, 40], 3, False), ([None, None, 1000], 3, True), ([None], 2, False)],
)
def test_sweep(widths, depth, linear):
    tally = run_against_oracle(1, 3000, widths, depth, linear)
    print(dict(tally))
    assert tally["unknown"] <= 30
