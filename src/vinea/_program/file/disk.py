"""Getting bytes to and from the disk safely."""

import contextlib
import errno
import os
import secrets
import stat
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from vinea._core.backend import NumpyArray
from vinea._core.memory import mapped_bytes
from vinea.errors import FormatError

# A map holds a file descriptor for as long as the program lives, which a small file is not worth.
_SMALLEST_MAPPED = 1 << 20


def file_bytes(path: str, kind: str = ".vinea") -> NumpyArray:
    """Return a file's bytes as a read-only array, mapped if the file is large."""
    # Looked at first, since opening a pipe waits for a writer.
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise FormatError(f"it is not a {kind} file, but a folder, a pipe or a device")
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size < _SMALLEST_MAPPED:
            return np.frombuffer(file.read(), np.uint8)
        return mapped_bytes(file)


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of `path` once it is whole and on the disk.

    A link at `path` is followed, and a file there passes on its permissions. Whoever has the old
    file open or mapped keeps its contents.
    """
    target = os.path.realpath(path)
    permissions = _permissions(os.fspath(path))
    temporary = os.path.join(os.path.dirname(target), f".vinea-{secrets.token_hex(8)}.tmp")
    try:
        with open(temporary, "xb") as file:
            if permissions is not None:
                os.chmod(temporary, permissions)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.remove(temporary)
        if isinstance(error, OSError) and error.filename == temporary:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    sync(os.path.dirname(target))


def require_writable(path: str) -> None:
    """Raise now what `replacing` would raise after a long computation."""
    _permissions(path)
    folder = os.path.dirname(os.path.realpath(path))
    if not os.access(folder, os.W_OK | os.X_OK):
        code = errno.EACCES if os.path.isdir(folder) else errno.ENOENT
        raise OSError(code, os.strerror(code), path)


def _permissions(path: str) -> int | None:
    """Return those of the file that is about to be replaced, or None if there is none."""
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        mode = None
    if not os.path.basename(path) or (mode is not None and stat.S_ISDIR(mode)):
        raise IsADirectoryError(errno.EISDIR, "Expected the name of a file, not of a folder", path)
    if mode is not None and not stat.S_ISREG(mode):
        raise OSError(errno.EINVAL, "Expected a regular file, not a pipe or a device", path)
    return None if mode is None else mode & 0o777


def sync(path: str | os.PathLike[str]) -> None:
    """Make a file's bytes, or a rename in a folder, outlast a power cut, where the system can do that."""
    with contextlib.suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
