"""What a check found, and the script that reproduces a failure."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from vinea._core.text import printable
from vinea._program.program import Program
from vinea.errors import ArgumentError, VineaError
from vinea.testing._calls import Call
from vinea.testing._code import Writer
from vinea.testing._process import is_installed_in
from vinea.testing._worker import Worker


@dataclass(frozen=True)
class Failure:
    """`kind` says what differs, `way` how the arguments arrived, and `route` which one an op took."""

    kind: str
    message: str
    way: str | None = None
    route: str | None = None
    script: str | None = None

    def __str__(self) -> str:
        parts = (("way", self.way), ("route", self.route))
        where = ", ".join(f"{name} {value}" for name, value in parts if value)
        text = f"{self.kind} ({where}): {self.message}" if where else f"{self.kind}: {self.message}"
        if self.way == "native":
            text += "\nA function that is written for vn.Array alone needs @vn.portable."
        return text + (f"\n\n{self.script}" if self.script else "")


@dataclass(frozen=True)
class Row:
    """One backend against the reference.

    Attributes:
        ways: How many examples' results were compared in each way.
        routes: For a partial mixed op, how many examples took each route.
        errors: How many calls raised the same error on both sides.
        skipped: How many calls were not compared, for each reason.
    """

    backend: str
    version: str
    examples: int
    ways: dict[str, int]
    routes: dict[str, int]
    errors: int
    skipped: dict[str, int]
    seconds: float
    failure: Failure | None

    @property
    def label(self) -> str:
        return f"{self.backend} {self.version}"


@dataclass(frozen=True, repr=False)
class CheckReport:
    """How each backend compares with the reference. It prints as a table."""

    name: str
    reference: str
    rows: tuple[Row, ...]

    @property
    def ok(self) -> bool:
        return all(row.failure is None for row in self.rows)

    def to_dict(self) -> dict[str, Any]:
        """Return the report as data that JSON can hold."""
        rows = [dataclasses.asdict(row) for row in self.rows]
        return {"ok": self.ok, "name": self.name, "reference": self.reference, "rows": rows}

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        table = [("backend", "examples", "gradients", "routes", "result"), *map(_cells, self.rows)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        lines += [
            f"Skipped on {row.label}, {count} times: {reason}"
            for row in self.rows
            for reason, count in row.skipped.items()
        ]
        lines.append(f"{self.name} {'agrees' if self.ok else 'does not agree'} with {self.reference}.")
        lines += [f"\nOn {row.label}, {row.failure}" for row in self.rows if row.failure]
        return "\n".join(map(printable, "\n".join(lines).split("\n")))


class CheckError(VineaError, AssertionError):
    """A backend does not agree with the reference.

    Attributes:
        report: What `check` would have returned.
    """

    __module__ = "vinea.testing"

    def __init__(self, message: str, *, report: Any = None) -> None:
        super().__init__(message)
        self.report = report


def script_for(fn: Any, call: Call, options: dict[str, Any], file: str | None) -> str:
    """Return a script that checks this one call. `file` is where a program is saved."""
    writer, notes = Writer(brief=True), []

    def written(value: Any) -> str:
        if isinstance(value, Worker):
            return repr(value)
        if isinstance(value, list) and any(isinstance(item, Worker) for item in value):
            return f"[{', '.join(map(written, value))}]"
        if isinstance(value, Program):
            notes.extend(["# Save the program under this name first."] * (file is None))
            return f"vn.load({file or 'program.vinea'!r})"
        try:
            return writer.write(value)
        except ArgumentError:
            name = getattr(value, "__qualname__", None) or f"the {type(value).__name__}"
            notes.append(printable(f"# In place of `...`, put {name}."))
            return "..."

    named: dict[str, Any] = {"kwargs": call["kwargs"]} if call["kwargs"] else {}
    if call.get("init") is not None:
        named |= {"init": call["init"][1] or call["init"][0], "method": call["method"]}
    items = [
        *map(written, (fn, *call["args"])),
        *[f"{key}={written(value)}" for key, value in (named | options).items()],
    ]
    folders = sorted({root for root in writer.roots.values() if not is_installed_in(root)})
    lines = [
        *([f"import sys; sys.path += {folders!r}"] if folders else []),
        *writer.statements[:2],
        f"from vinea.testing import {'Worker, ' * any('Worker(' in item for item in items)}check",
        *writer.statements[2:],
        "",
        *notes,
        "check(",
        *[f"    {item}," for item in items],
        ")",
    ]
    return "\n".join(lines)


def _cells(row: Row) -> tuple[str, ...]:
    routes = ", ".join(f"{route} {count}" for route, count in row.routes.items()) or "-"
    result = "ok" if row.failure is None else f"FAILED: {row.failure.kind}"
    return (
        row.label,
        str(row.examples),
        str(max(row.ways.get("gradients", 0), row.ways.get("grad", 0))),
        routes,
        result,
    )
