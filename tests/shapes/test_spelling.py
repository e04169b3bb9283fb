"""Sizes and input shapes as an artefact computes them, against Python's own arithmetic."""

import itertools
import operator

import pytest

from vinea._shapes import Dim, InputShapes, evaluate, sym_max, sym_where
from vinea._shapes.division import floordiv
from vinea._shapes.opening import opened
from vinea._shapes.spelling import indicator, spell
from vinea.errors import InputError

N, M = Dim("n", min=0, max=6), Dim("m", max=4)


def combine(kind, left, right):
    return ({"min": min, "max": max}.get(kind) or getattr(operator, kind))(left, right)


@pytest.mark.parametrize(
    ("size", "reference"),
    [
        ((N - 3) // M + N % M * 2, lambda n, m: (n - 3) // m + n % m * 2),
        (sym_max(N * M - 5, 0), lambda n, m: max(n * m - 5, 0)),
        (sym_where(N != 0, floordiv(M, N), 7), lambda n, m: m // n if n else 7),
        (indicator((N == M) | ((N > 4) & (M != 2))), lambda n, m: n == m or (n > 4 and m != 2)),
    ],
)
def test_a_spelled_size_has_its_value(size, reference):
    for n, m in itertools.product(range(7), range(1, 5)):
        assert spell(size, {"n": n, "m": m}, combine) == reference(n, m)


@pytest.mark.parametrize("sizes", [(N, 2 * N + 1), (N + M, 6 - N), (M, N * M), (N + M, N - M + 4)])
def test_open_shapes_accept_what_the_declared_ones_do(sizes):
    declared = InputShapes([("x", sizes)])
    shapes = opened(declared)
    for actual in itertools.product(range(14), repeat=2):
        known = {dim.name: size for dim, size in zip(shapes.shapes[0], actual, strict=True)}
        fits = all(spell(indicator(condition), dict(known), combine) for condition, _ in shapes.conditions)
        if fits:
            known |= {name: evaluate(size, known) for name, size in shapes.derived.items()}
            assert declared.solve([actual]).items() <= known.items()
        else:
            with pytest.raises(InputError):
                declared.solve([actual])
