"""Finds JAX's activations in a jaxpr, so that each becomes one of Vinea's composites and gets a fast kernel.

Names prove nothing, so each is traced with the installed JAX, and its equations must match one for one.
"""

import functools
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import jax
import numpy as np

from vinea._core import dtypes
from vinea._importers.jax.derivatives import rule_of
from vinea._importers.jax.jaxprs import is_jaxpr, is_literal
from vinea._ops.nn import activations, rectifiers, softmax

_ELEMENTWISE = (
    (jax.nn.relu, rectifiers.relu),
    (jax.nn.relu6, rectifiers.relu6),
    (jax.nn.silu, activations.silu),
    (partial(jax.nn.gelu, approximate=True), partial(activations.gelu, approximate="tanh")),
    (partial(jax.nn.gelu, approximate=False), activations.gelu),
)
_ALONG_AN_AXIS = ((jax.nn.softmax, softmax.softmax), (jax.nn.log_softmax, softmax.log_softmax))
_LAST_STEPS = frozenset({"mul", "div", "copy", "jit", "pjit", "custom_jvp_call"})
# The operands' shapes decide the first, and the others do not change values.
_UNCOMPARED = frozenset({"shape", "sharding", "out_sharding", "jvp_jaxpr_fun", "jvp_jaxpr_thunk", "ctx_mesh"})


def recognised(equation: Any, makers: Mapping[Any, Any]) -> tuple[Callable[[Any], Any], Any] | None:
    """Return the composite that ends in this equation, and the variable that it is applied to."""
    if equation.primitive.name not in _LAST_STEPS or len(equation.outvars) != 1:
        return None
    result = equation.outvars[0].aval
    if dtypes.FROM_NUMPY.get(result.dtype) not in dtypes.REAL_FLOATING:
        return None
    for pattern, own_makers, composite in _patterns(result.dtype, result.ndim):
        bound: dict[Any, Any] = {}
        if _same_equation(pattern.eqns[-1], equation, own_makers, makers, bound):
            operand = bound[pattern.invars[0]]
            if str(operand.aval.shape) == str(result.shape) and operand.aval.dtype == result.dtype:
                return composite, operand
    return None


@functools.cache
def _patterns(dtype: Any, rank: int) -> list[tuple[Any, dict[Any, Any], Any]]:
    pairs: list[Any] = list(_ELEMENTWISE)
    pairs += [
        (partial(theirs, axis=axis), partial(ours, axis=axis))
        for theirs, ours in _ALONG_AN_AXIS
        for axis in range(rank)
    ]
    spec = jax.ShapeDtypeStruct((2,) * rank, dtype)
    traced = [(jax.make_jaxpr(theirs)(spec).jaxpr, ours) for theirs, ours in pairs]
    return [(jaxpr, _makers(jaxpr), ours) for jaxpr, ours in traced]


def _makers(jaxpr: Any) -> dict[Any, Any]:
    return {variable: equation for equation in jaxpr.eqns for variable in equation.outvars}


def _same_equation(
    wanted: Any, found: Any, own: Mapping[Any, Any], makers: Mapping[Any, Any], bound: Any
) -> bool:
    if wanted.primitive is not found.primitive or len(wanted.invars) != len(found.invars):
        return False
    options = [
        (value, found.params.get(key)) for key, value in wanted.params.items() if key not in _UNCOMPARED
    ]
    operands = zip(wanted.invars, found.invars, strict=True)
    return (
        all(_same_value(*pair, own, makers, bound) for pair in operands)
        and all(_same_option(*pair) for pair in options)
        and (found.primitive.name != "custom_jvp_call" or _same_rule(wanted, found))
    )


def _same_rule(wanted: Any, found: Any) -> bool:
    rule = rule_of(found)
    return rule is not None and rule == rule_of(wanted)


def _same_value(
    wanted: Any, found: Any, own: Mapping[Any, Any], makers: Mapping[Any, Any], bound: Any
) -> bool:
    if is_literal(wanted) or is_literal(found):
        return is_literal(wanted) and is_literal(found) and bool(np.array_equal(wanted.val, found.val))
    if wanted in bound or wanted not in own:
        return bound.setdefault(wanted, found) is found
    bound[wanted] = found
    return found in makers and _same_equation(own[wanted], makers[found], own, makers, bound)


def _same_option(wanted: Any, found: Any) -> bool:
    if not is_jaxpr(wanted):
        return str(wanted) == str(found)
    wanted, found = getattr(wanted, "jaxpr", wanted), getattr(found, "jaxpr", found)
    if (
        len(wanted.invars) != len(found.invars)
        or len(found.outvars) != 1
        or len(wanted.eqns) != len(found.eqns)
    ):
        return False
    bound = dict(zip(wanted.invars, found.invars, strict=True))
    return _same_value(wanted.outvars[0], found.outvars[0], _makers(wanted), _makers(found), bound)
