"""What a format hands to `write`, and what `write` hands to its caller."""

import keyword
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from vinea._core.text import distinct, printable
from vinea._program.contents import Contents
from vinea._program.templates import Slot, named_leaves
from vinea._shapes import Symbolic


class Artefact(NamedTuple):
    """A program in another format, not yet on the disk.

    Attributes:
        save: Writes the file of this name, or fills this empty folder. If it raises, nothing is kept.
        unchecked: The program's checks that the artefact does not make, worded as in `checks.py`.
    """

    save: Callable[[Path], object]
    unchecked: Sequence[str] = ()


@dataclass(frozen=True)
class WriteReport:
    """What `Program.write` wrote.

    Attributes:
        unchecked: The program's checks on its inputs that the format could not carry.
    """

    path: str
    format: str
    unchecked: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"path": self.path, "format": self.format, "unchecked": list(self.unchecked)}

    def __str__(self) -> str:
        lines = [f"Wrote {self.path} as {self.format}."]
        if self.unchecked:
            lines += ["It does not check these, so its caller must:", *[f"  {x}" for x in self.unchecked]]
        return "\n".join(map(printable, lines))


def named_results(contents: Contents) -> list[tuple[str, Slot | Symbolic]]:
    """Return the results that are arrays or computed sizes, for a format whose outputs are flat.

    Each has its dotted path as a name. Where that is empty or starts at a position, `output` leads it.
    """
    is_named = isinstance(contents.results, Mapping)
    return [
        (path if is_named else f"output_{path}" if path else "output", leaf)
        for path, leaf in named_leaves(contents.results)
        if isinstance(leaf, (Slot, Symbolic))
    ]


def input_identifiers(contents: Contents) -> list[str]:
    return distinct(map(_identifier, contents.input_names))


def _identifier(name: str) -> str:
    """Return an input's name as a signature takes it: a keyword argument in ASCII, led by a letter."""
    name = re.sub(r"\W", "_", name, flags=re.ASCII)
    return name if name[:1].isalpha() and not keyword.iskeyword(name) else f"input_{name}"
