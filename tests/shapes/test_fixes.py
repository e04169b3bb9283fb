import random

import pytest

from tests.shapes.generators import SYMBOLIC, every_point, interpret, random_condition, random_dims
from vinea._shapes import Dim, InputShapes, describe_fix, evaluate, prove, substitute, suggest, sym_min

n, m, r = Dim("n", max=64), Dim("m", max=64), Dim("r")
a, b = Dim("a"), Dim("b")
DIMS = [n, m, r, a, b]


@pytest.mark.parametrize(
    ("conditions", "examples", "text"),
    [
        ([n == m - 1], {"n": 4, "m": 5}, "m = n + 1; n = Dim('n', min=1, max=63)"),
        ([(a == b - 1) | (a == 1) | (b == 2)], {"a": 1, "b": 2}, "b = a + 1"),
        ([n % 2 == 0], {"n": 4}, "n = 2 * k, with k = Dim('k', min=1, max=32)"),
        ([n % 2 == 0], {}, "n = 2 * k, with k = Dim('k', min=1, max=32)"),
        ([n % 4 == 1], {"n": 5}, "n = 4 * k + 1, with k = Dim('k', min=0, max=15)"),
        ([a // 32 * 32 == a], {"a": 224}, "a = 32 * k, with k = Dim('k', min=1)"),
        ([n != 1], {"n": 5}, "n = Dim('n', min=2, max=64)"),
        ([a <= 16], {"a": 5}, "a = Dim('a', min=1, max=16)"),
        ([sym_min(n, 16) == n], {"n": 5}, "n = Dim('n', min=1, max=16)"),
        ([r == n + m], {"n": 4, "m": 5, "r": 9}, "r = m + n"),
        ([r == n * m], {"n": 4, "m": 5, "r": 20}, "r = m * n"),
        ([a <= b], {"a": 4, "b": 6}, "b = a + k, with k = Dim('k', min=0)"),
        ([a + b <= 512], {"a": 4, "b": 6}, "a = Dim('a', min=1, max=256); b = Dim('b', min=1, max=256)"),
        ([a + b <= 512], {"a": 400, "b": 6}, "a = Dim('a', min=1, max=400); b = Dim('b', min=1, max=112)"),
        ([2 * a == 3 * b], {"a": 6, "b": 4}, "a = 3 * k, with k = Dim('k', min=1); b = 2 * k"),
        ([a % b == 0], {"a": 12, "b": 4}, "a = b * k, with k = Dim('k', min=1)"),
        ([n == 4], {"n": 4}, "n = 4"),
        (
            [n % 2 == 0, m == n // 2, n <= 40, r != 1, n % 3 == 0],
            {"n": 12, "m": 6, "r": 3},
            "n = 6 * k, with k = Dim('k', min=1, max=6); m = 3 * k; r = Dim('r', min=2)",
        ),
        ([a // 2 <= a, Dim("u0") > n], {"n": 4}, ""),
        ([n == 5], {"n": 4}, ""),
    ],
    ids=str,
)
def test_suggestions(conditions, examples, text):
    assert describe_fix(suggest(DIMS, examples, conditions), DIMS) == text


def test_a_new_root_gets_a_free_name():
    k = Dim("k")
    assert describe_fix(suggest([k], {"k": 4}, [k % 2 == 0]), [k]) == "k = 2 * k2, with k2 = Dim('k2', min=1)"


def check_random_suggestions(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        dims = random_dims(rng, "ab", [5, 12])
        example = {name: rng.randint(dim.min, dim.max) for name, dim in dims.items()}
        trees = [random_condition(rng, "ab") for _ in range(rng.randint(1, 3))]
        trees = [tree if interpret(tree, example) else ("not", tree) for tree in trees]
        conditions = [interpret(tree, dims, SYMBOLIC) for tree in trees]
        fix = suggest(list(dims.values()), example, conditions)
        sizes = dims | fix
        inputs = InputShapes([("x", tuple(sizes.values()))])
        inputs.solve([tuple(example.values())])
        assert all(prove(substitute(condition, fix)).proved for condition in conditions), trees
        for point in every_point({dim.name: dim for dim in inputs.dims}):
            values = {name: evaluate(size, point) for name, size in sizes.items()}
            assert all(dim.min <= values[name] <= dim.max for name, dim in dims.items()), trees
            assert all(interpret(tree, values) for tree in trees), trees


def test_random_suggestions_are_valid():
    check_random_suggestions(0, 100)


@pytest.mark.sweep
def test_sweep():
    check_random_suggestions(1, 1500)
