import random

import pytest

from tests.shapes.generators import every_point, random_dims
from vinea._shapes import Dim, Guard, InputShapes, evaluate, sym_min
from vinea.errors import ConstraintError, InputError

n, m, z = Dim("n", max=512), Dim("m"), Dim("z", min=0)


def vectors(*sizes):
    return InputShapes([(name, (size,)) for name, size in zip("xyzw", sizes, strict=False)])


FAMILIES = [
    lambda a, b: (a + 1, 2 * b),
    lambda a, b: (2 * a + 1, 3 * a, b),
    lambda a, b: (a + b, b, a),
    lambda a, b: ((a + 1) * b, a),
    lambda a, b: (20 - a, b * b),
    lambda a, b: (a + b, a - b + 20),
    lambda a, b: (2 * a + 3 * b, 3 * a + 2 * b),
    lambda a, b: (a * b + a, a * b, b + a * b),
    lambda a, b: (400 - a * a, a + b + b // 2),
    lambda a, b: (sym_min(a, 3), a, a // 2 + b),
]


@pytest.mark.parametrize("family", FAMILIES)
def test_solve_accepts_exactly_the_declared_shapes(family):
    rng = random.Random(0)
    for _ in range(4):
        dims = random_dims(rng, "ab", [0, 3, 7])
        inputs = vectors(*family(*dims.values()))
        valid = {family(*point.values()): point for point in every_point(dims)}
        for sizes, point in valid.items():
            assert inputs.solve([(size,) for size in sizes]) == point
            other = tuple(max(size + rng.randint(-2, 2), 0) for size in sizes)
            if other not in valid:
                with pytest.raises(InputError):
                    inputs.solve([(size,) for size in other])


@pytest.mark.parametrize(
    ("sizes", "actual", "message"),
    [
        ((n, n + 1), (5, 7), "y has 7 on axis 0, but n + 1 = 6, since x has n = 5"),
        ((n, n), (5, 7), "y has 7 on axis 0, but x has n = 5"),
        ((n, m, n * m), (2, 3, 7), "z has 7 on axis 0, but m * n = 6, since x has n = 2 and y has m = 3"),
        ((n,), (0,), "x has 0 on axis 0, but n is at least 1"),
        ((3,), (4,), "x has 4 on axis 0, but must have 3"),
        ((2 * n,), (7,), "x has 7 on axis 0, but no whole n gives 2 * n = 7"),
        (
            (n, n + m),
            (5, 5),
            "y has 5 on axis 0, but m is at least 1, and m + n = 5 needs m = 0, since x has n = 5",
        ),
    ],
    ids=str,
)
def test_messages(sizes, actual, message):
    with pytest.raises(InputError) as caught:
        vectors(*sizes).solve([(size,) for size in actual])
    assert str(caught.value) == message


def test_rank_count_and_range():
    inputs = InputShapes([("x", (m, n)), ("scale", ())])
    assert [dim.name for dim in inputs.dims] == ["m", "n"]
    with pytest.raises(InputError, match=r"^x has 600 on axis 1, but n is at most 512$"):
        inputs.solve([(1, 600), ()])
    with pytest.raises(InputError, match=r"x has shape \(4,\), of rank 1, but must have rank 2: \(m, n\)"):
        inputs.solve([(4,), ()])
    with pytest.raises(InputError, match="takes 2"):
        inputs.solve([(4, 4)])


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ((n + m,), "Cannot solve m and n"),
        ((n, m // 2), "Cannot solve m "),
        ((z, z * m), "Cannot solve m .* z may be 0"),
        ((n, Dim("n")), "Two different dims are named 'n'"),
    ],
)
def test_unsolvable(sizes, message):
    with pytest.raises(ConstraintError, match=message):
        vectors(*sizes)


def test_samples_start_small_and_stay_modest_and_distinct():
    samples = vectors(z, n, m).sample_sizes({"z": 2, "n": 8, "m": 8}, [], 5)
    assert samples[0] == {"z": 0, "n": 1, "m": 1}
    assert len({tuple(sample.values()) for sample in samples}) == 5
    assert all(len(set(sample.values())) == 3 and max(sample.values()) < 64 for sample in samples[1:])
    assert any(sample["n"] % 2 for sample in samples[1:])


def test_samples_obey_checks_and_axes():
    checks = [Guard((n + m) % 4 == 0, "", None), m > 2, Dim("u0") > n]
    samples = vectors(10 - n, m).sample_sizes({"n": 4, "m": 4}, checks, 6)
    assert len(samples) == 6 and {"n": 4, "m": 4} not in samples
    assert all(s["n"] <= 10 and s["m"] > 2 and evaluate(checks[0].condition, s) for s in samples)


def test_samples_run_out():
    assert vectors(Dim("n", max=3)).sample_sizes({"n": 2}, [], 5) == [{"n": 1}, {"n": 3}]
    assert vectors(3).sample_sizes({}, [], 5) == []
