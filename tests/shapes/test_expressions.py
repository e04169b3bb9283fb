import copy
import pickle
import random

import numpy as np
import pytest

from tests.shapes.generators import (
    SYMBOLIC,
    every_point,
    interpret,
    random_condition,
    random_dims,
    random_size,
)
from vinea._shapes import (
    Condition,
    Dim,
    Size,
    Symbolic,
    SymBool,
    all_of,
    any_of,
    evaluate,
    roots,
    structural_key,
    substitute,
    sym_max,
    sym_min,
    sym_not,
    sym_where,
    to_source,
)
from vinea.errors import ArgumentError, ConstraintError, DTypeError

n, m, z = Dim("n", max=64), Dim("m"), Dim("z", min=0)


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        (1 + n * 2, "2 * n + 1"),
        (10 - n, "10 - n"),
        ((2 * n + 1) // 2, "n"),
        (sym_min(n, 100), "n"),
        (sym_min(8, n), "min(n, 8)"),
        (sym_min(sym_min(m, 8), 4), "min(m, 4)"),
        (sym_min(m // 2, m), "m // 2"),
        (sym_max(n, 0), "n"),
        ((n - 1) // 2 + 1, "(n + 1) // 2"),
        (m // 2 // 3, "m // 6"),
        (-(-m // 8), "(m + 7) // 8"),
        (n * m // n, "m"),
        ((n * m + m) // (n + 1), "m"),
        (n * m * 3 // (m * 2), "3 * n // 2"),
        (n % 100, "n"),
        ((-n) % 8, "(-n) % 8"),
        (sym_max(sym_max(m - 2, 0) - 3, 0), "max(m - 5, 0)"),
        ((4 * m + 2) % 8, "4 * (m % 2) + 2"),
        ((n + 1) ** 2, "n * n + 2 * n + 1"),
        (abs(-n), "n"),
        (divmod(2 * m + 1, 2)[0], "m"),
        (sym_where(n > 3, n, m), "n if n >= 4 else m"),
        (2 * n < 9, "n <= 4"),
        (n == m - 1, "m == n + 1"),
        (~((n == 3) | (m < n)), "n != 3 and m >= n"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_simplifies_and_prints(expression, text):
    assert str(expression) == text


def test_constant_results_are_plain():
    results = [n - n, n * 0, n // 65, (m + (-m) % 8) % 8, n * m * 384 % (n * m * 32), n**0, 3 % (m + 3)]
    assert [(type(result), result) for result in results] == [(int, v) for v in (0, 0, 0, 0, 0, 1, 3)]
    assert (n >= 1) is True
    assert (n > 64) is False
    assert (2 * n == 2 * m + 1) is False
    assert (n + m == m + n) is True


@pytest.mark.parametrize("sliced", [lambda x: x - sym_min(x, 2), lambda x: sym_max(x - sym_min(2, x), 0)])
def test_slices_of_slices_stay_short(sliced):
    size = z
    for _ in range(16):
        size = sliced(size)
    assert len(str(size)) < 500
    assert [evaluate(size, {"z": length}) for length in range(40)] == [0] * 32 + list(range(8))


def test_ranges():
    assert ((2 * n + 1).min, (2 * n + 1).max) == (3, 129)
    assert ((10 - m).min, (10 - m).max) == (None, 9)
    assert ((z * m).min, (z * m).max) == (0, None)


def test_numpy_scalars_are_sizes_and_arrays_are_not():
    assert str(np.int64(2) * n + np.uint8(1)) == "2 * n + 1"
    assert isinstance(np.int32(3) < n, SymBool)
    assert n.__add__(np.array(3)) is NotImplemented

    class Other:
        def __index__(self):
            raise AssertionError("an array must not be asked for its value")

        def __rmul__(self, size):
            return "reflected"

    assert n * Other() == "reflected"
    assert (n == "n") is False


def test_dim():
    assert repr(n) == "Dim('n', min=1, max=64)"
    assert repr(z) == "Dim('z', min=0)"
    assert repr(Dim.AUTO) == "Dim.AUTO"
    assert {n: "found"}[Dim("n", max=np.int64(64))] == "found"
    assert structural_key(n) != structural_key(Dim("n"))
    assert (n + 1) - 1 is n


@pytest.mark.parametrize(
    ("name", "limits"),
    [("a b", {}), (3, {}), ("n", {"min": -1}), ("n", {"min": 1.5}), ("n", {"max": 0}), ("n", {"max": True})],
)
def test_bad_dim(name, limits):
    with pytest.raises(ArgumentError):
        Dim(name, **limits)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copies(clone):
    for expression in (n, sym_where(n > 3, m // 2, sym_min(n, m)), (n > 3) | (m == n), n**-0.5):
        copied = clone(expression)
        assert type(copied) is type(expression)
        assert structural_key(copied) == structural_key(expression)
        assert evaluate(copied, {"n": 4, "m": 9}) == evaluate(expression, {"n": 4, "m": 9})
    assert clone(Dim.AUTO) is Dim.AUTO


def test_plain_values_pass_through():
    assert (sym_min(2, 3), sym_max(2, 3), sym_where(False, 1, 2), sym_not(False)) == (2, 3, 2, True)
    assert (all_of([]), any_of([]), all_of([n > 3, False]), any_of([n > 3, True])) == (
        True,
        False,
        False,
        True,
    )
    assert (roots(3), evaluate(3, {}), substitute(3, {"n": 1}), to_source(-3, {})) == ((), 3, 3, "-3")
    assert isinstance(3, Size) and isinstance(True, Condition) and not isinstance(3, Symbolic)
    with pytest.raises(DTypeError):
        sym_min(n, 2.5)


def test_no_answer_is_guessed_without_an_environment():
    assert bool(m // 2 <= m)
    assert not bool(m // 2 > m)
    for ask in (lambda: bool(n > 3), lambda: bool(z), lambda: range(n), lambda: float(n), lambda: n // z):
        with pytest.raises(ConstraintError):
            ask()
    with pytest.raises(ZeroDivisionError):
        n % 0


@pytest.mark.parametrize("seed", range(4))
def test_simplified_forms_agree_with_python(seed):
    rng = random.Random(seed)
    for index in range(100):
        dims = random_dims(rng, "ab", [0, 3, 6, 9])
        tree = random_size(rng, "ab", 4) if index % 3 else random_condition(rng, "ab")
        expression = interpret(tree, dims, SYMBOLIC)
        source = compile(to_source(expression, {"a": "x", "b": "y"}), "size", "eval")
        for point in every_point(dims):
            expected = interpret(tree, point)
            assert evaluate(expression, point) == expected, (tree, point)
            assert eval(source, {"x": point["a"], "y": point["b"]}) == expected, (tree, point)
            if isinstance(expression, Size) and isinstance(expression, Symbolic):
                assert expression.min <= expected <= expression.max, (tree, point)
        assert substitute(expression, point) == expected
        partly = substitute(
            expression, {"a": dims["a"].max - Dim("c", min=0, max=dims["a"].max - dims["a"].min)}
        )
        assert evaluate(partly, {"b": point["b"], "c": 0}) == expected, tree
