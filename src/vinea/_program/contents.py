"""Everything that a program consists of, and that its file holds."""

import functools
from dataclasses import dataclass, field
from typing import Any

from vinea._core.backend import NumpyArray
from vinea._core.dtypes import DTypes
from vinea._core.limits import Limit
from vinea._core.nest import leaves
from vinea._graph.graph import Constant, Graph
from vinea._graph.printing import as_text
from vinea._program.signature import Signature
from vinea._shapes import Condition, Guard, InputShapes, ShapeEnv, roots


@dataclass(frozen=True)
class Contents:
    """A graph, and how it is called.

    Attributes:
        results: The template of the results.
        checks: Conditions on sizes that are checked when the program runs.
        example_sizes: The example's size for each dim. Bodies that are traced again follow them.
        example_ranges: For each input, the least and greatest value of its example, or None if that
            is unknown. They tell `verify` what valid inputs look like, without keeping the example.
        examples: The example arrays, or None for a spec. They are not saved, so a loaded program has none.
        limits: What `vn.unsupported` declared of the functions that were traced, each with the dtypes
            of its call. They are not saved either.
        state: The source's named weights, in its order. The graph need not use them all.
    """

    name: str
    graph: Graph
    signature: Signature
    results: Any
    checks: tuple[Guard, ...]
    example_sizes: dict[str, int]
    example_ranges: tuple[tuple[float, float] | None, ...]
    examples: tuple[NumpyArray | None, ...] = field(default=(), repr=False)
    limits: tuple[tuple[Limit, DTypes], ...] = ()
    state: tuple[Constant, ...] = ()

    def constants(self) -> list[Constant]:
        """Return the source's state, and then the graph's other constants."""
        return list(dict.fromkeys([*self.state, *self.graph.constants()]))

    @functools.cached_property
    def input_names(self) -> list[str]:
        return self.signature.input_names()

    @functools.cached_property
    def input_shapes(self) -> InputShapes:
        pairs = zip(self.input_names, self.graph.inputs, strict=True)
        return InputShapes([(as_text(name), value.shape) for name, value in pairs])

    def sizes_needed(self) -> set[str]:
        """Return the names of the roots that the checks and the results refer to."""
        expressions = [*(check.condition for check in self.checks), *leaves(self.results)]
        return {root.name for expression in expressions for root in roots(expression)}

    def environment(self) -> ShapeEnv:
        """Return what was known about sizes at the end of export, for tracing parts of the graph again."""
        facts: list[Condition] = [*self.input_shapes.facts, *(check.condition for check in self.checks)]
        masks = [node for node in self.graph.walk() if node.op.name == "true_positions"]
        facts += [node.new_sizes[0] <= node.operands[0].shape[0] for node in masks]
        inner = [name for node in self.graph.walk() for part in node.regions for name in part.own_sizes()]
        # A region is listed before the one around it, so a fact goes to the innermost that it is about.
        homes: dict[str | None, list[Condition]] = {}
        for fact in facts:
            names = {root.name for root in roots(fact)} if inner else ()
            homes.setdefault(next((name for name in inner if name in names), None), []).append(fact)
        env = ShapeEnv(self.example_sizes, facts=homes.get(None, ()), trusting=True)
        env.region_facts = {name: homes[name] for name in inner if name in homes}
        return env
