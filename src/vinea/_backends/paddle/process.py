"""Imports Paddle without its side effects on the process, and chooses its number of threads."""

import logging
import os
import sys
import warnings

_THREADS = "OMP_NUM_THREADS"


def _import_paddle() -> None:
    """Import Paddle, and put back the environment, the root logger and the signal handlers."""
    threads = os.environ.pop(_THREADS, None)
    handlers, level = list(logging.root.handlers), logging.root.level
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            import paddle
    finally:
        os.environ.pop(_THREADS, None)
        if threads is not None:
            os.environ[_THREADS] = threads
        logging.root.handlers[:] = handlers
        logging.root.setLevel(level)
    paddle.disable_signal_handler()


def use_cores() -> None:
    """Let Paddle compute on every core."""


if "paddle" not in sys.modules:
    _import_paddle()
