"""Words the refusal of a program that is not right at every size."""

from collections.abc import Sequence
from typing import Any

from vinea._shapes import Guard, describe_sizes
from vinea.errors import ConstraintError

_MOST_SHOWN = 3


def _describe(violations: Sequence[Guard]) -> str:
    lines = ["the program is not right at every size that its dims allow."]
    for guard in violations[:_MOST_SHOWN]:
        sizes = describe_sizes(guard.counterexample or {})
        lines.append(f"It needs {guard.condition}, which fails at {sizes}. The reason: {guard.reason}")
        lines += [f"  at {guard.location}"] if guard.location else []
    if len(violations) > _MOST_SHOWN:
        lines.append(f"It needs {len(violations) - _MOST_SHOWN} more conditions that also fail.")
    return "\n".join(lines)


def refusal(violations: Sequence[Guard], fix: str = "", suggested: Any = None) -> ConstraintError:
    """Return the error for these violations. `suggested` is the `dynamic_shapes` value that `fix` describes."""
    advice = (
        "Narrow the dims, fix those sizes, or write the branch with vn.cond."
        if suggested is None
        else f"Fix: {fix}. This error's `suggested` is that value of dynamic_shapes."
    )
    return ConstraintError(
        f"{_describe(violations)}\n{advice}",
        counterexample=violations[0].counterexample,
        location=violations[0].location,
        suggested=suggested,
    )
