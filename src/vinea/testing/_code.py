"""Python source for a function and its arguments. A worker runs it, and a failure's script shows it."""

import ast
import contextlib
import functools
import inspect
import keyword
import math
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np

import vinea
from vinea._core import dtypes
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import DType
from vinea._core.op import Op
from vinea._core.wrapper import Wrapper
from vinea._ops.conversion import to_numpy
from vinea._program.templates import is_array
from vinea.errors import ArgumentError

_MOST_SHOWN = 200
_OWN_MODULES = {"vn": vinea, "np": np}


@dataclass(frozen=True)
class Code:
    """An expression, and the statements that it needs first.

    Attributes:
        roots: The folder that each package that it imports lies in.
    """

    statements: tuple[str, ...]
    expression: str
    roots: dict[str, str]


class Writer:
    """Collects the statements that some expressions need. With `brief`, large arrays go to files."""

    def __init__(self, *, brief: bool = False) -> None:
        self.statements = ["import numpy as np", "import vinea as vn"]
        self.roots: dict[str, str] = {}
        self._bound: dict[str, Any] = dict(_OWN_MODULES)
        self._brief = brief

    def write(self, value: Any) -> str:
        """Return an expression for `value`, or raise ArgumentError."""
        if isinstance(value, np.generic):
            return f"{self._array(np.asarray(value))}[()]"
        if is_array(value):
            text = self._array(to_numpy(value))
            return f"vn.asarray({text})" if isinstance(value, Wrapper) else text
        if isinstance(value, DType):
            return f"vn.{value}"
        if value is None or value is Ellipsis or type(value) in (bool, int, str, bytes, range):
            return repr(value)
        if isinstance(value, float):
            return repr(value) if math.isfinite(value) else f'float("{value}")'
        if isinstance(value, complex):
            return f"complex({self.write(value.real)}, {self.write(value.imag)})"
        if isinstance(value, slice):
            return f"slice({self.arguments((value.start, value.stop, value.step), {})})"
        if type(value) is vinea.Container:
            return f"vn.Container({self.write(dict(value.items()))})"
        if type(value) is dict:
            return f"{{{', '.join(f'{self.write(key)}: {self.write(item)}' for key, item in value.items())}}}"
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return f"{self.write(type(value))}({self.arguments(value, {})})"
        if type(value) in (tuple, list):
            items = self.arguments(value, {})
            return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
        if isinstance(value, functools.partial):
            self._add("import functools")
            return f"functools.partial({self.arguments((value.func, *value.args), value.keywords)})"
        return self._named(value)

    def arguments(self, args: Any, kwargs: dict[str, Any]) -> str:
        named = [
            f"{name}={self.write(value)}"
            if name.isidentifier() and not keyword.iskeyword(name)
            else f"**{self.write({name: value})}"
            for name, value in kwargs.items()
        ]
        return ", ".join([*map(self.write, args), *named])

    def _array(self, array: NumpyArray) -> str:
        dtype = dtypes.as_dtype(array.dtype)
        name = "vn.bfloat16" if dtype is dtypes.bfloat16 else f'"{dtype}"'
        plain = array.astype(np.float32) if dtype is dtypes.bfloat16 else array
        if array.size == 0 or (array.size > 4 and array.tobytes() == array.flat[0].tobytes() * array.size):
            return f"np.full({array.shape}, {self.write(plain.flat[0].item() if array.size else 0)}, {name})"
        if self._brief and array.size > _MOST_SHOWN:
            with tempfile.NamedTemporaryFile(prefix="vinea-", suffix=".npy", delete=False) as file:
                np.save(file, plain)
            return f"np.load({file.name!r}).astype({name})"
        if dtype in (dtypes.float16, dtypes.float32):
            # The fewest digits that give the same number back.
            plain = plain.astype(str).astype(np.float64)
        return f"np.array({self.write(plain.tolist())}, {name})"

    def _named(self, value: Any) -> str:
        if (public := _public_names().get(id(value))) is not None:
            return public
        if isinstance(op := getattr(value, "op", None), Op) and op.user_key is None and value is op.entry:
            self._add("from vinea._ops import OPS")
            return f"OPS[{op.name!r}].entry"
        module = sys.modules.get(getattr(value, "__module__", None) or "")
        path = None if module is None else _path_in(module, value)
        if module is not None and path is not None and self._can_import(module):
            first, dot, rest = path.partition(".")
            name = first
            while self._bound.setdefault(name, getattr(module, first)) is not getattr(module, first):
                name += "_"
            self._add(f"from {module.__name__} import {first}{f' as {name}' * (name != first)}")
            return name + dot + rest
        file = getattr(module, "__file__", None)
        if path is None or file is None:
            return self._from_source(value)
        if value.__module__ == "__main__":
            # Running the user's script again is the last resort.
            with contextlib.suppress(ArgumentError):
                return self._from_source(value)
        self.roots[Path(file).stem] = str(Path(file).absolute().parent)
        self._add("import runpy")
        first, dot, rest = path.partition(".")
        return f"runpy.run_path({str(Path(file).absolute())!r})[{first!r}]{dot}{rest}"

    def _can_import(self, module: ModuleType) -> bool:
        """Whether an import statement finds it, given the folder that this notes."""
        parts, file = module.__name__.split("."), getattr(module, "__file__", None)
        if module.__name__ == "__main__":
            return False
        if file is None or parts[0] in (*sys.stdlib_module_names, "vinea"):
            return True
        path = Path(file).absolute()
        path = path.parent if path.stem == "__init__" else path.with_name(path.name.partition(".")[0])
        if list(path.parts[-len(parts) :]) != parts:
            return False
        self.roots[parts[0]] = str(path.parents[len(parts) - 1])
        return True

    def _from_source(self, function: Any) -> str:
        """Write out a lambda or a local function, with what it refers to."""
        inner = inspect.unwrap(function) if inspect.isfunction(function) else None
        node = _definition(inner.__code__) if inspect.isfunction(inner) else None
        is_decorated = bool(getattr(node, "decorator_list", None))
        # An op's kernels are not in its source.
        if (
            inner is None
            or node is None
            or hasattr(function, "op")
            or is_decorated != (inner is not function)
        ):
            label = getattr(function, "__qualname__", None) or f"a {type(function).__name__}"
            raise ArgumentError(
                f"{label} cannot be sent to another process: it has no name to import and no source that "
                "stands alone. Define it at the top of a module; for an object, pass its class and init="
            )
        if isinstance(node, ast.FunctionDef):
            if not self._claim(node.name, function):
                return node.name
            node.returns = None
        # Defaults were worked out where it was defined, perhaps from names that are gone.
        node.args.defaults = [self._parsed(value) for value in inner.__defaults__ or ()]
        named = inner.__kwdefaults__ or {}
        node.args.kw_defaults = [
            self._parsed(named[item.arg]) if item.arg in named else None for item in node.args.kwonlyargs
        ]
        for item in ast.walk(node):
            if isinstance(item, ast.arg):
                item.annotation = None
        cells = zip(inner.__code__.co_freevars, inner.__closure__ or (), strict=True)
        known = inner.__globals__ | {name: cell.cell_contents for name, cell in cells}
        local = {*inner.__code__.co_varnames, *inner.__code__.co_cellvars}
        for name in dict.fromkeys(item.id for item in ast.walk(node) if isinstance(item, ast.Name)):
            if name in known and name not in local:
                self._bind(name, known[name])
        if isinstance(node, ast.Lambda):
            return ast.unparse(node)
        self._add(ast.unparse(node))
        return node.name

    def _parsed(self, value: Any) -> ast.expr:
        return ast.parse(self.write(value), mode="eval").body

    def _bind(self, name: str, value: Any) -> None:
        if isinstance(value, ModuleType):
            if self._claim(name, value):
                self._can_import(value)
                self._add(f"import {value.__name__}{f' as {name}' * (name != value.__name__)}")
        elif name not in self._bound or self._bound[name] is not value:
            expression = self.write(value)
            if self._claim(name, value):
                self._add(f"{name} = {expression}")

    def _claim(self, name: str, value: Any) -> bool:
        """Whether `name` is still to be defined."""
        if self._bound.get(name, value) is not value:
            raise ArgumentError(f"two things that the function uses are named {name}; define it in a module")
        is_new = name not in self._bound
        self._bound[name] = value
        return is_new

    def _add(self, statement: str) -> None:
        if statement not in self.statements:
            self.statements.append(statement)


