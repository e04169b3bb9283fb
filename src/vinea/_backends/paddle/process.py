"""Imports Paddle without its side effects on the process, and chooses its number of threads."""

import contextlib
import ctypes
import functools
import logging
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from vinea._core.cores import usable_cores

_THREADS = "OMP_NUM_THREADS"
# Paddle sets this variable as it starts to load, and the one above as it finishes.
_MARKER = "CUSTOM_DEVICE_ROOT"
_SIGNALS = ("SIGABRT", "SIGBUS", "SIGFPE", "SIGILL", "SIGSEGV", "SIGTERM")
# More than `struct sigaction` takes on any system.
_SIGACTION_BYTES = 512


class _WithoutThreadAdvice:
    """A stream that drops Paddle's advice to compute on one thread, and passes everything else on."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._dropped = False

    def write(self, text: str) -> int:
        # `print` writes its newline separately.
        self._dropped = _THREADS in text or (self._dropped and text == "\n")
        return len(text) if self._dropped or self._stream is None else int(self._stream.write(text))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextlib.contextmanager
def _signal_handlers_kept() -> Iterator[None]:
    """Restore the handlers in C, which covers `faulthandler`'s and works on any thread."""
    if os.name != "posix":
        yield
        return
    sigaction = ctypes.CDLL(None).sigaction
    saved = {int(getattr(signal, name)): ctypes.create_string_buffer(_SIGACTION_BYTES) for name in _SIGNALS}
    for number, action in saved.items():
        sigaction(number, None, action)
    try:
        yield
    finally:
        for number, action in saved.items():
            sigaction(number, action, None)


@contextlib.contextmanager
def _settings_kept() -> Iterator[None]:
    """Restore the root logger, and the variable that would put later libraries and children on one thread."""
    threads = os.environ.get(_THREADS)
    handlers, level = list(logging.root.handlers), logging.root.level
    try:
        yield
    finally:
        os.environ.pop(_THREADS, None)
        if threads is not None:
            os.environ[_THREADS] = threads
        logging.root.handlers[:] = handlers
        logging.root.setLevel(level)


def _requested_threads() -> int | None:
    """Return the number of threads that the user asked for, if they did."""
    import paddle

    flag = int(paddle.get_flags("FLAGS_paddle_num_threads")["FLAGS_paddle_num_threads"])
    if flag != 1 or "FLAGS_paddle_num_threads" in os.environ:
        return flag
    names = list(os.environ)
    # The environment keeps its order, which tells Paddle's own 1 from one that was there before it.
    set_by_paddle = (
        not _IMPORTED_HERE and os.environ.get(_THREADS) == "1" and _MARKER in names[: names.index(_THREADS)]
    )
    for name in ("MKL_NUM_THREADS",) if set_by_paddle else ("MKL_NUM_THREADS", _THREADS):
        count = os.environ.get(name, "").partition(",")[0].strip()
        if count.isdecimal() and int(count) > 0:
            return int(count)
    return None


@functools.cache
def use_cores() -> None:
    """Let Paddle compute on the threads that the user asked for, or else on every core. It acts once."""
    import paddle

    paddle.base.core.set_num_threads(_requested_threads() or usable_cores())


_IMPORTED_HERE = "paddle" not in sys.modules
if _IMPORTED_HERE:
    with (
        _settings_kept(),
        _signal_handlers_kept(),
        warnings.catch_warnings(action="ignore"),
        contextlib.redirect_stderr(_WithoutThreadAdvice(sys.stderr)),
    ):
        import paddle  # noqa: F401
    use_cores()
