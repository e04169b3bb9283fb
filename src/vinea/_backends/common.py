"""What every backend does alike."""

from typing import Any

from vinea._core.backend import Framework
from vinea._core.dtypes import int64
from vinea._core.scope import Scope
from vinea._core.text import printable
from vinea._ops import checks, creation


def register_checks(backend: Framework) -> None:
    """Give `backend` the kernels in which Python reads a value. They are the same for every framework."""

    @backend.kernels.register(checks.raise_if, compilable=False)
    def raise_if(failed: Any, evidence: tuple[Any, ...], error: str, message: tuple[Any, ...]) -> tuple[()]:
        if backend.is_concrete(failed) and backend.to_numpy(failed):
            culprit = backend.to_numpy(evidence[1])[backend.to_numpy(evidence[0])][0] if evidence else None
            text = "".join(str(culprit if part is None else part) for part in message)
            raise checks.ERRORS[error](printable(text))
        return ()

    @backend.kernels.register(creation.count_up_to, compilable=False)
    def count_up_to(count: Any) -> Any:
        with Scope(backend, count):
            return creation.iota(max(int(backend.to_numpy(count)), 0), int64, None).native
