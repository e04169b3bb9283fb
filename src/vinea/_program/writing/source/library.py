"""The file `ops.py`: copies of the kernels that a model calls, and of everything that they use."""

import ast
import functools
import re
import sys
import textwrap
from collections.abc import Iterable, Mapping
from types import FunctionType
from typing import Any

from vinea._core.backend import Framework
from vinea._program.writing.source.origins import Defined, Foreign, Origin, origins_of
from vinea._program.writing.source.parsing import (
    Function,
    Import,
    Parsed,
    Reference,
    bound_by,
    imports_of,
    parameters_of,
    parsed,
    references,
    targets_of,
)
from vinea._program.writing.source.text import BUILTINS, literal, unused
from vinea.errors import UnsupportedError

Edit = tuple[int, int, str]


class Library:
    """Gathers definitions from many modules into one, each after those that it needs.

    A definition keeps its text and comments. It loses its registration, and names change where two meet.
    """

    def __init__(self, backend: Framework) -> None:
        self.origins = origins_of(backend)
        self._taken = set(BUILTINS)
        self._aliases: dict[tuple[str, str | None], Import] = {}
        self._imports: set[Import] = set()
        self._names: dict[Defined, str] = {}
        self._made: dict[int, str] = {}
        self._parts: list[str] = []
        # The model's own code says `DType`, so nothing else may take that name.
        self.support("DType")

    def text(self, title: str) -> str:
        code = re.sub(r" +# type: ignore\[[a-z, -]+\]$", "", "\n".join(self._parts), flags=re.MULTILINE)
        return "\n".join([title, "", *import_lines(self._imports), "", code, ""])

    def support(self, name: str) -> str:
        """Add a definition from the `standalone` modules, and return its name here."""
        return self.spell(self.origins.support(name))

    def spell(self, origin: Origin, imports: set[Import] | None = None) -> str:
        """Return an expression for `origin`. An import that it needs is added to `imports`, or to this file."""
        if isinstance(origin, Defined):
            return self._names.get(origin) or self._copy(origin)
        if origin.source is None:
            return ".".join(origin.attributes)
        module, name, alias = origin.source
        if (module, name) not in self._aliases:
            # `import a.b` binds `a`, as `import a` does.
            is_package = name is None and module.partition(".")[0] == alias
            is_bound = is_package and any(
                item.alias == alias and item.name is None for item in self._aliases.values()
            )
            self._aliases[module, name] = Import(module, name, alias if is_bound else self._claim(alias))
        (self._imports if imports is None else imports).add(self._aliases[module, name])
        return ".".join([self._aliases[module, name].alias, *origin.attributes])

    def bare(self, value: Any) -> Any:
        """Return a function without the wrappers that are dropped, or that only pass their arguments on."""
        if not is_own(value):
            return value
        module, (node, statement) = _module_of(value), locate(value)
        if node is not statement and self.origins.drops(module.values.get(getattr(statement, "name", ""))):
            return self.bare(value.__wrapped__)
        cells = cells_of(value)
        if isinstance(node, ast.Lambda) and len(cells) == 1 and node.args.vararg and not node.args.args:
            ((name, inner),) = cells.items()
            if ast.unparse(node.body) == f"{name}(*{node.args.vararg.arg})":
                return self.bare(inner)
        return value

    def expression(self, value: Any, name: str) -> str:
        """Return an expression for an object. If that takes a new definition, it is called like `name`."""
        value = self.bare(value)
        if isinstance(value, tuple) and any(map(callable, value)):
            return f"({''.join([f'{self.expression(item, name)}, ' for item in value])})"
        if not callable(value):
            return literal(value)
        if (origin := self.origin_of(value)) is not None:
            return self.spell(origin)
        if id(value) not in self._made:
            self._made[id(value)] = made = self._claim(name)
            self._parts.append(self._definition(value, made))
        return self._made[id(value)]

    def origin_of(self, value: Any) -> Origin | None:
        if is_own(value):
            node, statement = locate(value)
            if node is statement and isinstance(node, ast.FunctionDef) and self._undecorated(value, node):
                return self.origins.of_names(_module_of(value), [node.name])[0]
        return self.origins.of_object(value)

    def _undecorated(self, function: FunctionType, node: ast.FunctionDef) -> bool:
        return all(self.origins.is_dropped(_module_of(function), item) for item in node.decorator_list)

    def _claim(self, name: str) -> str:
        self._taken.add(name := unused(name, self._taken))
        return name

    def _copy(self, wanted: Defined) -> str:
        module, statement = wanted.module, wanted.module.definitions[wanted.name]
        for name in bound_by(statement):
            is_second = name in self._taken and name not in BUILTINS
            qualified = f"{module.name.rpartition('.')[2]}_{name.lstrip('_')}" if is_second else name
            self._names[Defined(module, name)] = self._claim(qualified)
        edits = [
            (*module.span(node), self._names[Defined(module, node.id)]) for node in targets_of(statement)
        ]
        if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
            edits.append(_renaming(module, statement, self._names[wanted]))
        self._parts.append(self._edited(module, statement, module.start_with_comments(statement), edits))
        for addition in module.additions.get(wanted.name, ()):
            self._parts.append(self._edited(module, addition, module.span(addition)[0], []))
        return self._names[wanted]

    def _definition(self, value: Any, name: str) -> str:
        """Define a function that was made as Vinea ran, by a factory or as a lambda."""
        inner = f"_{name.strip('_')}"
        if isinstance(value, functools.partial):
            arguments = [self.expression(item, inner) for item in (value.func, *value.args)]
            arguments += [f"{key}={self.expression(item, inner)}" for key, item in value.keywords.items()]
            partial = self.spell(Foreign(Import("functools", "partial", "partial")))
            return f"{name} = {partial}({', '.join(arguments)})"
        if not is_own(value):
            raise UnsupportedError(f"it uses {value!r}, whose source is not Vinea's and has no name")
        module, (node, statement), cells = _module_of(value), locate(value), cells_of(value)
        if isinstance(statement, ast.FunctionDef) and _is_product(node, statement, cells):
            factory = self.spell(Defined(module, statement.name))
            arguments = [self.expression(cells[key], inner) for key in parameters_of(statement)]
            return f"{name} = {factory}({', '.join(arguments)})"
        start = module.span(node)[0]
        given = {key: self.expression(item, inner) for key, item in cells.items()}
        if isinstance(node, ast.FunctionDef):
            plain = ast.FunctionDef(**{**vars(node), "decorator_list": []})
            text = self._edited(module, plain, start, [_renaming(module, node, name)], given)
            return textwrap.dedent(" " * node.col_offset + text)
        if node.args.defaults or any(node.args.kw_defaults):
            raise UnsupportedError(f"it uses a lambda with defaults, in {module.name}")
        local = frozenset(parameters_of(node))
        body = self._edited(module, node.body, module.span(node.body)[0], [], given, local)
        return f"def {name}({ast.unparse(node.args)}):\n    return ({body})"

    def _edited(
        self,
        module: Parsed,
        node: ast.expr | ast.stmt,
        start: int,
        edits: list[Edit],
        given: Mapping[str, str] | None = None,
        local: frozenset[str] = frozenset(),
    ) -> str:
        """Return a node's text with this file's names. `given` has those of a closure's variables."""
        cuts = self._cuts(module, node)
        for reference in references(node, local):
            if not any(begin <= module.span(reference.nodes[0])[0] < end for begin, end, _ in cuts):
                edits += self._rewriting(module, reference, given or {})
        text = b""
        for begin, end, replacement in sorted([*edits, *cuts]):
            text += module.source[start:begin] + replacement.encode()
            start = end
        return (text + module.source[start : module.span(node)[1]]).decode()

    def _cuts(self, module: Parsed, root: ast.AST) -> list[Edit]:
        cuts = []
        for node in ast.walk(root):
            if any(item.is_own for item in imports_of(node)):
                raise UnsupportedError(f"it imports Vinea as it runs, in {module.name}")
            for decorator in getattr(node, "decorator_list", ()):
                if self.origins.is_dropped(module, decorator):
                    begin, end = module.span(decorator)
                    cuts.append((begin - decorator.col_offset, module.source.index(b"\n", end) + 1, ""))
            if isinstance(node, ast.Call) and self.origins.is_dropped(module, node.func):
                cuts.append((*module.span(node.func), ""))
        return cuts

    def _rewriting(self, module: Parsed, reference: Reference, given: Mapping[str, str]) -> list[Edit]:
        first = reference.names[0]
        if first in given:
            text, count = given[first], 1
        elif first in BUILTINS and first not in module.values:
            return []
        else:
            origin, count = self.origins.of_names(module, reference.names)
            text = self.spell(origin)
        if text.partition(".")[0] in reference.local:
            raise UnsupportedError(f"a variable would hide {text}, in {module.name}")
        return [(*module.span(reference.nodes[count - 1]), text)]


