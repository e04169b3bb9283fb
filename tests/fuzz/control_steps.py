"""Branches and loops, whose bodies are random blocks of their own."""

import textwrap

import numpy as np

from tests.fuzz import plain
from tests.fuzz.blocks import Rejected, step

_DEEPEST = 2


def _body(b, condition="True"):
    if b.depth >= _DEEPEST:
        raise Rejected
    return b.inner(condition)


def _define(name, parameters, body, results):
    lines = "\n".join([*[x.text for x in body.steps], f"return {results}"])
    return f"def {name}({', '.join(map(str, parameters))}):\n{textwrap.indent(lines, '    ')}\n"


def _like(body, x):
    """Grow a body, and return an expression of its last step with the shape and dtype of the float `x`."""
    body.grow(body.one(0, 1, 2, 3))
    last = body.variables[-1]
    if last.from_data or body.sizes(last) != body.sizes(x):
        last = f"vn.divide(vn.sum(vn.astype({last}, 'float32')), 16)"
    return f"vn.astype(vn.tanh(vn.add({x}, {last})), '{x.dtype}')"


def _changing(body, x, values):
    """Return a parameter of a loop body. A float counts as rounded, since it may be in a later turn."""
    tolerance = max(x.tolerance, plain.TOLERANCE.get(x.dtype.name, 0))
    return body.parameter(values, tolerance=tolerance, scale=x.scale, from_data=x.from_data)


@step(2)
def branch_on_data(b):
    x, flag = b.pick("f"), b.pick("iuf", exact=True)
    text = ""
    for name in ("$_true", "$_false"):
        body = _body(b)
        text += _define(name, [], body, x if b.chance(0.25) else _like(body, x))
    return f"{text}$ = vn.cond(vn.greater(vn.sum(vn.astype({flag}, 'int64')), 0), $_true, $_false)"


@step(1)
def guarded(b):
    """A branch that would raise if it ran, or if its checks were made outside it."""
    x, _ = b.with_axis("if", exact=True)
    mask, other = f"vn.greater({x}, 1)", f"lambda: vn.zeros((), dtype='{x.dtype}')"
    count = f"vn.count_nonzero({mask})"
    return b.one(
        f"vn.cond(vn.any({mask}), lambda: vn.max({x}[{mask}]), {other})",
        f"vn.cond({x}.size > 2, lambda: vn.reshape({x}, (-1,))[2], {other})",
        f"vn.cond({x}.size > 0, lambda: vn.min({x}), {other})",
        f"vn.cond(vn.less({count}, 3), lambda: {b.constant((3,), x.dtype)}[{count}], {other})",
    )


@step(2)
def branch_on_sizes(b):
    condition = f"{b.size()} {b.one('> 1', '> 2', '== 1', '% 2 == 0', f'< {b.size()}')}"
    first, second = _body(b, condition), _body(b, f"not ({condition})")
    first.grow(b.one(1, 2, 3))
    second.grow(b.one(0, 1, 2))
    x = first.variables[-1]
    y = second.pick(ranks=[x.ndim], where=lambda y: y.kind == "f" if x.kind == "f" else not y.tolerance)
    if any(result.from_data and result in body.steps for result, body in ((x, first), (y, second))):
        raise Rejected  # A size that a branch finds cannot leave it.
    text = _define("$_true", [], first, x) + _define("$_false", [], second, f"vn.astype({y}, '{x.dtype}')")
    return f"{text}$ = vn.cond({condition}, $_true, $_false)"


@step(1)
def loop(b):
    x, body = b.pick("f"), _body(b)
    count = body.parameter([np.asarray(0) for _ in b.scopes])
    carry = _changing(body, x, [scope[x.name] for scope in b.scopes])
    text = _define("$_body", [count, carry], body, f"vn.add({count}, 1), {_like(body, carry)}")
    limit = b.one(0, 2, f"{b.size()} % 4")
    return f"{text}$ = vn.while_loop(lambda count, _: vn.less(count, {limit}), $_body, (0, {x}))[1]"


@step(2)
def scan(b):
    x, body = b.pick("f"), _body(b)
    xs, _ = b.with_axis(where=lambda xs: max(b.sizes(xs)[0]) <= 10)
    carry = _changing(body, x, [scope[x.name] for scope in b.scopes])
    columns = [scope[xs.name] for scope in b.scopes]
    row = _changing(body, xs, [c[0] if len(c) else np.zeros(c.shape[1:], c.dtype) for c in columns])
    after = _like(body, carry)
    y = body.pick(where=lambda y: not (y.from_data and y in body.steps))
    text = _define("$_step", [carry, row], body, f"{after}, {y}")
    return f"{text}$ = vn.scan($_step, {x}, {xs}, reverse={b.chance(0.3)})[{b.one(0, 1)}]"
