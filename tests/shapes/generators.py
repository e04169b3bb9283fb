"""Seeded random expressions as plain trees, with a meaning over ints, symbolic sizes and z3 terms."""

import itertools
import operator

import z3

from vinea._shapes import Dim, all_of, any_of, sym_max, sym_min, sym_not, sym_where

RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_COMMON = {**RELATIONS, "+": operator.add, "-": operator.sub, "*": operator.mul}
PYTHON = {
    **_COMMON,
    "//": operator.floordiv,
    "%": operator.mod,
    "min": min,
    "max": max,
    "where": lambda condition, a, b: a if condition else b,
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.not_,
}
SYMBOLIC = {
    **PYTHON,
    "min": sym_min,
    "max": sym_max,
    "where": sym_where,
    "and": lambda *parts: all_of(parts),
    "or": lambda *parts: any_of(parts),
    "not": sym_not,
}


def _z3_floordiv(a, b):
    # z3 rounds down only for a positive divisor.
    return z3.If(b > 0, a / b, (-a) / (-b))


Z3 = {
    **_COMMON,
    "//": _z3_floordiv,
    "%": lambda a, b: a - b * _z3_floordiv(a, b),
    "min": lambda a, b: z3.If(a < b, a, b),
    "max": lambda a, b: z3.If(a < b, b, a),
    "where": z3.If,
    "and": z3.And,
    "or": z3.Or,
    "not": z3.Not,
}


def interpret(tree, values, meaning=PYTHON):
    if isinstance(tree, str):
        return values[tree]
    if isinstance(tree, int):
        return z3.IntVal(tree) if meaning is Z3 else tree
    return meaning[tree[0]](*(interpret(operand, values, meaning) for operand in tree[1:]))


def random_dims(rng, names, widths):
    dims = {}
    for name in names:
        low, width = rng.choice([0, 0, 1, 1, 2, 5]), rng.choice(widths)
        dims[name] = Dim(name, min=low, max=None if width is None else low + width)
    return dims


def every_point(dims):
    for point in itertools.product(*(range(dim.min, dim.max + 1) for dim in dims.values())):
        yield dict(zip(dims, point, strict=True))


def random_size(rng, names, depth, linear=False):
    if depth == 0:
        return rng.choice(names) if rng.random() < 0.75 else rng.randint(-4, 9)
    left, right = (random_size(rng, names, below, linear) for below in (depth - 1, rng.randrange(depth)))
    kind = rng.choice(["+", "+", "-", "*", "*", "//", "//", "%", "%", "min", "max", "where"])
    if kind == "where":
        return kind, (rng.choice(list(RELATIONS)), rng.choice(names), rng.randint(0, 8)), left, right
    if kind in ("*", "//", "%") and (linear or rng.random() < 0.7):
        return kind, left, rng.choice([2, 2, 3, 4, 5, 6, 8, -1, -2, -3])
    if kind in ("//", "%"):
        divisor = rng.choice([("max", right, 1), ("+", rng.choice(names), 1), ("-", -1, rng.choice(names))])
        return kind, left, divisor
    return kind, left, right


def random_condition(rng, names, depth=2, linear=False):
    """Half are arbitrary, and so mostly false. Half are laws, a third of which are off by one."""
    a, b = (random_size(rng, names, rng.randint(0, depth), linear) for _ in range(2))
    draw = rng.random()
    if draw < 0.35:
        return rng.choice(list(RELATIONS)), a, b
    if draw < 0.5:
        first, second = (random_condition(rng, names, max(depth - 1, 1), linear) for _ in range(2))
        return rng.choice(["and", "or"]), ("not", first), second
    d = rng.choice([2, 3, 4, 8])
    relation, left, right = rng.choice(
        [
            ("eq", ("+", ("*", ("//", a, d), d), ("%", a, d)), a),
            ("eq", ("+", ("min", a, b), ("max", a, b)), ("+", a, b)),
            ("eq", ("+", ("//", a, 2), ("//", ("+", a, 1), 2)), a),
            ("eq", ("//", ("min", a, b), d), ("min", ("//", a, d), ("//", b, d))),
            ("eq", ("%", ("+", ("%", a, d), b), d), ("%", ("+", a, b), d)),
            ("le", ("+", ("//", a, d), ("//", b, d)), ("//", ("+", a, b), d)),
            ("le", ("*", ("//", a, d), d), a),
            ("le", ("min", a, b), ("//", ("+", a, b), 2)),
        ]
    )
    return relation, left, ("+", right, rng.choice([0, 0, -1]))
