"""The primitives behind control flow. Each takes regions, which kernels receive as functions."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from vinea._core.declare import primitive
from vinea._core.dtypes import ALL, BOOL, bool_
from vinea._core.op import Op
from vinea._core.parameters import AnyArrays, ArrayT, Mask, Scalar
from vinea._core.region import Region
from vinea._core.spec import Spec, show_type
from vinea._ops.rules import require_rank
from vinea._shapes import Condition, current_env, require, sym_not, sym_where
from vinea.errors import DTypeError, ShapeError


@primitive(name="cond", dtypes=BOOL, samples=[])
def branch(pred: Mask, /, if_true: Region, if_false: Region) -> ArrayT:
    """Return the results of one of two regions, which take no arguments, as a 0-d array decides."""
    require_rank("the predicate", pred, 0, 0)
    require_alike(if_false.result_specs, if_true.result_specs, "if_false returns", "if_true returns")
    return if_true.result_specs


@primitive(name="cond_on_sizes", dtypes=ALL, samples=[])
def branch_on_sizes(condition: Scalar, if_true: Region, if_false: Region) -> ArrayT:
    """Return the results of one of two regions, as a condition on sizes decides. Their sizes may differ."""
    first, second = if_true.result_specs, if_false.result_specs
    require_alike(second, first, "if_false returns", "if_true returns", sizes=False)
    return tuple(
        Spec(
            [sym_where(condition, *sizes) for sizes in zip(mine.shape, theirs.shape, strict=True)], mine.dtype
        )
        for mine, theirs in zip(first, second, strict=True)
    )


@primitive(name="while_loop", dtypes=ALL, samples=[])
def loop(carry: AnyArrays, /, test: Region, step: Region) -> ArrayT:
    """Replace `carry` by `step(*carry)` for as long as `test(*carry)` gives a true 0-d array."""
    require_alike(test.result_specs, [Spec((), bool_)], "the condition returns", "it must return")
    require_alike(step.result_specs, carry, "the body returns", "it was given")
    return tuple(carry)


@primitive(name="scan", dtypes=ALL, samples=[])
def scan_rows(carry: AnyArrays, xs: AnyArrays, /, length: Scalar, rows: Scalar, step: Region) -> ArrayT:
    """Run `step(*carry, *rows of xs)`, which gives the next carry and then a row of each stacked result.

    `rows` has the shape and dtype of each of those rows, for a loop that never runs.
    """
    require(length >= 0, lambda: f"the length cannot be {length}")
    for x in xs:
        require_rank("each array that is scanned", x, 1)
        require(x.shape[0] == length, lambda: f"the arrays that are scanned must all have length {length}")
    wanted = [*carry, *[Spec(shape, dtype) for shape, dtype in rows]]
    require_alike(step.result_specs, wanted, "the step returns", "it must return")
    return (*carry, *[Spec((length, *shape), dtype) for shape, dtype in rows])


def region_facts(op: Op, args: Sequence[Any]) -> tuple[Condition, Condition]:
    """Return what is known about sizes inside a node's first and second region."""
    return (args[0], sym_not(args[0])) if op.name == "cond_on_sizes" else (True, True)


def assuming(fact: Condition) -> AbstractContextManager[None]:
    """Return a block in which `fact` holds, for tracing a region."""
    env = current_env()
    return nullcontext() if env is None or fact is True else env.assuming(fact)


def in_region(sizes: Iterable[str] = ()) -> AbstractContextManager[None]:
    """Return the block in which a region is traced. What it learns of its own `sizes` ends with it."""
    env = current_env()
    return nullcontext() if env is None else env.region(sizes)


def require_alike(
    found: Sequence[Any], wanted: Sequence[Any], one: str, other: str, *, sizes: bool = True
) -> None:
    """Demand that two lists of arrays agree in dtypes, ranks and, with `sizes`, shapes."""

    def mismatch() -> str:
        shown = [
            ", ".join([show_type(x.shape, x.dtype) for x in group]) or "nothing" for group in (found, wanted)
        ]
        return f"{one} {shown[0]}, but {other} {shown[1]}; control flow cannot change a shape or a dtype"

    if len(found) != len(wanted):
        raise ShapeError(mismatch())
    for mine, theirs in zip(found, wanted, strict=True):
        if mine.dtype is not theirs.dtype:
            raise DTypeError(mismatch())
        require(mine.ndim == theirs.ndim, mismatch)
        for size, other_size in zip(mine.shape, theirs.shape, strict=True) if sizes else ():
            require(size == other_size, mismatch)
