"""The guards of an `ExportedProgram` that was saved. They survive only as Python text, which is read, not run."""

import ast
import functools
import inspect
import math
import operator
from collections.abc import Callable
from typing import Any

from torch.export import _unlift, exported_program
from torch.utils import _pytree as pytree

from vinea._core.spec import product
from vinea._importers.torch.caches import positional_names
from vinea._importers.torch.calling import is_array
from vinea._importers.torch.symbols import Assumption
from vinea._importers.torch.versions import SAVES_GUARDS
from vinea._shapes import all_of, any_of, sym_float, sym_max, sym_min, sym_not
from vinea.errors import UnsupportedError

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.Not: sym_not,
    ast.And: all_of,
    ast.Or: any_of,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": lambda *sizes: functools.reduce(sym_min, sizes),
    "max": lambda *sizes: functools.reduce(sym_max, sizes),
    "abs": abs,
    "round": round,
    "float": sym_float,
    "torch.sym_float": sym_float,
    "math.floor": math.floor,
    "math.ceil": math.ceil,
    "math.trunc": math.trunc,
}


def saved_guards(
    program: Any, forward: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> list[Assumption]:
    """Return the guards that the program's shape environment no longer has, as conditions on traced arguments."""
    if not SAVES_GUARDS:
        return []
    live = set(exported_program._convert_guards_to_code(program.graph_module))
    texts = [text for text in program._guards_code if text not in live]
    if not texts:
        return []
    named = dict(zip(positional_names(forward, len(args)), args, strict=True)) | kwargs
    found = pytree.tree_leaves_with_path(named, is_leaf=is_array)
    texts = _unlift._force_ep_signature_match(texts, [path for path, _ in found])
    known: dict[str, Any] = {}
    for path, leaf in found:
        name, shape = f"L{pytree.keystr(path)}", getattr(leaf, "shape", ())
        known[f"{name}.storage_offset()"] = 0
        for axis, size in enumerate(shape):
            known |= {f"{name}.size()[{axis}]": size, f"{name}.stride()[{axis}]": product(shape[axis + 1 :])}
    return [
        Assumption(_condition(text, known), "PyTorch assumed it")
        for text in _unlift._force_gm_signature_match(texts, inspect.signature(forward))
    ]


def _condition(text: str, known: dict[str, Any]) -> Any:
    def read(node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float()):
                return node.value
            case ast.UnaryOp(op, operand):
                return _OPERATORS[type(op)](read(operand))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return _OPERATORS[type(op)](read(left), read(right))
            case ast.BoolOp(op, parts):
                return _OPERATORS[type(op)]([read(part) for part in parts])
            case ast.Call(function, arguments) if arguments:
                return _FUNCTIONS[ast.unparse(function)](*map(read, arguments))
        return known[ast.unparse(node)]

    try:
        return read(ast.parse(text, mode="eval").body)
    except (KeyError, SyntaxError):
        raise UnsupportedError(
            f"the ExportedProgram holds only where {text!r}, which Vinea cannot follow; export the model itself"
        ) from None
