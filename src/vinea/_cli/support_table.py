"""The table of what each function takes on each backend, for the terminal and for the docs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from vinea._core import dtypes
from vinea._core.dtypes import DTypes
from vinea._program.support.subjects import FunctionSubject, Support
from vinea._program.support.target import Target

LETTERS = {"primary": "P", "compositional": "C", "mixed": "M", "partial mixed": "PM"}
_GROUPS = {
    "all": dtypes.ALL,
    "numeric": dtypes.NUMERIC,
    "integral": dtypes.INTEGRAL,
    "floating": dtypes.FLOATING,
    "real floating": dtypes.REAL_FLOATING,
    "complex floating": dtypes.COMPLEX,
    "signed integer": dtypes.SIGNED,
    "unsigned integer": dtypes.UNSIGNED,
}


@dataclass(frozen=True)
class Row:
    """One function: its type and its support on each target, in order."""

    name: str
    types: tuple[str, ...]
    supports: tuple[Support, ...]

    def cells(self, targets: Sequence[Target]) -> list[str]:
        """Return the dtypes that it takes anywhere, then for each target its type and what it lacks of those."""
        runs = frozenset().union(*[support.runs for support in self.supports])
        gradients = frozenset().union(*[support.gradients for support in self.supports])
        cells = [grouped(runs)]
        for target, kind, support in zip(targets, self.types, self.supports, strict=True):
            missing = (runs & target.stored) - support.runs
            lost = (gradients & support.runs) - support.gradients if target.framework.has_gradients else None
            notes = [f"no {grouped(missing)}"] if missing else []
            if lost:
                notes.append(f"no gradient in {grouped(lost)}" if support.gradients else "no gradient")
            cells.append("; ".join([LETTERS[kind], *notes]))
        return cells


def rows_for(functions: Mapping[str, Any], targets: Sequence[Target]) -> list[Row]:
    rows = []
    for name, function in functions.items():
        subject = FunctionSubject(function)
        types = [subject.function_type(target.framework, target.version) for target in targets]
        rows.append(
            Row(name, tuple(types), tuple([subject.support(target, "any", True) for target in targets]))
        )
    return rows


def grouped(found: DTypes) -> str:
    """Name a set of dtypes in few words."""
    if found == dtypes.ALL - dtypes.COMPLEX:
        return "all but complex"
    words, left = [], set(found)
    for name, group in _GROUPS.items():
        if group <= left:
            words.append(name)
            left -= group
    return ", ".join([*[str(dtype) for dtype in dtypes.DType if dtype in left], *words]) or "none"
