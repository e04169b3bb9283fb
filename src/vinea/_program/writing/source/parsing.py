"""The source of Vinea's own modules: what each defines and imports, and the names that its code reads."""

import ast
import functools
import inspect
import sys
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import NamedTuple

from vinea.errors import UnsupportedError

Function = ast.FunctionDef | ast.Lambda
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Import(NamedTuple):
    """`import module` or `from module import name`, with the name that it binds."""

    module: str
    name: str | None
    alias: str

    @property
    def is_own(self) -> bool:
        return self.module.partition(".")[0] == "vinea"


class Reference(NamedTuple):
    """A name that is read, with the attributes after it. `nodes[n]` spans the first `n + 1` of the `names`."""

    names: list[str]
    nodes: list[ast.expr]
    #: The names that are bound where it stands.
    local: frozenset[str] = frozenset()


class Parsed:
    """One module.

    Attributes:
        definitions: The top-level statement that binds each name.
        additions: Later calls of a name's methods, such as `function.defjvp(rule)`.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.values = vars(sys.modules[name])
        try:
            self.source = inspect.getsource(sys.modules[name]).encode()
        except OSError:
            raise UnsupportedError(
                f"writing source needs Vinea's own, and that of {name} is missing"
            ) from None
        self.tree = ast.parse(self.source)
        self._starts = [0]
        for line in self.source.splitlines(keepends=True):
            self._starts.append(self._starts[-1] + len(line))
        self.imports: dict[str, Import] = {}
        self.definitions: dict[str, ast.stmt] = {}
        self.additions: dict[str, list[ast.stmt]] = {}
        for statement in self.tree.body:
            self.imports |= {item.alias: item for item in imports_of(statement)}
            self.definitions |= dict.fromkeys(bound_by(statement), statement)
            if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
                chain = chain_of(statement.value.func)
                if chain and len(chain.names) == 2 and chain.names[0] in self.definitions:
                    self.additions.setdefault(chain.names[0], []).append(statement)

    def span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        """Return where a node starts and ends in `source`."""
        assert node.end_lineno is not None and node.end_col_offset is not None
        start = self._starts[node.lineno - 1] + node.col_offset
        return start, self._starts[node.end_lineno - 1] + node.end_col_offset

    def start_with_comments(self, statement: ast.stmt) -> int:
        """Return the start of the line of a statement's first decorator, or of the comment above it."""
        line = min(
            [statement, *getattr(statement, "decorator_list", ())], key=lambda node: node.lineno
        ).lineno
        while line > 1 and self.source.startswith(b"#", self._starts[line - 2]):
            line -= 1
        return int(self._starts[line - 1])

    def function_of(self, code: CodeType) -> tuple[Function, ast.stmt]:
        """Return the function that `code` was compiled from, and the top-level statement around it."""
        line = code.co_firstlineno
        statement = next(item for item in self.tree.body if (item.end_lineno or 0) >= line)
        candidates = [
            node
            for node in ast.walk(statement)
            if isinstance(node, Function)
            and getattr(node, "name", "<lambda>") == code.co_name
            and [*getattr(node, "decorator_list", ()), node][0].lineno == line
        ]
        if len(candidates) > 1:
            # Of the lambdas on one line, it is the one whose body has an instruction's very span.
            places = set(code.co_positions())
            candidates = [node for node in candidates if _place(node.body) in places]
        if len(candidates) != 1:
            raise UnsupportedError(f"the source of {code.co_qualname} in {self.name} cannot be found")
        return candidates[0], statement


parsed = functools.cache(Parsed)


def _place(node: object) -> tuple[int | None, ...]:
    return tuple(getattr(node, key, None) for key in ("lineno", "end_lineno", "col_offset", "end_col_offset"))


def imports_of(statement: ast.AST) -> list[Import]:
    if isinstance(statement, ast.Import):
        return [
            Import(item.name, None, item.asname or item.name.partition(".")[0]) for item in statement.names
        ]
    if isinstance(statement, ast.ImportFrom):
        return [
            Import(statement.module or "", item.name, item.asname or item.name) for item in statement.names
        ]
    return []


def bound_by(statement: ast.stmt) -> list[str]:
    """Return the names that a top-level definition or assignment binds."""
    if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
        return [statement.name]
    return [node.id for node in targets_of(statement)]


def targets_of(statement: ast.AST) -> list[ast.Name]:
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    targets = [statement.target] if isinstance(statement, ast.AnnAssign) else targets
    names = [node for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)]
    return [node for node in names if isinstance(node.ctx, ast.Store)]


def chain_of(node: ast.AST) -> Reference | None:
    """Return the parts of `a.b.c`, or None for another kind of expression."""
    if isinstance(node, ast.Name):
        return Reference([node.id], [node])
    if isinstance(node, ast.Attribute) and (inner := chain_of(node.value)):
        return Reference([*inner.names, node.attr], [*inner.nodes, node])
    return None


def parameters_of(function: Function) -> list[str]:
    arguments = function.args
    declared = [
        *arguments.posonlyargs,
        *arguments.args,
        arguments.vararg,
        *arguments.kwonlyargs,
        arguments.kwarg,
    ]
    return [item.arg for item in declared if item is not None]


def references(node: ast.AST, local: frozenset[str] = frozenset()) -> Iterator[Reference]:
    """Yield what the code under `node` reads from outside it."""
    if (chain := chain_of(node)) is not None:
        first = chain.nodes[0]
        if isinstance(first, ast.Name) and isinstance(first.ctx, ast.Load) and first.id not in local:
            yield chain._replace(local=local)
        return
    inner = local
    body: Sequence[ast.AST] = []
    if isinstance(node, (ast.FunctionDef, ast.Lambda, ast.ClassDef)):
        body = node.body if isinstance(node.body, list) else [node.body]
        inner |= {name for part in body for name in _bindings(part)}
        inner |= set(parameters_of(node) if isinstance(node, Function) else ())
    elif isinstance(node, _COMPREHENSIONS):
        # The first iterable is evaluated outside.
        first_loop = node.generators[0]
        yield from references(first_loop.iter, local)
        inner |= {name for loop in node.generators for name in _bindings(loop.target)}
        for child in [*ast.iter_child_nodes(node), *first_loop.ifs]:
            yield from references(child, inner) if child is not first_loop else ()
        return
    for child in ast.iter_child_nodes(node):
        # A method does not see its class's names.
        is_method = isinstance(node, ast.ClassDef) and isinstance(child, ast.FunctionDef)
        yield from references(child, inner if child in body and not is_method else local)


def _bindings(node: ast.AST) -> Iterator[str]:
    """Yield the names that a statement binds in its own scope."""
    if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
        yield node.name
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif isinstance(node, _COMPREHENSIONS):
        yield from [inner.target.id for inner in ast.walk(node) if isinstance(inner, ast.NamedExpr)]
    elif not isinstance(node, ast.Lambda):
        yield from [item.alias for item in imports_of(node)]
        if isinstance(node, (ast.ExceptHandler, ast.MatchAs, ast.MatchStar)) and node.name:
            yield node.name
        for child in ast.iter_child_nodes(node):
            yield from _bindings(child)
