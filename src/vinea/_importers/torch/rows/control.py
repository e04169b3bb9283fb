"""Branches, loops, and regions that only change how PyTorch runs."""

from typing import Any

from vinea._core import dtypes
from vinea._core.wrapper import Wrapper
from vinea._importers.torch.rows.promotion import converted
from vinea._importers.torch.rows.table import row
from vinea._ops import control
from vinea._ops.slicing import concat


@row("higher_order::cond")
def cond(pred: Any, if_true: Any, if_false: Any, operands: tuple[Any, ...]) -> Any:
    pred = converted(pred, dtypes.bool_) if isinstance(pred, Wrapper) else pred
    return control.cond(pred, lambda: if_true(*operands), lambda: if_false(*operands))


@row("higher_order::while_loop")
def while_loop(condition: Any, body: Any, carried: tuple[Any, ...], others: tuple[Any, ...]) -> Any:
    return control.while_loop(
        lambda *carry: condition(*carry, *others), lambda *carry: body(*carry, *others), carried
    )


@row("higher_order::scan")
def scan(body: Any, init: tuple[Any, ...], xs: tuple[Any, ...], others: tuple[Any, ...]) -> Any:
    def step(carry: tuple[Any, ...], x: tuple[Any, ...]) -> tuple[Any, Any]:
        results = body(*carry, *x, *others)
        return results[: len(init)], results[len(init) :]

    carry, ys = control.scan(step, init, xs)
    return (*carry, *ys)


@row("higher_order::map_impl")
def map_rows(body: Any, xs: tuple[Any, ...], others: tuple[Any, ...]) -> Any:
    return scan(body, (), xs, others)


@row("higher_order::associative_scan")
def associative_scan(combine: Any, xs: tuple[Any, ...], others: tuple[Any, ...]) -> Any:
    def step(carry: tuple[Any, ...], x: tuple[Any, ...]) -> tuple[Any, Any]:
        combined = tuple(combine(*carry, *x, *others))
        return combined, combined

    _, rest = control.scan(step, tuple([x[0] for x in xs]), tuple([x[1:] for x in xs]))
    return tuple([concat([x[:1], y]) for x, y in zip(xs, rest, strict=True)])


@row("higher_order::wrap_with_set_grad_enabled")
def with_gradient_mode(_enabled: bool, body: Any, *operands: Any) -> Any:
    # Without gradients, the body has by now been made to detach what it reads.
    return body(*operands)
