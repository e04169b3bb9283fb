"""The attributes in a function that stands for several blocks: literals, sizes of its inputs, or parameters."""

from collections.abc import Hashable, Mapping, Sequence, Set
from typing import Any

from vinea._graph.tracer import call_key
from vinea._program.writing.source.blocks import Block
from vinea._program.writing.source.text import as_tuple, identifier, literal, unused
from vinea._shapes import Dim, SymInt, roots

#: An attribute's value in each of the blocks.
Column = Sequence[Any]
# Numbers up to this are mostly strides and axes, which would equal a size only by chance.
_SMALL = 3


class Settings:
    """Writes the attributes of one function.

    Args:
        inputs: The function's names for its arrays.
        dims: The variable that each dim has in any function.
        reserved: Gains the names that are made here.
        used: The names that the function's variables have had.

    Attributes:
        parameters: What the function takes by keyword, with the value that each block needs.
    """

    def __init__(
        self,
        blocks: Sequence[Block],
        inputs: Sequence[str],
        dims: Mapping[str, str],
        reserved: set[str],
        used: Set[str],
    ) -> None:
        self._blocks, self._dims, self._reserved, self._used = blocks, dims, reserved, used
        self.parameters: dict[str, dict[Block, Any]] = {}
        self._variables: dict[Hashable, str] = {}
        self._read: dict[str, dict[int, str]] = {name: {} for name in inputs}
        self._axes: dict[Hashable, tuple[str, int]] = {}
        for name, *values in zip(inputs, *[block.inputs for block in blocks], strict=True):
            for axis, column in enumerate(zip(*[value.shape for value in values], strict=False)):
                self._axes.setdefault(call_key(column), (name, axis))

    def prologue(self) -> list[str]:
        """Return the lines that read sizes from the inputs."""
        lines = []
        for name, read in self._read.items():
            axes = sorted(read)
            if len(axes) > 1 and axes[-1] - axes[0] == len(axes) - 1:
                targets = ", ".join([read[axis] for axis in axes])
                lines.append(f"{targets} = {name}.shape[{axes[0] or ''}:{axes[-1] + 1}]")
            else:
                lines += [f"{read[axis]} = {name}.shape[{axis}]" for axis in axes]
        return lines

    def found(self, dim: Dim) -> str:
        """Return the variable for a size that the function itself finds in data."""
        return self._variables.setdefault(self._key(dim), self._dims[dim.name])

    def write(self, column: Column, name: str) -> str:
        first = column[0]
        if _are_tuples(column) and self._is_derived(column):
            return as_tuple([self.write(items, name) for items in zip(*column, strict=True)])
        if not _is_same(column) or isinstance(first, Dim):
            return self._variable(column, name)
        dims = roots(first)
        if self._is_axis(column) and not all(self._key(dim) in self._axes for dim in dims):
            return self._variable(column, name)
        return literal(first, {dim.name: self._variable([dim] * len(column), name) for dim in dims})

    def _key(self, dim: Dim) -> Hashable:
        return call_key([dim] * len(self._blocks))  # type: ignore[no-any-return]

    def _is_axis(self, column: Column) -> bool:
        is_size = any(isinstance(size, SymInt) or (type(size) is int and size > _SMALL) for size in column)
        return is_size and call_key(column) in self._axes

    def _is_derived(self, column: Column) -> bool:
        """Whether it can be written without a parameter of its own."""
        if _are_tuples(column):
            return all(map(self._is_derived, zip(*column, strict=True)))
        return _is_same(column) or self._is_axis(column)

    def _variable(self, column: Column, name: str) -> str:
        key = call_key(column)
        if key in self._variables:
            return self._variables[key]
        place = self._axes[key] if self._is_axis(column) else None
        if isinstance(column[0], Dim) and _is_same(column):
            variable = self._dims[column[0].name]
        else:
            wanted = f"{place[0]}_size{place[1]}" if place else identifier(name, "setting")
            variable = unused(wanted, self._reserved, self._used)
            self._reserved.add(variable)
        if place is None:
            self.parameters[variable] = dict(zip(self._blocks, column, strict=True))
        else:
            self._read[place[0]][place[1]] = variable
        self._variables[key] = variable
        return variable


def _is_same(column: Column) -> bool:
    return len({call_key(value) for value in column}) == 1


def _are_tuples(column: Column) -> bool:
    return all(isinstance(value, (tuple, list)) and len(value) == len(column[0]) for value in column)
