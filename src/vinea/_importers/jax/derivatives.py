"""Tells which of JAX's own rules for derivatives are the derivative of what they compute."""

import sys
from collections.abc import Callable
from typing import Any

import jax

from vinea._importers.jax.locations import jax_function

_MODULES = {
    "jax.nn": ("relu", "relu6", "log1mexp"),
    "jax._src.lax.other": ("logaddexp", "logaddexp2"),
    "jax.scipy.special": ("logit",),
}


def stand_ins(jaxpr: Any) -> dict[str, str]:
    """Return the rows that replace those of some primitives in this jaxpr.

    `jnp.linalg.solve` hides its factors from differentiation and has a rule instead. Differentiating
    through them gives the same.
    """
    steps = [equation.primitive.name for equation in jaxpr.eqns] if jax_function(jaxpr) == "solve" else []
    is_whole = all(steps.count(name) == 1 for name in ("stop_gradient", "lu", "custom_linear_solve"))
    return {"stop_gradient": "copy", "custom_linear_solve": "direct_solve"} if is_whole else {}


def keeps_derivative(equation: Any) -> bool:
    """Say whether the body of a `custom_jvp_call` may be differentiated in place of its rule."""
    body = equation.params["call_jaxpr"]
    body = getattr(body, "jaxpr", body)
    name = jax_function(body)
    if body.debug_info is None and body.eqns:
        # JAX 0.4 names only the jitted function inside.
        name = body.eqns[0].params.get("name")
    modules = [sys.modules.get(module) for module, names in _MODULES.items() if name in names]
    own = getattr(modules[0], str(name), None) if modules else None
    if not isinstance(own, jax.custom_jvp) or equation.params["num_consts"]:
        return False
    # A user may have given the same body another rule, so the rules are compared.
    alone = body.replace(eqns=[equation.replace(invars=body.invars)], outvars=equation.outvars)
    specs = [
        jax.ShapeDtypeStruct(x.aval.shape, x.aval.dtype, weak_type=x.aval.weak_type) for x in body.invars
    ]
    if not all(jax.numpy.issubdtype(spec.dtype, jax.numpy.inexact) for spec in specs):
        return False
    return _rule(lambda *xs: jax.core.eval_jaxpr(alone, (), *xs), specs) == _rule(own, specs)


def _rule(function: Callable[..., Any], specs: list[Any]) -> str:
    return str(jax.make_jaxpr(lambda xs, tangents: jax.jvp(function, xs, tangents))(specs, specs))
