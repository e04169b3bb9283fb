"""Keeps `torch.compile` from starting a graph in the middle of a Vinea call.

After a graph break Dynamo runs the frame eagerly, and tries to compile each function that it calls. One
call would then be eager in some parts and traced in others, and they would disagree on the scope and on
whether values can be read. Marked code is still traced when the compiled caller reaches it.
"""

import sys
from collections.abc import Iterator
from types import CodeType, FunctionType

from torch._C._dynamo import eval_frame

from vinea._core import generated

_INTERNAL = ("vinea._core.", "vinea._ops.", "vinea._backends.")
# Where a user's graph starts: the wrapper that `portable` makes, and a lowered program's `forward`.
_STARTS = ("vinea._ops.portable", "vinea._backends.torch.module")


def keep_calls_whole() -> None:
    """Mark Vinea's internal functions to run eagerly, with all that they call, when called eagerly."""
    skip = eval_frame._FrameAction.SKIP
    eager = eval_frame._FrameExecStrategy(skip, skip)

    def mark(code: CodeType) -> None:
        for nested in _nested(code):
            eval_frame.set_code_exec_strategy(nested, eager)

    generated.watch(mark)
    for name, module in list(sys.modules.items()):
        if name.startswith(_INTERNAL) and name not in _STARTS:
            for code in _code_in(module, name):
                mark(code)


def _code_in(owner: object, module: str) -> Iterator[CodeType]:
    for value in list(vars(owner).values()):
        member = value.fget if isinstance(value, property) else value
        if isinstance(member, FunctionType) and member.__module__ == module:
            # An op or a portable function may be compiled itself, as in `torch.compile(vn.add)`.
            if not hasattr(member, "op") and not hasattr(member, "__wrapped__"):
                yield member.__code__
        elif isinstance(member, type) and member.__module__ in (module, "vinea") and member is not owner:
            yield from _code_in(member, module)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
