"""A worker's process, and one exchange of messages with it."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from pathlib import Path

from vinea.testing._wire import GREETING, read_frame

#: Set in a worker's environment.
INSIDE_WORKER = "VINEA_WORKER"

# Ends the worker when the parent ends, however it does. A worker that hangs in C could not see to that itself.
_GUARD = """
import os, signal, sys, threading
parent, worker = map(int, sys.argv[1:])
reader = threading.Thread(target=os.read, args=(0, 1), daemon=True)
reader.start()
while reader.is_alive() and (os.name != "posix" or os.getppid() == parent):
    reader.join(0.5)
os.killpg(worker, signal.SIGKILL) if os.name == "posix" else os.kill(worker, signal.SIGTERM)
"""
_LAST_WORDS = 1500


class Ended(Exception):
    """The process gave no reply, and has been ended. `kind` is "crash" or "hang"."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Process:
    def __init__(self, python: Path, backend: str | None, variables: Mapping[str, str]) -> None:
        here = Path(__file__).absolute()
        settings = {"backend": backend, "vinea": str(here.parents[2]), "path": project_folders()}
        inherited = {
            key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "PYTHONHOME")
        }
        self._parent = os.getpid()
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        # In sessions of their own, Ctrl-C reaches neither, and what a worker starts can be ended with it.
        self._process = subprocess.Popen(
            [python, "-u", "-P", here.with_name("_serve.py"), json.dumps(settings)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**inherited, **variables, INSIDE_WORKER: "1"},
            start_new_session=True,
        )
        self._guard = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _GUARD, str(self._parent), str(self._process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    @property
    def is_running(self) -> bool:
        return os.getpid() == self._parent and self._process.poll() is None

    def exchange(self, request: bytes | None, seconds: float) -> bytes:
        """Send a request and return the reply, or with None, wait for the greeting."""
        replies: list[bytes] = []
        if request is not None:
            self._log.truncate(0)
        # In a thread, since a write blocks as well as a read does, and not every system can poll a pipe.
        talker = threading.Thread(target=self._talk, args=(request, replies), daemon=True)
        deadline = time.monotonic() + seconds
        try:
            talker.start()
            while talker.is_alive() and self.is_running and time.monotonic() < deadline:
                talker.join(0.05)
            if replies:
                return replies[0]
            raise self._ended(talker.is_alive() and self.is_running, seconds)
        except BaseException:
            # After an interrupt too: the reply to come would be taken for that of the next request.
            self.close()
            raise

    def close(self) -> None:
        if os.getpid() != self._parent or self._log.closed:
            return
        with contextlib.suppress(OSError):
            if os.name == "posix":
                os.killpg(self._process.pid, signal.SIGKILL)
        for process in (self._guard, self._process):
            process.kill()
            process.wait()
        for stream in (self._guard.stdin, self._process.stdin, self._process.stdout, self._log):
            with contextlib.suppress(OSError):
                if stream is not None:
                    stream.close()

    def _talk(self, request: bytes | None, replies: list[bytes]) -> None:
        sending, receiving = self._process.stdin, self._process.stdout
        assert sending is not None and receiving is not None
        with contextlib.suppress(EOFError, OSError, ValueError, MemoryError, OverflowError):
            if request is not None:
                sending.write(request)
                sending.flush()
            elif GREETING[1:] not in iter(receiving.readline, b""):
                return
            replies.append(read_frame(receiving))

    def _ended(self, hangs: bool, seconds: float) -> Ended:
        if hangs:
            what = f"gave no answer within {seconds:g} seconds"
        else:
            try:
                status = self._process.wait(5)
                name = {int(item): item.name for item in signal.Signals}.get(-status)
                what = f"was ended by {name}" if name else f"exited with status {status}"
            except subprocess.TimeoutExpired:
                what = "closed its pipe"
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 20 * _LAST_WORDS))
        words = self._log.read().decode(errors="replace").partition("\nExtension modules:")[0].strip()
        # Python lists a fatal error's frames from the innermost, and an exception's from the outermost.
        start = words.rfind("Fatal Python error")
        words = "\n".join(words[start:].splitlines()[:6]) if start >= 0 else words[-_LAST_WORDS:]
        return Ended("hang" if hangs else "crash", what + f". It last printed:\n{words}" * bool(words))


def is_installed_in(folder: str) -> bool:
    """Whether a folder on `sys.path` belongs to this Python, and not to the user's project."""
    path = Path(folder).absolute()
    libraries = (Path(os.__file__).parent, Path(sys.base_prefix, "DLLs"))
    return (
        bool({"site-packages", "dist-packages"} & set(path.parts))
        or any(map(path.is_relative_to, libraries))
        or not path.is_dir()
    )


def project_folders() -> list[str]:
    return [os.path.abspath(folder) for folder in sys.path if not is_installed_in(folder)]
