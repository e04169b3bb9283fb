"""Attributes and templates as JSON data.

None, bools, text and integers that every JSON reader keeps are themselves. Anything else is an object
with one key, which names its kind.
"""

import collections
import functools
import math
from collections.abc import Mapping
from typing import Any

from vinea._core import dtypes
from vinea._core.dtypes import DType
from vinea._core.spec import Spec
from vinea._ops.container import Container
from vinea._program.file import limits
from vinea._program.file.fields import expect, field, invalid, listed, newer, shown
from vinea._program.templates import Slot
from vinea._shapes import Dim, Size, Symbolic, decode, encode
from vinea.errors import FormatError

_EXACT_IN_JSON = 2**53
_LARGEST_SIZE = 2**63 - 1
_TEMPLATE_TAGS = ("slot", "list", "dict", "container", "namedtuple")


def write_value(value: Any, depth: int = 0) -> Any:
    limits.NEST_DEPTH.check(depth)

    def write_all(items: Any) -> list[Any]:
        return [write_value(item, depth + 1) for item in items]

    match value:
        case None | bool():
            return value
        case str():
            return str.__str__(value)
        case int():
            return int(value) if abs(value) < _EXACT_IN_JSON else {"int": hex(value)}
        case float():
            return {"float": _float_text(value)}
        case complex():
            return {"complex": [_float_text(value.real), _float_text(value.imag)]}
        case DType():
            return {"dtype": value.name}
        case Slot():
            return {"slot": value.index}
        case tuple() if hasattr(value, "_fields"):
            record = {"name": type(value).__name__, "fields": list(value._fields), "items": write_all(value)}
            return {"namedtuple": record}
        case tuple():
            return {"tuple": write_all(value)}
        case list():
            return {"list": write_all(value)}
        case dict() | Container():
            tag = "dict" if isinstance(value, dict) else "container"
            return {tag: {"keys": write_all(value), "items": write_all(value.values())}}
    if isinstance(value, Symbolic):
        return {"size": encode(value)}
    raise FormatError(f"it holds a {type(value).__name__}, which a file cannot store")


def read_value(data: object, dims: Mapping[str, Dim], *, template: bool = False, depth: int = 0) -> Any:
    """Return an attribute, or a template, which may also hold slots, lists, dicts and named tuples."""
    limits.NEST_DEPTH.check(depth)

    def read_all(items: object) -> list[Any]:
        found = expect(items, list, "the items of a nest")
        limits.NEST_ITEMS.check(len(found))
        return [read_value(item, dims, template=template, depth=depth + 1) for item in found]

    if data is None or isinstance(data, (bool, str)):
        return data
    if isinstance(data, int):
        return _limited(data)
    if not isinstance(data, dict) or len(data) != 1:
        raise invalid(f"{shown(data)} is not a value with one tag")
    ((tag, content),) = data.items()
    if tag in _TEMPLATE_TAGS and not template:
        raise invalid(f"an attribute cannot be a {tag}")
    match tag:
        case "int":
            return _limited(int(expect(content, str, "a large integer"), 16))
        case "float":
            return float(expect(content, str, "a float"))
        case "complex":
            real, imaginary = listed(data, tag, str)
            return complex(float(real), float(imaginary))
        case "dtype":
            return read_dtype(content)
        case "size":
            return decode(content, dims)
        case "slot":
            return Slot(expect(content, int, "a slot"))
        case "tuple":
            return tuple(read_all(content))
        case "list":
            return read_all(content)
        case "dict" | "container":
            made = _dict(read_all(field(content, "keys", list)), read_all(field(content, "items", list)))
            return made if tag == "dict" else Container(made)
        case "namedtuple":
            items, names = read_all(field(content, "items", list)), listed(content, "fields", str)
            if len(names) != len(items):
                raise invalid("a named tuple needs one field for each item")
            return _named_tuple(field(content, "name", str), tuple(names))(*items)
    raise newer(f"it has a value of the kind {shown(tag)}")


def write_spec(spec: Spec) -> dict[str, Any]:
    return {"dtype": spec.dtype.name, "shape": [encode(size) for size in spec.shape]}


def read_spec(record: object, dims: Mapping[str, Dim]) -> Spec:
    sizes = field(record, "shape", list)
    limits.RANK.check(len(sizes))
    shape = [size if type(size) is int else decode(size, dims) for size in sizes]
    for size in shape:
        if isinstance(size, bool) or not isinstance(size, Size):
            raise invalid(f"a shape holds {shown(size)}, which is not a size")
        if isinstance(size, int) and not 0 <= size <= _LARGEST_SIZE:
            raise invalid(f"an axis cannot have the size {shown(size)}")
    return Spec(shape, read_dtype(field(record, "dtype", str)))


def read_dtype(data: object) -> DType:
    name = expect(data, str, "a dtype")
    if name not in dtypes.BY_NAME:
        raise newer(f"it uses the dtype {shown(name)}")
    return dtypes.BY_NAME[name]


def _float_text(value: float) -> str:
    # `copysign` can see the sign of a NaN, which `repr` drops.
    return "-nan" if math.isnan(value) and math.copysign(1, value) < 0 else repr(float(value))


def _limited(value: int) -> int:
    limits.INTEGER_BITS.check(value.bit_length())
    return value


def _dict(keys: list[Any], items: list[Any]) -> dict[Any, Any]:
    if not all(isinstance(key, (str, int)) for key in keys) or not len(set(keys)) == len(keys) == len(items):
        raise invalid("a dict needs one distinct key, text or an integer, for each item")
    return dict(zip(keys, items, strict=True))


@functools.lru_cache(maxsize=256)
def _named_tuple(name: str, fields: tuple[str, ...]) -> Any:
    """Return a new class: a file never names one to import. `namedtuple` takes identifiers only."""
    made = collections.namedtuple(name, fields, rename=True, module="vinea")  # type: ignore[misc]
    if made._fields != fields:
        raise invalid("the fields of a named tuple must be distinct identifiers")
    return made
