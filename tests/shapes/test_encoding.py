import json
import math
import random

import pytest

from tests.shapes.generators import (
    SYMBOLIC,
    every_point,
    interpret,
    random_condition,
    random_dims,
    random_size,
)
from vinea._shapes import Dim, decode, encode, evaluate, structural_key, sym_float
from vinea.errors import FormatError

n, m = Dim("n", max=64), Dim("m")
DIMS = {"n": n, "m": m}


def through_json(expression, dims):
    return decode(json.loads(json.dumps(encode(expression), allow_nan=False)), dims)


@pytest.mark.parametrize(
    ("data", "value"),
    [
        (["+", ["*", 2, "n"], 1], 11),
        (["//", ["max", "n", "m"], ["min", "n", 2]], 3),
        (["where", ["not", ["<", "n", "m"]], 0, ["%", "m", "n"]], 2),
        (["or", ["==", "n", 1], ["and", [">", "m", 6], ["!=", "n", "m"]]], True),
        (["fmul", ["fpow", ["float", "n"], 2], ["ftruediv", 1, 2]], 12.5),
        (["fsub", "n", ["inf"]], -math.inf),
    ],
)
def test_the_format_keeps_its_meaning(data, value):
    assert evaluate(decode(data, DIMS), {"n": 5, "m": 7}) == value


def test_round_trip_keeps_structure():
    for expression in (3, True, 0.5, math.inf, n, 2 * n + 1, n**-0.5, -abs(n / m) * 2, sym_float(n), n**-1):
        assert structural_key(through_json(expression, DIMS)) == structural_key(expression)


def test_random_round_trips():
    rng = random.Random(0)
    for index in range(200):
        dims = random_dims(rng, "ab", [2, 6])
        tree = random_size(rng, "ab", 4) if index % 2 else random_condition(rng, "ab")
        decoded = through_json(interpret(tree, dims, SYMBOLIC), dims)
        assert all(evaluate(decoded, point) == interpret(tree, point) for point in every_point(dims)), tree


def nested(depth, wrap):
    data = "m"
    for _ in range(depth):
        data = wrap(data)
    return data


MALFORMED = {
    "null": None,
    "object": {"+": 1},
    "empty": [],
    "no operator": [1, 2],
    "unknown dim": "q",
    "unknown operator": ["**", "n", 2],
    "too few": ["+", "n"],
    "too many": ["//", "n", 2, 3],
    "float as size": ["+", "n", 0.5],
    "bool as size": ["+", "n", True],
    "size as condition": ["and", "n", "m"],
    "zero divisor": ["%", "n", 0],
    "integer power": ["fpow", "n", 10**30],
    "huge int": 10**400,
    "deep": nested(5000, lambda inner: ["+", inner, 1]),
    "long": ["+", *["n"] * 30_000],
    "high degree": ["*", *["n"] * 100],
    "many terms": ["*", *[["+", ["%", "m", k], ["//", "m", k], 1] for k in range(2, 16)]],
    "huge range": nested(12, lambda inner: ["*", ["%", inner, 2**120 + 1], *[["min", "m", 2**120]] * 8]),
    "doubling text": nested(60, lambda inner: ["max", ["*", inner, ["+", "n", "m", 1]], "n"]),
}


@pytest.mark.parametrize("case", MALFORMED)
def test_malformed(case):
    with pytest.raises(FormatError):
        decode(MALFORMED[case], DIMS)
