"""Turns a hang into an exception. It counts the process's own CPU time, so a busy machine does not trip it."""

import contextlib
import signal


class Hang(BaseException):
    """Not an `Exception`, which the code under test might catch."""


def _give_up(*_):
    raise Hang("it did not finish")


@contextlib.contextmanager
def at_most(seconds):
    handler = signal.signal(signal.SIGVTALRM, _give_up)
    outer = signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, *outer)
        signal.signal(signal.SIGVTALRM, handler)
