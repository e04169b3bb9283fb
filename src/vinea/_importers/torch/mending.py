"""Mends, while a capture lasts, the faults of older PyTorch, most of which give a wrong graph without a word."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import torch
from torch import _prims_common
from torch.fx.experimental import symbolic_shapes
from torch.fx.experimental.sym_node import SymNode
from torch.utils._sympy.value_ranges import SymPyValueRangeAnalysis, ValueRanges

from vinea._importers.patching import patched
from vinea._importers.torch.versions import IS_OLD


@contextmanager
def mended() -> Iterator[None]:
    mends = (_asking_about_one, _guarding_checks, _pythons_remainders, _keeping_checks, _raising)
    with ExitStack() as stack:
        for mend in mends if IS_OLD else ():
            stack.enter_context(mend())
        yield


def _asking_about_one() -> AbstractContextManager[None]:
    """Operators take a size to be 2 or more and leave no guard, even where it matters, as in `squeeze`."""
    assume = SymNode.guard_size_oblivious

    def ask(node: Any, file: str, line: int) -> Any:
        # C++ and these ask only about layouts and broadcasting, where the general path is right at 1 too.
        is_from_python = sys._getframe(1).f_code is symbolic_shapes.guard_size_oblivious.__code__
        asker = sys._getframe(2)
        is_harmless = asker.f_code.co_name.endswith("broadcast_shapes") or asker.f_globals is vars(
            _prims_common
        )
        must_ask = node.has_hint() and is_from_python and not is_harmless
        return node.guard_bool(file, line) if must_ask else assume(node, file, line)

    return patched(SymNode, "guard_size_oblivious", ask)


def _guarding_checks() -> AbstractContextManager[None]:
    """A check of the inputs' sizes is put off until run time, which loses the line that made it."""
    return patched(symbolic_shapes.ShapeEnv, "prefer_deferred_runtime_asserts_over_guards", False)


def _pythons_remainders() -> AbstractContextManager[None]:
    """A remainder is given C's sign, so `-n % 4 > 0` is taken to be false at every size."""
    in_c = SymPyValueRangeAnalysis.mod

    def bounds(x: Any, y: Any) -> Any:
        x, y = ValueRanges.wrap(x), ValueRanges.wrap(y)
        if x.lower >= 0 and y.lower >= 0:
            return in_c(x, y)
        return ValueRanges(0, y.upper - 1) if y.lower > 0 else ValueRanges.unknown_int()

    # It may hold wrong answers from an export of the user's own.
    symbolic_shapes._maybe_evaluate_static_worker.cache_clear()
    return patched(SymPyValueRangeAnalysis, "mod", staticmethod(bounds))


def _keeping_checks() -> AbstractContextManager[None]:
    """Rewriting takes the check of a factorisation for dead code."""
    kept = torch.fx.node._side_effectful_functions | {torch.ops.aten._linalg_check_errors.default}
    return patched(torch.fx.node, "_side_effectful_functions", kept)


def _raising() -> AbstractContextManager[None]:
    """Leaving an autocast region returns a node, which swallows any exception from inside."""
    leave = torch.autocast.__exit__

    def leave_and_raise(*args: Any) -> None:
        leave(*args)

    return patched(torch.autocast, "__exit__", leave_and_raise)
