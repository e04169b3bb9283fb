"""How the model's file calls each kernel: as the framework's own function where it is one, or through `ops`."""

import ast
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from vinea._core.backend import Framework
from vinea._core.op import Op
from vinea._program.writing.source.library import Library, cells_of, is_own, locate
from vinea._program.writing.source.origins import Foreign
from vinea._program.writing.source.parsing import Import, chain_of, parameters_of, parsed
from vinea.errors import UnsupportedError

#: Writes a call, given an expression for each of the op's parameters.
Caller = Callable[[Sequence[str]], str]

#: The ops whose kernels are Vinea's machinery, each with its definition in `_backends.standalone`.
SUPPORTED = {
    "cond": "cond",
    "cond_on_sizes": "cond",
    "while_loop": "while_loop",
    "scan": "scan",
    "raise_if": "raise_if",
    "count_up_to": "count_up_to",
}


class Calls:
    """The calls of one model.

    Attributes:
        imports: What they need the model's file to import.
        is_compiled: Whether the framework compiles the model, and so must drive its control flow.
    """

    def __init__(self, backend: Framework, *, is_compiled: bool) -> None:
        self.library = Library(backend)
        self.imports: set[Import] = set()
        self.is_compiled = is_compiled
        self._backend = backend
        self._callers: dict[tuple[Op, int], Caller] = {}

    def support(self, name: str) -> str:
        return f"ops.{self.library.support(name)}"

    def of(self, op: Op, kernel: Callable[..., Any]) -> Caller:
        if (op, id(kernel)) not in self._callers:
            try:
                self._callers[op, id(kernel)] = self._caller(op, kernel)
            except UnsupportedError as error:
                raise UnsupportedError(
                    f"{op.name} cannot be written as source for {self._backend.name}: {error}"
                ) from None
        return self._callers[op, id(kernel)]

    def _caller(self, op: Op, kernel: Any) -> Caller:
        if op.name in SUPPORTED:
            is_traced = self.is_compiled and self.library.origins.has_support(f"compiled_{op.name}")
            return _plain(self.support(f"compiled_{op.name}" if is_traced else SUPPORTED[op.name]))
        kernel = self.library.bare(kernel)
        for function, symbol in self.library.origins.settings.OPERATORS:
            if function is kernel:
                return f" {symbol} ".join
        origin = self.library.origin_of(kernel)
        if isinstance(origin, Foreign):
            return _plain(self.library.spell(origin, self.imports))
        if is_own(kernel) and (inlined := self._inlined(kernel, len(op.parameters))):
            return inlined
        return _plain(f"ops.{self.library.expression(kernel, op.name)}", _keywords(op, kernel))

    def _inlined(self, kernel: Any, count: int) -> Caller | None:
        """Write a kernel that only hands its arguments to the framework as that call."""
        node, _ = locate(kernel)
        body = node.body if isinstance(node, ast.Lambda) else node.body[0]
        call, names = body.value if isinstance(body, ast.Return) else body, parameters_of(node)
        if not isinstance(call, ast.Call) or len(names) != count or node.args.vararg:
            return None
        chain = chain_of(call.func)
        passed = [
            *[(None, value) for value in call.args],
            *[(item.arg, item.value) for item in call.keywords],
        ]
        if chain is None or not all(getattr(value, "id", None) in names for _, value in passed):
            return None
        first, *rest = chain.names
        if first in names:
            function = None
        elif (function := self._framework_function(kernel, chain.names)) is None:
            return None

        def write(arguments: Sequence[str]) -> str:
            given = dict(zip(names, arguments, strict=True))
            parts = [(f"{key}=" if key else "") + given[ast.unparse(value)] for key, value in passed]
            return f"{function or '.'.join([given[first], *rest])}({', '.join(parts)})"

        return write

    def _framework_function(self, kernel: Any, names: list[str]) -> str | None:
        module, cells = parsed(kernel.__globals__["__name__"]), cells_of(kernel)
        if names[0] in cells:
            origin, count = self.library.origins.of_object(cells[names[0]]), 1
        elif names[0] in module.values:
            origin, count = self.library.origins.of_names(module, names)
        else:
            return None
        if not isinstance(origin, Foreign):
            return None
        return ".".join([self.library.spell(origin, self.imports), *names[count:]])


def _keywords(op: Op, kernel: Any) -> dict[int, str]:
    """Return the kernel's names for the attributes that follow its last array, where it takes them by name."""
    if not is_own(kernel) or hasattr(kernel, "__wrapped__"):
        return {}
    declared = list(inspect.signature(kernel).parameters.values())
    if len(declared) != len(op.parameters) or any(
        item.kind != item.POSITIONAL_OR_KEYWORD for item in declared
    ):
        return {}
    first = op.operands[-1].position + 1 if op.operands else 1
    return {position: declared[position].name for position in range(first, len(declared))}


def _plain(function: str, keywords: dict[int, str] | None = None) -> Caller:
    def write(arguments: Sequence[str]) -> str:
        names = keywords or {}
        parts = [f"{names[place]}={text}" if place in names else text for place, text in enumerate(arguments)]
        return f"{function}({', '.join(parts)})"

    return write
