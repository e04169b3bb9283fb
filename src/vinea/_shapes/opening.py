"""Restates a program's input shapes for a framework that can only read a dim off an axis of its own."""

import itertools
from typing import NamedTuple

from vinea._shapes.conditions import compare
from vinea._shapes.division import floordiv
from vinea._shapes.expressions import Condition, Dim, Size, SymInt
from vinea._shapes.inputs import InputShapes
from vinea._shapes.traversal import substitute
from vinea.errors import UnsupportedError


class OpenShapes(NamedTuple):
    """Input shapes in which every dynamic axis is a bare dim that may have any size.

    Attributes:
        shapes: For each input. A root that has an axis to itself keeps its name.
        meanings: The declared size that each of those dims stands for, by its name.
        derived: The other roots by name, in terms of those dims.
        conditions: What those dims must meet to fit the declared shapes, each with its wording.
    """

    shapes: list[tuple[Size, ...]]
    meanings: dict[str, SymInt]
    derived: dict[str, Size]
    conditions: list[tuple[Condition, str]]


def opened(declared: InputShapes) -> OpenShapes:
    """Return the open form of `declared`, or raise UnsupportedError if a root has no formula."""
    taken = {dim.name for dim in declared.dims}
    spare = (name for number in itertools.count() if (name := f"axis{number}") not in taken)
    sizes = {size.key: size for _, shape in declared.shapes for size in shape if isinstance(size, SymInt)}
    axes = {
        key: Dim(size.name if isinstance(size, Dim) else next(spare), min=0) for key, size in sizes.items()
    }
    solved: dict[str, Size] = {}
    for step in declared.steps:
        if step.scale is None:
            raise UnsupportedError(
                f"only a search can find {step.dim.name} from the size {step.total}, and an artefact cannot "
                f"search; give {step.dim.name} an axis of its own"
            )
        measured = sum([weight * axes[axis.size.key] for weight, axis in step.weights])  # type: ignore[union-attr]
        solved[step.dim.name] = floordiv(
            measured - substitute(step.offset, solved), substitute(step.scale, solved)
        )
    conditions = []
    for dim in declared.dims:
        conditions.append((compare("ge", solved[dim.name], dim.min), f"{dim.name} >= {dim.min}"))
        if dim.max is not None:
            conditions.append((compare("le", solved[dim.name], dim.max), f"{dim.name} <= {dim.max}"))
    for key, size in sizes.items():
        conditions.append((compare("eq", axes[key], substitute(size, solved)), f"an axis of size {size}"))
    meanings = {axes[key].name: size for key, size in sizes.items()}
    return OpenShapes(
        [
            tuple([axes[size.key] if isinstance(size, SymInt) else size for size in shape])
            for _, shape in declared.shapes
        ],
        meanings,
        {name: size for name, size in solved.items() if name not in meanings},
        [(condition, text) for condition, text in conditions if condition is not True],
    )
