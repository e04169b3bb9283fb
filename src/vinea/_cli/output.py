"""What a command prints when it ends: text, or one JSON object."""

import json
import sys
import traceback
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from vinea._cli.noise import DEBUG_VARIABLE, is_debugging
from vinea._core.text import printable
from vinea.errors import VineaError


@dataclass(frozen=True)
class Outcome:
    """A command's result, as `data` for scripts and as `text` for people.

    Attributes:
        error: If it failed, the kind of failure and a message.
    """

    data: dict[str, Any] = field(default_factory=dict)
    text: str = ""
    error: tuple[str, str] | None = None

    @classmethod
    def of_error(cls, kind: str, message: str) -> "Outcome":
        return cls(error=(kind, message))

    @property
    def ok(self) -> bool:
        return self.error is None


def failure(error: Exception) -> Outcome:
    if is_debugging():
        traceback.print_exception(error)
    kind = type(error).__name__
    if isinstance(error, VineaError):
        return Outcome.of_error(kind, str(error))
    if isinstance(error, OSError) and error.filename and error.strerror:
        return Outcome.of_error(kind, f"{error.filename!r}: {error.strerror}")
    return Outcome.of_error(kind, f"{kind}: {error}\nSet {DEBUG_VARIABLE}=1 to see where it was raised.")


def show(outcome: Outcome, as_json: bool) -> None:
    if as_json:
        error = {"error": {"type": outcome.error[0], "message": outcome.error[1]}} if outcome.error else {}
        print(json.dumps({"ok": outcome.ok, **outcome.data, **error}, indent=2, allow_nan=False), flush=True)
        return
    if outcome.text:
        _write(outcome.text, sys.stdout)
    if outcome.error:
        _write(f"error: {outcome.error[1]}", sys.stderr)


def _write(text: str, stream: Any) -> None:
    # Messages quote models and files, so nothing in them may act on the terminal.
    safe = "\n".join(map(printable, text.split("\n")))
    encoding = stream.encoding or "utf-8"
    print(safe.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def section(title: str, rows: Iterable[Sequence[str]]) -> list[str]:
    """Return a title and its rows in columns, or no lines if there are no rows."""
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = [f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in table]
    return [title, *lines] if lines else []


def byte_count(count: int) -> str:
    from rich.filesize import decimal

    return decimal(count)
