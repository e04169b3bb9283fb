"""How a program is called: its arguments by name and position, and the arrays inside them."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from vinea._core.nest import join, leaves
from vinea._program.templates import (
    Slot,
    children,
    fill_template,
    is_array,
    make_template,
    named_leaves,
)
from vinea.errors import ArgumentError, InputError


@dataclass(frozen=True)
class Signature:
    """The arguments that a program was exported with. What is not an array is fixed at its example's value.

    Attributes:
        templates: Each argument's template, by name.
        passed_by_position: How many of them the source is given by position.
        positional: How many a caller may give by position: those that lead the source's own parameters.
    """

    templates: dict[str, Any]
    passed_by_position: int
    positional: int

    @classmethod
    def of(
        cls, declared: inspect.Signature | None, args: Sequence[Any], kwargs: dict[str, Any]
    ) -> tuple["Signature", list[tuple[str, Any]]]:
        """Return the signature of an example call, and its arrays with their dotted names."""
        names: list[str] = []
        if declared is not None:
            try:
                declared.bind(*args, **kwargs)
            except TypeError as error:
                raise ArgumentError(
                    f"the example arguments do not fit the model's parameters: {error}"
                ) from None
            by_position = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
            names = [name for name, parameter in declared.parameters.items() if parameter.kind in by_position]
        given = {
            names[place] if place < len(names) else f"arg{place}": value for place, value in enumerate(args)
        }
        for name in names[len(args) :]:
            if name not in kwargs:
                break
            given[name] = kwargs[name]
        positional = len(given)
        given |= kwargs
        found: list[tuple[str, Any]] = []
        templates = {name: make_template(value, name, found) for name, value in given.items()}
        return cls(templates, len(args), positional), found

    def input_names(self) -> list[str]:
        """Return the dotted name of each array, in the order of the graph's inputs."""
        slots = {leaf.index: name for name, leaf in named_leaves(self.templates) if isinstance(leaf, Slot)}
        return [slots[index] for index in range(len(slots))]

    def unflatten(self, arrays: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Return the positional and keyword arguments that hold these arrays."""
        items = list(fill_template(self.templates, arrays).items())
        split = self.passed_by_position
        return tuple(value for _, value in items[:split]), dict(items[split:])

    def flatten(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
        """Return the arrays of a call, in the order of the graph's inputs."""
        if len(args) > self.positional:
            raise InputError(f"{len(args)} arguments were given by position, but {self._describe()}")
        given = dict(zip(self.templates, args, strict=False))
        for name, value in kwargs.items():
            if name not in self.templates or name in given:
                problem = "was given twice" if name in given else "is not an argument of this program"
                raise InputError(f"{name!r} {problem}; {self._describe()}")
            given[name] = value
        arrays: list[Any] = []
        for name, template in self.templates.items():
            if name in given:
                _collect(template, given[name], name, arrays)
            elif any([isinstance(leaf, Slot) for leaf in leaves(template)]):
                raise InputError(f"the argument {name!r} is missing; {self._describe()}")
        return arrays

    def _describe(self) -> str:
        names = [repr(name) for name in self.templates]
        by_name = names[self.positional :]
        parts = [", ".join(names[: self.positional])] if self.positional else []
        parts += [f"{', '.join(by_name)} by name"] if by_name else []
        return f"it takes {', and '.join(parts) or 'nothing'}"


def _collect(template: Any, value: Any, path: str, arrays: list[Any]) -> None:
    if isinstance(template, Slot):
        arrays.append(value)
        return
    wanted, items = children(template), children(value)
    if wanted is None:
        is_same = not is_array(value) and (value == template or (value != value and template != template))
        if not is_same:
            shown = "an array" if is_array(value) else repr(value)
            raise InputError(
                f"{path!r} was fixed at {template!r} on export, but is {shown}; "
                "export again with that value, or with an array if it should vary"
            )
    elif items is None or items.keys() != wanted.keys():
        kind = (
            f"a dict with the keys {list(wanted)}"
            if isinstance(template, Mapping)
            else f"{len(wanted)} items"
        )
        raise InputError(f"{path!r} must be {kind}, as in the example that was exported")
    else:
        for key, item in wanted.items():
            _collect(item, items[key], join(path, key), arrays)
