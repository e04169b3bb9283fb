"""Calls, branches, loops, and functions with a derivative of their own."""

from collections.abc import Sequence
from typing import Any

from vinea._core import dtypes
from vinea._importers.jax.derivatives import keeps_derivative
from vinea._importers.jax.rows.known import known_number
from vinea._importers.jax.rows.table import Body, row
from vinea._ops import control, reductions
from vinea._ops.comparison import where
from vinea._ops.creation import full
from vinea._ops.gradients import refuse_gradient
from vinea._ops.shaping import with_shape


@row(
    "jit pjit closed_call core_call call remat remat2 checkpoint composite",
    ignoring=None,
    elementwise=True,
    keys=True,
)
def call(*operands: Any, jaxpr: Any = None, call_jaxpr: Any = None) -> Any:
    return (jaxpr or call_jaxpr)(*operands)


def _without_gradient(results: Sequence[Any], operands: Sequence[Any], what: str) -> list[Any]:
    def is_float(x: Any) -> bool:
        return x is not None and x.dtype in dtypes.FLOATING

    sources = list(filter(is_float, operands))
    reason = (
        f"{what}, which a program does not carry. "
        "Write it with jax.lax.stop_gradient, as in x + stop_gradient(jnp.round(x) - x), or export jax.grad of it"
    )
    return [refuse_gradient(y, sources, reason) if sources and is_float(y) else y for y in results]


def _name_of(body: Body) -> str:
    return (getattr(body.jaxpr.debug_info, "func_src_info", None) or "a function").partition(" at ")[0]


@row("custom_jvp_call", ignoring=None, elementwise=True, keys=True)
def custom_jvp(*operands: Any, call_jaxpr: Body, equation: Any) -> Any:
    results = call_jaxpr(*operands)
    if keeps_derivative(equation):
        return results
    return _without_gradient(results, operands, f"{_name_of(call_jaxpr)} has a jax.custom_jvp")


@row("custom_vjp_call custom_vjp_call_jaxpr", ignoring=None, elementwise=True, keys=True)
def custom_vjp(*operands: Any, call_jaxpr: Any = None, fun_jaxpr: Any = None) -> Any:
    body = call_jaxpr or fun_jaxpr
    return _without_gradient(body(*operands), operands, f"{_name_of(body)} has a jax.custom_vjp")


@row("custom_vmap_call", ignoring=None, keys=True)
def custom_vmap(*operands: Any, call: Body) -> Any:
    return call(*operands)


@row("direct_solve")
def direct_solve(*operands: Any, const_lengths: Any, jaxprs: Any) -> Any:
    first = const_lengths.matvec + const_lengths.vecmat
    _, _, solver, _ = jaxprs
    return solver(*operands[first : first + const_lengths.solve], *operands[sum(const_lengths) :])


@row("custom_linear_solve")
def linear_solve(*operands: Any, const_lengths: Any, jaxprs: Any) -> Any:
    results = direct_solve(*operands, const_lengths=const_lengths, jaxprs=jaxprs)
    return _without_gradient(results, operands, "JAX differentiates this linear solve by a rule of its own")


@row("platform_index", ignoring=None)
def platform_index(*, platforms: Any, result_dtype: Any) -> Any:
    """Take the CPU's branch, or else the default one, which is last."""
    places = [place for place, names in enumerate(platforms) if names is None or "cpu" in names]
    return full((), places[0] if places else len(platforms), dtype=result_dtype)


@row("cond", ignoring="branches_platforms linear", keys=True)
def cond(index: Any, *operands: Any, branches: Sequence[Body]) -> Any:
    known = known_number(index)
    if isinstance(known, int):
        return branches[known](*operands)

    def among(low: int, high: int) -> Any:
        if high - low == 1:
            return branches[low](*operands)
        middle = (low + high) // 2
        return control.cond(index < middle, lambda: among(low, middle), lambda: among(middle, high))

    return among(0, len(branches))


@row("while", keys=True)
def while_loop(
    *operands: Any, cond_jaxpr: Body, body_jaxpr: Body, cond_nconsts: int, body_nconsts: int
) -> Any:
    count = cond_nconsts + body_nconsts
    # Under `vmap`, each item of the batch stops in its own time.
    is_batched = cond_jaxpr.jaxpr.outvars[0].aval.ndim > 0

    def test(*carry: Any) -> Any:
        return cond_jaxpr(*operands[:cond_nconsts], *carry)[0]

    def step(*carry: Any) -> Any:
        results = body_jaxpr(*operands[cond_nconsts:count], *carry)
        if not is_batched:
            return results
        going = test(*carry)
        return [
            None
            if new is None
            else where(with_shape(going, (*going.shape, *[1] * (new.ndim - going.ndim))), new, old)
            for new, old in zip(results, carry, strict=True)
        ]

    if len(operands) == count:
        return []
    condition = (lambda *carry: reductions.any(test(*carry))) if is_batched else test
    return control.while_loop(condition, step, list(operands[count:]))


@row("scan", ignoring="unroll linear _split_transpose ft_out", keys=True)
def scan(
    *operands: Any,
    jaxpr: Body,
    length: Any,
    reverse: bool,
    num_consts: int = 0,
    num_carry: int = 0,
    ft_in: Any = None,
) -> Any:
    if ft_in is not None:
        num_consts, num_carry, _ = map(len, ft_in.unpack())

    def step(carry: Any, items: Any) -> Any:
        results = jaxpr(*operands[:num_consts], *carry, *items)
        return results[:num_carry], results[num_carry:]

    count = num_consts + num_carry
    carry, stacked = control.scan(
        step, list(operands[num_consts:count]), list(operands[count:]), length=length, reverse=reverse
    )
    return [*carry, *stacked]
