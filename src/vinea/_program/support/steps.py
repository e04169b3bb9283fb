"""The route that one call takes, and the reason for it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from vinea._core import dtypes, routes
from vinea._core.backend import Framework
from vinea._core.dtypes import DType
from vinea._core.kernel import Kernel
from vinea._core.limits import version_matches
from vinea._core.op import Op
from vinea._core.spec import show_type
from vinea._core.text import printable

PRIMARY, COMPOSITIONAL = "primary", "compositional"


@dataclass(frozen=True)
class Step:
    """One call of an op.

    Attributes:
        operands: The types of its arrays, such as `float32[2, 3]`.
        route: "primary" for a kernel, or "compositional" for the op's body.
        kernel: The kernel's name, if one runs.
        depth: How many bodies it is inside.
    """

    op: str
    operands: tuple[str, ...]
    route: str
    kernel: str | None
    reason: str
    depth: int

    def __str__(self) -> str:
        how = "body" if self.kernel is None else f"kernel {self.kernel}"
        return "  " * self.depth + printable(f"{self.op}({', '.join(self.operands)}): {how}; {self.reason}")


def step_of(
    op: Op,
    specs: Sequence[Any],
    dtype: DType,
    kernel: Kernel | None,
    backend: Framework,
    depth: int,
    *,
    in_graph: bool,
) -> Step:
    """Describe a call for which `kernel`, or for None the body, was chosen."""
    operands = tuple([show_type(spec.shape, spec.dtype) for spec in op.operand_values(specs)])
    if kernel is None:
        return Step(
            op.name, operands, COMPOSITIONAL, None, _why_body(op, specs, dtype, backend, in_graph), depth
        )
    if op.is_primitive:
        reason = "a primitive"
    elif kernel.when is None:
        reason = f"it takes every call in {dtype}"
    elif kernel.when_values is None:
        reason = "its predicate holds"
    else:
        reason = "its predicate holds, and " + (
            "the graph proves what it needs of the values" if in_graph else "so does its check of the values"
        )
    if dtype not in kernel.dtypes:
        reason += f", by way of {kernel.via[dtype]}"
    return Step(op.name, operands, PRIMARY, _name_of(kernel.origin or kernel.function), reason, depth)


def _why_body(op: Op, specs: Sequence[Any], dtype: DType, backend: Framework, in_graph: bool) -> str:
    if routes.bodies_forced():
        return "bodies are forced"
    if op.mixes_dtypes:
        return "its floating arrays differ in dtype, and a kernel takes one"
    reasons = []
    fitting = backend.kernels.candidates(op, dtype)
    for kernel in backend.kernels.declared(op):
        if kernel.versions is not None and not version_matches(kernel.versions, backend.version):
            reasons.append(f"needs {backend.name} {kernel.versions}, not {backend.version}")
        elif dtype not in kernel.dtypes and dtype not in kernel.via:
            reasons.append(f"takes only {dtypes.listed(frozenset([*kernel.dtypes, *kernel.via]))}")
        elif kernel not in fitting:
            reasons.append(f"is only for the {' or '.join(sorted(kernel.devices or ()))}")
        elif routes.choose(op, [kernel], specs, values=True) is None:
            reasons.append("has a predicate that " + ("is not proved" if in_graph else "does not hold"))
        elif in_graph:
            reasons.append("needs something of the values that the graph does not prove")
        else:
            reasons.append("checks the values, and these do not pass or cannot be read")
    if not reasons:
        return f"{backend.name} has no kernel for it"
    return f"{backend.name}'s kernel " + "; another ".join(dict.fromkeys(reasons))


def _name_of(function: Any) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    name = getattr(function, "__name__", type(function).__name__)
    module = getattr(function, "__module__", None)
    return f"{module}.{name}" if module else str(name)
