"""Tells which of JAX's own rules for derivatives are the derivative of what they compute."""

import sys
from typing import Any

import jax
import numpy as np

from vinea._importers.jax.jaxprs import is_literal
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
    # A user may have given the same body another rule, so the rules are compared.
    found = rule_of(equation) if isinstance(own, jax.custom_jvp) else None
    return found is not None and found == _rule(own, body)


def rule_of(equation: Any) -> list[Any] | None:
    """Return the formulas of a `custom_jvp_call` and its rule, or None unless it is a plain function of floats."""
    body = equation.params["call_jaxpr"]
    body = getattr(body, "jaxpr", body)
    if equation.params["num_consts"] or not all(
        jax.numpy.issubdtype(x.aval.dtype, np.inexact) for x in body.invars
    ):
        return None
    alone = body.replace(eqns=[equation.replace(invars=body.invars)], outvars=equation.outvars)
    return _rule(lambda *xs: jax.core.eval_jaxpr(alone, (), *xs), body)


def _rule(function: Any, body: Any) -> list[Any]:
    specs = [
        jax.ShapeDtypeStruct(x.aval.shape, x.aval.dtype, weak_type=x.aval.weak_type) for x in body.invars
    ]
    jaxpr = jax.make_jaxpr(lambda xs, tangents: jax.jvp(function, xs, tangents))(specs, specs).jaxpr
    return _formulas(jaxpr, list(range(len(jaxpr.invars))))


def _formulas(jaxpr: Any, arguments: list[Any]) -> list[Any]:
    """Return each result as nested tuples of primitives, without the calls and broadcasts that `vmap` changes."""
    known = dict(zip(jaxpr.invars, arguments, strict=True)) | {name: object() for name in jaxpr.constvars}

    def read(atoms: Any) -> list[Any]:
        return [str(np.asarray(atom.val)) if is_literal(atom) else known[atom] for atom in atoms]

    for equation in jaxpr.eqns:
        name, operands = equation.primitive.name, read(equation.invars)
        if name in ("jit", "pjit", "custom_jvp_call"):
            inner = equation.params.get("jaxpr") or equation.params["call_jaxpr"]
            results = _formulas(getattr(inner, "jaxpr", inner), operands)
        elif name in ("broadcast_in_dim", "convert_element_type") and not _changes_dtype(equation):
            results = operands
        else:
            results = [(name, place, *operands) for place in range(len(equation.outvars))]
        known.update(zip(equation.outvars, results, strict=True))
    return read(jaxpr.outvars)


def _changes_dtype(equation: Any) -> bool:
    return bool(equation.invars[0].aval.dtype != equation.outvars[0].aval.dtype)
