"""Puts a whole artefact in its place, or leaves that place as it was."""

import contextlib
import errno
import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from vinea._program.file.disk import require_writable, sync

#: Has the checksum of each file in a folder that Vinea wrote. No other folder is ever replaced.
MANIFEST = ".vinea-files.json"


def require_place(path: str, is_folder: bool) -> None:
    """Raise unless an artefact can be put at `path` with no loss but that of an earlier one."""
    if not is_folder:
        require_writable(path)
        return
    if not path:
        raise FileNotFoundError(errno.ENOENT, "Expected the name of a folder", path)
    target = Path(os.path.realpath(path))
    if target.is_dir():
        if objection := _objection(target):
            raise FileExistsError(errno.EEXIST, f"The folder {objection}, so it is not replaced", path)
    elif target.exists():
        raise NotADirectoryError(errno.ENOTDIR, "Expected the name of a folder, not of a file", path)
    if not os.access(target.parent, os.W_OK | os.X_OK) or not target.parent.is_dir():
        code = errno.EACCES if target.parent.is_dir() else errno.ENOENT
        raise OSError(code, os.strerror(code), path)


@contextlib.contextmanager
def placed(path: str, is_folder: bool) -> Iterator[Path]:
    """Yield a draft's path, which takes the place of `path` if the block ends well.

    The draft has the same name, since some formats record it. A link at `path` is followed.
    """
    target = Path(os.path.realpath(path))
    scratch = target.parent / f".vinea-{secrets.token_hex(8)}.tmp"
    draft, earlier = scratch / "new" / target.name, scratch / "earlier"
    try:
        (draft if is_folder else draft.parent).mkdir(parents=True)
        yield draft
        if is_folder:
            digests = {name: _digest(draft / name) for name in sorted(_files(draft))}
            (draft / MANIFEST).write_text(json.dumps(digests), encoding="utf-8")
        for written in [draft, *draft.rglob("*")]:
            sync(written)
        # Again, since writing takes long enough for the place to change.
        require_place(path, is_folder)
        if target.exists():
            shutil.copymode(target, draft)
            if is_folder:
                os.rename(target, earlier)
        os.replace(draft, target)
    finally:
        if earlier.exists() and not target.exists():
            os.rename(earlier, target)
        shutil.rmtree(scratch, ignore_errors=True)
    sync(target.parent)


def _files(folder: Path) -> set[str]:
    """Return the files and links under a folder, but for the manifest and Python's caches."""
    found = (entry for entry in folder.rglob("*") if entry.is_symlink() or not entry.is_dir())
    kept = (entry for entry in found if (entry.parent.name, entry.suffix) != ("__pycache__", ".pyc"))
    return {entry.relative_to(folder).as_posix() for entry in kept} - {MANIFEST}


def _digest(file: Path) -> str | None:
    if file.is_symlink() or not file.is_file():
        return None
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _listed(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / MANIFEST).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        return {}


def _objection(folder: Path) -> str | None:
    """Return why a folder cannot be replaced, if there is a reason."""
    files, listed = sorted(_files(folder)), _listed(folder)
    if strangers := [name for name in files if name not in listed]:
        return f"holds {strangers[0]!r}, which Vinea did not write"
    if edited := next((name for name in files if _digest(folder / name) != listed[name]), None):
        return f"holds {edited!r}, which has changed since Vinea wrote it"
    # Whoever is in it would be left in a folder that no longer exists.
    return "is the current one" if folder.samefile(os.curdir) else None