def code_of(value: Any) -> Code:
    writer = Writer()
    expression = writer.write(value)
    return Code(tuple(writer.statements), expression, writer.roots)


@functools.cache
def _public_names() -> dict[int, str]:
    found: dict[int, str] = {}
    for prefix in ("vn.fft", "vn.linalg", "vn.nn", "vn.random", "vn"):
        module = functools.reduce(getattr, prefix.split(".")[1:], vinea)
        found |= {id(getattr(module, name)): f"{prefix}.{name}" for name in module.__all__}
    methods = inspect.getmembers(vinea.Array, inspect.isfunction)
    return {id(method): f"vn.Array.{name}" for name, method in methods} | found


def _path_in(module: ModuleType, value: Any) -> str | None:
    path = getattr(value, "__qualname__", None)
    if isinstance(path, str):
        found: Any = module
        for part in path.split("."):
            found = getattr(found, part, None)
        if found is value or (inspect.ismethod(value) and found == value):
            return path
    # A lambda that is given a name is clearer as itself.
    names = [name for name, item in vars(module).items() if item is value and name.isidentifier()]
    return names[0] if names and path != "<lambda>" else None


def _definition(code: CodeType) -> ast.Lambda | ast.FunctionDef | None:
    try:
        tree = ast.parse("".join(inspect.findsource(code)[0]))
    except (OSError, SyntaxError):
        return None
    spans = [span for span in code.co_positions() if None not in span and span[2:] != (0, 0)]
    found: list[ast.Lambda | ast.FunctionDef] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            first = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            found += [node] * (first == code.co_firstlineno)
        elif isinstance(node, ast.Lambda) and (code.co_name, node.lineno) == (
            "<lambda>",
            code.co_firstlineno,
        ):
            found.append(node)
    if len(found) > 1:
        # Several lambdas start on the line. It is the innermost whose body holds the instructions.
        holding = [node for node in found if isinstance(node, ast.Lambda) and _holds(node.body, spans)]
        return holding[-1] if holding else None
    return found[0] if found else None


def _holds(body: Any, spans: list[Any]) -> bool:
    start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    return bool(spans) and all(start <= (span[0], span[2]) and (span[1], span[3]) <= end for span in spans)
