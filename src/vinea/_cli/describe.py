"""`vinea inspect`, and the description of a program that other commands share."""

import os
from collections import Counter
from collections.abc import Mapping
from typing import Any

from vinea._cli.output import Outcome, byte_count, section
from vinea._core.spec import Spec, show_type
from vinea._graph.graph import Constant
from vinea._graph.printing import as_text
from vinea._program.program import Program, load
from vinea._program.templates import Slot, named_leaves
from vinea._shapes import Dim

_LARGEST_SHOWN = 5


def inspect_file(path: str, with_graph: bool) -> Outcome:
    program = load(path)
    graph, size = program._contents.graph, os.path.getsize(path)
    ops = dict(Counter(node.op.name for node in graph.walk()).most_common())
    weights = [value for value in program._contents.constants() if value.ndim or value.names]
    data = {
        "file": path,
        "bytes": size,
        **interface(program),
        "nodes": sum(ops.values()),
        "ops": ops,
        "weights": [
            {
                "names": value.names,
                **array_data(value.spec),
                "trainable": value.trainable,
                "frozen": value.frozen,
                "bytes": value.array.nbytes,
            }
            for value in weights
        ],
    }
    lines = [
        f"{as_text(program._contents.name)} ({byte_count(size)})",
        *interface_lines(program),
        *section(f"Ops: {sum(ops.values()):,}", [(name, f"{count:,}") for name, count in ops.items()]),
        *_weight_lines(weights),
    ]
    if with_graph:
        data["graph"] = str(program)
        lines += ["", str(program)]
    return Outcome(data, "\n".join(lines))


def interface(program: Program) -> dict[str, Any]:
    """Return what a caller needs to know, as JSON data."""
    return {
        "name": program._contents.name,
        "inputs": [{"name": name, **array_data(spec)} for name, spec in program.inputs.items()],
        "outputs": [
            {"name": name, **(array_data(leaf) if isinstance(leaf, Spec) else {"value": str(leaf)})}
            for name, leaf in named_results(program.outputs).items()
        ],
        "fixed": {name: str(value) for name, value in _fixed(program)},
        "dims": {name: {"min": dim.min, "max": dim.max} for name, dim in program.dims.items()},
        "checks": list(program.checks),
    }


def interface_lines(program: Program) -> list[str]:
    checks = program._contents.checks
    return [
        *section("Inputs", [leaf_row(*item) for item in program.inputs.items()]),
        *section("Fixed arguments", [leaf_row(*item) for item in _fixed(program)]),
        *section("Outputs", [leaf_row(*item) for item in named_results(program.outputs).items()]),
        *section("Dims", [(name, _range_text(dim)) for name, dim in program.dims.items()]),
        *section("Checked on each call", [(str(check.condition), repr(check.reason)) for check in checks]),
    ]


def named_results(results: Any) -> dict[str, Any]:
    """Return each leaf under a distinct dotted name. Results that are not a dict start with `output`."""
    named: dict[str, Any] = {}
    for name, leaf in named_leaves(results, "" if isinstance(results, Mapping) else "output"):
        while name in named:
            name += "_"
        named[name] = leaf
    return named


def array_data(spec: Spec) -> dict[str, Any]:
    return {
        "dtype": str(spec.dtype),
        "shape": [size if isinstance(size, int) else str(size) for size in spec.shape],
    }


def leaf_row(name: str, leaf: Any) -> tuple[str, str]:
    if isinstance(leaf, Spec):
        return as_text(name), show_type(leaf.shape, leaf.dtype)
    return as_text(name), f"= {repr(leaf) if isinstance(leaf, str) else leaf}"


def _fixed(program: Program) -> list[tuple[str, Any]]:
    return [
        item for item in named_leaves(program._contents.signature.templates) if not isinstance(item[1], Slot)
    ]


def _range_text(dim: Dim) -> str:
    return f"{dim.min} or more" if dim.max is None else f"{dim.min} to {dim.max}"


def _weight_lines(weights: list[Constant]) -> list[str]:
    elements, size = sum(value.array.size for value in weights), sum(value.array.nbytes for value in weights)
    largest = sorted(weights, key=lambda value: -value.array.nbytes)[:_LARGEST_SHOWN]
    rows = [
        (*leaf_row(value.names[0] if value.names else "unnamed", value.spec), byte_count(value.array.nbytes))
        for value in largest
    ]
    if len(weights) > len(rows):
        rows.append((f"and {len(weights) - len(rows):,} more", "", ""))
    return section(f"Weights: {len(weights):,}, with {elements:,} elements in {byte_count(size)}", rows)
