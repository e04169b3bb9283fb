"""Keeps frameworks' chatter off the terminal, and everything but the result off stdout."""

import contextlib
import logging
import os
import sys
import warnings
from collections.abc import Iterator

DEBUG_VARIABLE = "VINEA_DEBUG"

_STDOUT, _STDERR = 1, 2
_QUIET_SETTINGS = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "GLOG_minloglevel": "2",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "TRANSFORMERS_VERBOSITY": "error",
}


def is_debugging() -> bool:
    return os.environ.get(DEBUG_VARIABLE, "0") not in ("", "0")


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Send what Python or C prints to stderr, and unless debugging, drop warnings and routine logs."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(_diverted(_STDOUT, _STDERR))
        stack.enter_context(contextlib.redirect_stdout(sys.stderr))
        if not is_debugging():
            for name in _QUIET_SETTINGS.keys() - os.environ.keys():
                os.environ[name] = _QUIET_SETTINGS[name]
                stack.callback(os.environ.pop, name, None)
            stack.enter_context(warnings.catch_warnings(action="ignore"))
            stack.callback(logging.disable, logging.root.manager.disable)
            logging.disable(logging.WARNING)
        yield


@contextlib.contextmanager
def muted() -> Iterator[None]:
    """Drop stderr altogether. Some frameworks write to it while they start, before they read any setting."""
    with (
        open(os.devnull, "wb") as nowhere,
        _diverted(_STDERR, _STDERR if is_debugging() else nowhere.fileno()),
    ):
        yield


@contextlib.contextmanager
def _diverted(descriptor: int, target: int) -> Iterator[None]:
    _flush()
    original = os.dup(descriptor)
    os.dup2(target, descriptor)
    try:
        yield
    finally:
        _flush()
        os.dup2(original, descriptor)
        os.close(original)


def _flush() -> None:
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream is not None:
            stream.flush()
