"""Where a worker lives: an interpreter that is given, or an environment that uv builds and Vinea keeps."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from vinea._core.registry import DISTRIBUTIONS, backend_names
from vinea.errors import ArgumentError, BackendError

#: What Vinea needs in a worker. Vinea itself comes from the parent, so both run the same code.
NEEDED = ("ml_dtypes", "numpy", "opt_einsum", "packaging", "scipy")
# The module that defines a function under test often imports these.
_FOR_TESTS = ("hypothesis", "pytest")
_BACKENDS = {distribution: name for name, distribution in DISTRIBUTIONS.items()} | {
    "tensorflow-cpu": "tensorflow",
    "paddlepaddle-gpu": "paddle",
    "paddle": "paddle",
}
_BUILD_SECONDS = 3600


class Environment:
    """A worker's name, read but not yet built.

    Attributes:
        backend: None if only the interpreter can tell.
    """

    def __init__(self, name: str, backend: str | None = None) -> None:
        self.name = name
        self._python: Path | None = None
        self._version = f"{sys.version_info.major}.{sys.version_info.minor}"
        self._requirements: list[str] = []
        prefix, colon, rest = name.partition(":")
        if colon and prefix in backend_names():
            backend, name = backend or prefix, rest
        if ("/" in name or os.sep in name) and "://" not in name:
            self._python = _interpreter_at(Path(name).expanduser().absolute())
        else:
            first = self._read(name)
            backend = backend or _BACKENDS.get(first)
            if backend is None:
                raise ArgumentError(
                    f"{name!r} names no backend; give one of {', '.join(backend_names())}, requirements that "
                    "start with its framework, such as 'jax==0.4.38 numpy==1.26.4', or an interpreter's path"
                )
        self.backend = backend

    def _read(self, text: str) -> str:
        """Note each requirement, and return the name of the first."""
        names = []
        for word in text.split():
            try:
                requirement = Requirement(word)
            except InvalidRequirement:
                raise ArgumentError(
                    f"{word!r} in {text!r} is not a requirement; write each without spaces, as in jax==0.4.38"
                ) from None
            if requirement.name == "python":
                self._version = str(requirement.specifier).removeprefix("==") or self._version
                continue
            names.append(canonicalize_name(requirement.name))
            # The package that is named `paddle` is not Paddle.
            requirement.name = DISTRIBUTIONS.get(names[-1], requirement.name)
            self._requirements.append(str(requirement))
        return names[0] if names else ""

    def python(self) -> Path:
        """Return the interpreter, building its environment first if need be."""
        if self._python is not None:
            return self._python
        packages = sorted({*self._requirements, *NEEDED, *_FOR_TESTS})
        key = hashlib.sha256(repr((self._version, packages)).encode()).hexdigest()[:16]
        folder = cache_folder() / f"{self.backend}-{key}"
        if not _python_in(folder).exists():
            # One whose interpreter has since been removed.
            if folder.exists() and not _python_in(folder).exists():
                shutil.rmtree(folder, ignore_errors=True)
            self._build(folder, packages)
        return _python_in(folder)

    def _build(self, folder: Path, packages: list[str]) -> None:
        """Build beside `folder` and then rename, so that no other process sees half an environment."""
        is_own = self._version == f"{sys.version_info.major}.{sys.version_info.minor}"
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="building-", dir=folder.parent) as parent:
            draft, python = Path(parent, "environment"), sys.executable if is_own else self._version
            self._uv(parent, "venv", "--no-project", "--relocatable", f"--python={python}", str(draft))
            self._uv(parent, "pip", "install", f"--python={_python_in(draft)}", "--", *packages)
            try:
                draft.rename(folder)
            except OSError:
                if not _python_in(folder).exists():
                    raise

    def _uv(self, folder: str, *arguments: str) -> None:
        try:
            done = subprocess.run(
                [_find_uv(), "--quiet", "--color=never", *arguments],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=_BUILD_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise BackendError(f"cannot install {self.name!r}: uv had not finished after an hour") from None
        if done.returncode:
            raise BackendError(f"cannot install {self.name!r}. uv says:\n{done.stderr.strip()[-2000:]}")


def cache_folder() -> Path:
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("VINEA_CACHE") or shared / "vinea").absolute() / "environments"


def _python_in(folder: Path) -> Path:
    return folder / "Scripts" / "python.exe" if os.name == "nt" else folder / "bin" / "python"


def _interpreter_at(path: Path) -> Path:
    for candidate in (path, _python_in(path), path / "python.exe"):
        if candidate.is_file() and os.access(candidate, os.X_OK):
            return candidate
    raise BackendError(f"there is no Python interpreter at {str(path)!r}")


def _find_uv() -> str:
    try:
        from uv import find_uv_bin

        return find_uv_bin()
    except (ImportError, FileNotFoundError):
        if (found := shutil.which("uv")) is None:
            raise BackendError("building an environment needs uv. Install it with: pip install uv") from None
        return found
