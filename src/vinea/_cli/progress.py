"""Says on stderr what a long command is doing."""

import sys
from typing import Any

from vinea._core.text import printable


class Progress:
    """On a terminal, a spinner with the current step and its time. Elsewhere, one line for each step."""

    def __init__(self) -> None:
        self._spinner: Any = None

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_error: object) -> None:
        if self._spinner is not None:
            self._spinner.stop()

    def step(self, text: str) -> None:
        text = printable(text)
        if self._spinner is None and not sys.stderr.isatty():
            print(f"{text}...", file=sys.stderr, flush=True)
            return
        self._spinner = self._spinner or _start_spinner()
        for task in self._spinner.task_ids:
            self._spinner.remove_task(task)
        self._spinner.add_task(text, total=None)


def _start_spinner() -> Any:
    from rich import progress
    from rich.console import Console

    spinner = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.TimeElapsedColumn(),
        console=Console(file=sys.stderr),
        transient=True,
    )
    spinner.start()
    return spinner
