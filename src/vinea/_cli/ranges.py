"""`--dim`: the user's changes to the ranges of dims."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from vinea._core.nest import map_nest
from vinea._shapes import Dim, SymInt, roots, substitute
from vinea.errors import ArgumentError

_OPTION = re.compile(r"(?P<name>\w+)=(?:(?P<size>[0-9]+)|(?P<min>[0-9]*):(?P<max>[0-9]*))")


class Ranges:
    """Parses `name=min:max` and `name=size`. An end that is left out stays as it was."""

    def __init__(self, options: Sequence[str] = ()) -> None:
        self._changes: dict[str, tuple[int | None, int | None]] = {}
        self._seen: set[str] = set()
        for option in options:
            match = _OPTION.fullmatch(option)
            if match is None:
                raise ArgumentError(
                    f"--dim takes name=min:max or name=size, such as length=1:128, not {option!r}"
                )
            if match["name"] in self._changes:
                raise ArgumentError(f"--dim names {match['name']} twice")
            low, high = (match["size"] or match[end] for end in ("min", "max"))
            self._changes[match["name"]] = (int(low) if low else None, int(high) if high else None)

    def names(self, name: str) -> bool:
        return name in self._changes

    def fix(self, sizes: Mapping[str, int]) -> None:
        self._changes |= {name: (size, size) for name, size in sizes.items()}

    def adjust(self, dim: Dim) -> Dim:
        self._seen.add(dim.name)
        low, high = self._changes.get(dim.name, (None, None))
        return Dim(dim.name, min=dim.min if low is None else low, max=dim.max if high is None else high)

    def adjust_all(self, dynamic_shapes: Any, as_size: Callable[[Any], Any]) -> Any:
        """Return `dynamic_shapes` with every dim adjusted. `as_size` translates a framework's own dims."""

        def adjusted(leaf: Any) -> Any:
            size = as_size(leaf)
            if not isinstance(size, SymInt):
                return leaf
            return substitute(size, {dim.name: self.adjust(dim) for dim in roots(size)})

        return map_nest(adjusted, dynamic_shapes) if self._changes else dynamic_shapes

    def require_used(self) -> None:
        if unknown := sorted(self._changes.keys() - self._seen):
            known = (
                f"the dims are {', '.join(sorted(self._seen))}" if self._seen else "there are no named dims"
            )
            raise ArgumentError(f"--dim names {unknown[0]}, but {known}")
