"""Shows that two values of a graph are equal throughout a region of sizes, though they are computed apart."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vinea._core.nest import leaves, map_nest
from vinea._core.registry import get_backend
from vinea._core.scope import Scope
from vinea._core.wrapper import unwrap
from vinea._graph.graph import Constant, Graph, Value
from vinea._graph.tracer import call_key
from vinea._shapes import Condition, Symbolic, SymInt, evaluate, prove, roots, structural_key


class Equivalence:
    """Compares values, given `facts` that hold at `sizes` among others.

    A region may fix a derived size, such as a count of patches, and leave its dims free. Then two
    captures differ in how they write that size, and in what they compute from weights alone.
    """

    def __init__(self, graph: Graph, sizes: Mapping[str, int], facts: Sequence[Condition]) -> None:
        self._sizes, self._facts = sizes, facts
        self._numbers: dict[Any, Any] = {}
        self._arrays: dict[Value, Any] = {}
        self._known: set[Value] = set()
        for node in graph.nodes:
            is_plain = not node.regions and not node.op.data_dependent
            if is_plain and all(map(self._is_known, node.operands)) and self._has_fixed_sizes(node.args):
                self._known.update(node.results)

    def same(self, first: Sequence[Any], second: Sequence[Any]) -> bool:
        """Say whether each of these values, sizes and options provably equals its partner."""
        waiting, seen = list(zip(first, second, strict=True)), set()
        while waiting:
            one, other = waiting.pop()
            if not isinstance(one, Value) or not isinstance(other, Value):
                if call_key(self._pinned(one)) != call_key(self._pinned(other)):
                    return False
            elif one is not other and (one, other) not in seen:
                seen.add((one, other))
                pairs = self._reasons(one, other)
                if pairs is None:
                    return False
                waiting += pairs
        return True

    def _reasons(self, one: Value, other: Value) -> list[tuple[Any, Any]] | None:
        """Return the pairs whose equality makes these two equal, if there are such."""
        if self._is_known(one) and self._is_known(other):
            is_same = one.dtype is other.dtype and np.array_equal(self._array(one), self._array(other))
            return [] if is_same else None
        mine, theirs = one.node, other.node
        if mine is None or theirs is None or mine.op is not theirs.op:
            return None
        forms = [map_nest(lambda _: None, node.args) for node in (mine, theirs)]
        if forms[0] != forms[1] or mine.results.index(one) != theirs.results.index(other):
            return None
        return list(zip(leaves(mine.args), leaves(theirs.args), strict=True))

    def _is_known(self, value: Value) -> bool:
        return isinstance(value, Constant) or value in self._known

    def _has_fixed_sizes(self, args: Any) -> bool:
        return not any(isinstance(self._pinned(leaf), Symbolic) for leaf in leaves(args))

    def _pinned(self, leaf: Any) -> Any:
        """Return a size as a number if it is the same throughout the region. Anything else stays."""
        if not isinstance(leaf, SymInt) or any(root.name not in self._sizes for root in roots(leaf)):
            return leaf
        key = structural_key(leaf)
        if key not in self._numbers:
            number = evaluate(leaf, self._sizes)
            self._numbers[key] = number if prove(leaf == number, self._facts).proved else leaf
        return self._numbers[key]

    def _array(self, value: Value) -> Any:
        if isinstance(value, Constant):
            return value.array
        if value not in self._arrays:
            node, numpy = value.node, get_backend("numpy")
            assert node is not None
            args = map_nest(lambda x: self._array(x) if isinstance(x, Value) else self._pinned(x), node.args)
            with Scope(numpy), numpy.quiet():
                results = node.op.call(node.op.entry, args)
            self._arrays |= zip(node.results, map(unwrap, leaves(results)), strict=True)
        return self._arrays[value]