def is_own(value: Any) -> bool:
    """Whether `value` is a Python function from Vinea's source."""
    return isinstance(value, FunctionType) and value.__globals__.get("__name__", "").startswith("vinea.")


def locate(function: FunctionType) -> tuple[Function, ast.stmt]:
    return _module_of(function).function_of(function.__code__)


def cells_of(function: FunctionType) -> dict[str, Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell.cell_contents for name, cell in cells}


def import_lines(imports: Iterable[Import]) -> list[str]:
    """Return the statements in the usual order, with the standard library's first."""
    groups: dict[tuple[bool, bool, str], list[str]] = {}
    for module, name, alias in sorted(imports, key=lambda item: item.alias):
        is_renamed = alias != (name or module.partition(".")[0])
        key = (module.partition(".")[0] not in sys.stdlib_module_names, name is not None, module)
        groups.setdefault(key, []).append((name or module) + (f" as {alias}" if is_renamed else ""))
    sections: tuple[list[str], list[str]] = ([], [])
    for (is_installed, is_from, module), items in sorted(groups.items()):
        sections[is_installed].append(f"{f'from {module} ' if is_from else ''}import {', '.join(items)}")
    return [*sections[0], "", *sections[1]]


def _module_of(function: FunctionType) -> Parsed:
    # Not `__module__`, which `functools.wraps` changes.
    return parsed(function.__globals__["__name__"])


def _renaming(module: Parsed, definition: ast.FunctionDef | ast.ClassDef, name: str) -> Edit:
    start = module.span(definition)[0] + len("def " if isinstance(definition, ast.FunctionDef) else "class ")
    return start, start + len(definition.name), name


def _is_product(node: Function, factory: ast.FunctionDef, cells: Mapping[str, Any]) -> bool:
    """Whether calling `factory` with the values in `cells` makes the function `node` again."""
    *before, last = [item for item in factory.body if not isinstance(item, ast.Expr)]
    return (
        before == [node]
        and isinstance(node, ast.FunctionDef)
        and ast.unparse(last) == f"return {node.name}"
        and cells.keys() == set(parameters_of(factory)) == {item.arg for item in factory.args.args}
    )
