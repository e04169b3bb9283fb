"""Vinea's errors. Each also derives from the built-in that a caller would catch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

__all__ = [
    "ArgumentError",
    "BackendError",
    "ConstraintError",
    "DTypeError",
    "FormatError",
    "IndexingError",
    "InputError",
    "LinAlgError",
    "ShapeError",
    "TracingError",
    "UnsupportedError",
    "VerificationError",
    "VineaError",
]


class VineaError(Exception):
    """Base of every error that Vinea raises on purpose."""

    # Inside `tf.function`, AutoGraph would otherwise raise an error of its own class instead.
    ag_pass_through = True


class ShapeError(VineaError, ValueError):
    """Shapes or axes that do not fit the op."""


class DTypeError(VineaError, TypeError):
    """A dtype, or a kind of value, that the op or the backend does not take."""


class ArgumentError(VineaError, ValueError):
    """An option, or a value inside an array, that the op does not take."""


class IndexingError(VineaError, IndexError):
    """An index that is out of range or malformed."""


class LinAlgError(VineaError, np.linalg.LinAlgError):
    """A matrix that is singular or not positive definite, where the op needs one that is not."""


class BackendError(VineaError, RuntimeError, ValueError):
    """An unknown or missing framework, an absent device, or arrays of two frameworks in one call."""


class UnsupportedError(VineaError, NotImplementedError):
    """A valid request that Vinea cannot compute, and so refuses."""


class TracingError(VineaError, TypeError):
    """Python asked for the value of an array that is being traced, and has none."""


class ConstraintError(VineaError, ValueError):
    """At export: the program is not right at every size that its dims allow.

    Attributes:
        counterexample: Sizes, by dim name, at which a condition fails.
        location: The source line that needs the condition.
        suggested: A `dynamic_shapes` value that exports and admits the example, if one was found.
    """

    def __init__(
        self,
        message: str,
        *,
        counterexample: Mapping[str, int] | None = None,
        location: str | None = None,
        suggested: Any = None,
    ) -> None:
        super().__init__(message)
        self.counterexample = counterexample
        self.location = location
        self.suggested = suggested


class InputError(VineaError, ValueError):
    """At a call: the arguments do not fit what the program was exported for."""


class FormatError(VineaError, ValueError):
    """A file that is damaged, foreign, too large or from a newer Vinea."""


class VerificationError(VineaError, RuntimeError):
    """A converted model does not agree with its source.

    Attributes:
        report: The comparison that failed.
    """

    def __init__(self, message: str, *, report: Any = None) -> None:
        super().__init__(message)
        self.report = report
