"""The result of `vn.verify`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from vinea._core.text import printable
from vinea._shapes import describe_sizes

Cause = Literal["kernel", "conversion", "weights", "lowering", "rounding", "source", "unknown"]

_HEADLINES: dict[Cause, str] = {
    "kernel": "a real fault, in a kernel",
    "conversion": "a real fault, in the program",
    "weights": "a real fault, in the weights",
    "lowering": "a real fault, in optimising or compiling",
    "rounding": "only rounding",
    "source": "the source is not repeatable",
    "unknown": "the cause was not found",
}


@dataclass(frozen=True)
class Diagnosis:
    """Why a backend differs from the reference.

    Attributes:
        evidence: What was measured, in words.
        operator: The first operator at which the two part.
        module: The path of the source's module that called it.
        line: The source line that called it, as `file.py:12`.
    """

    cause: Cause
    evidence: str
    operator: str | None = None
    module: str | None = None
    line: str | None = None

    def lines(self) -> list[str]:
        place = (f" in {self.module!r}" if self.module else "") + (f", at {self.line}" if self.line else "")
        parting = [f"They first part at {self.operator}{place}."] if self.operator else []
        return [f"{_HEADLINES[self.cause]}.", *parting, self.evidence]


@dataclass(frozen=True)
class Comparison:
    """One backend against the reference, at one set of sizes.

    Attributes:
        difference: The largest error of an element over the largest value of its output, in the output
            that is nearest its tolerance. None if nothing could be compared.
        detail: Which output that is, or what went wrong.
        diagnosis: Why the values differ, in the first such row of each backend.
    """

    backend: str
    sizes: Mapping[str, int]
    ok: bool
    difference: float | None = None
    tolerance: float | None = None
    detail: str = ""
    diagnosis: Diagnosis | None = None


@dataclass(frozen=True)
class Report:
    """How each backend compares with the reference. It prints as a table, and is true if all agree."""

    reference: str
    rows: tuple[Comparison, ...]

    @property
    def ok(self) -> bool:
        return any(row.ok and row.difference is not None for row in self.rows) and all(
            row.ok for row in self.rows
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the report as data that JSON can hold."""
        rows = [
            {
                **vars(row),
                "sizes": dict(row.sizes),
                "difference": None if row.difference == math.inf else row.difference,
                "diagnosis": row.diagnosis and dict(vars(row.diagnosis)),
            }
            for row in self.rows
        ]
        return {"ok": self.ok, "reference": self.reference, "rows": rows}

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        table = [("backend", "sizes", "difference", "tolerance", "result"), *map(_cells, self.rows)]
        widths = [max(len(row[column]) for row in table) for column in range(len(table[0]))]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        for row in self.rows:
            if row.diagnosis is not None:
                headline, *rest = map(printable, row.diagnosis.lines())
                lines += [f"On {row.backend}: {headline}", *[f"  {line}" for line in rest]]
        return "\n".join([*lines, f"{'Agrees' if self.ok else 'Does not agree'} with {self.reference}."])

    __repr__ = __str__


def _cells(row: Comparison) -> tuple[str, ...]:
    numbers = ["-" if value is None else f"{value:.1e}" for value in (row.difference, row.tolerance)]
    result = (
        "ok"
        if row.ok and row.difference is not None
        else f"{'skipped' if row.ok else 'FAILED'}: {row.detail}"
    )
    return (
        row.backend,
        describe_sizes(row.sizes) or "fixed",
        *numbers,
        printable(result),
    )
