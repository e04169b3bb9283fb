"""What every backend does alike."""

from typing import Any

from vinea._core.backend import Framework
from vinea._core.text import printable
from vinea._ops import checks


def register_checks(backend: Framework) -> None:
    """Give `backend` the kernel that raises. Python raises, so it is the same for every framework."""

    @backend.kernels.register(checks.raise_if, compilable=False)
    def raise_if(failed: Any, evidence: tuple[Any, ...], error: str, message: tuple[Any, ...]) -> tuple[()]:
        if backend.is_concrete(failed) and backend.to_numpy(failed):
            culprit = backend.to_numpy(evidence[1])[backend.to_numpy(evidence[0])][0] if evidence else None
            text = "".join(str(culprit if part is None else part) for part in message)
            raise checks.ERRORS[error](printable(text))
        return ()
