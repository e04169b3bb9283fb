"""Differential testing: run a function on several backends, or versions of one, and compare.

`check` with strategies needs Hypothesis, and a worker that is named by requirement needs uv. The
`testing` extra installs both.
"""

from vinea.testing._check import check
from vinea.testing._report import CheckError
from vinea.testing._strategies import arrays
from vinea.testing._worker import Worker, WorkerError

__all__ = ["CheckError", "Worker", "WorkerError", "arrays", "check"]
