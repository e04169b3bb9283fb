"""Identifiers and literals: the only two forms in which a model's text enters written code."""

import builtins
import keyword
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from vinea._core.dtypes import DType
from vinea._shapes import Symbolic, roots, to_source
from vinea.errors import UnsupportedError

BUILTINS = frozenset(dir(builtins))
_LONGEST_NAME = 60


def identifier(text: str, fallback: str) -> str:
    """Return a name in snake case from the ASCII letters and digits of `text`."""
    words = re.findall(r"[A-Z]+[0-9]*(?![a-z])|[A-Z]?[a-z][a-z0-9]*|[0-9]+", text[: 4 * _LONGEST_NAME])
    name = "_".join(words).lower()[:_LONGEST_NAME]
    return name if name[:1].isalpha() else f"{fallback}_{name}" if name else fallback


def is_identifier(text: str) -> bool:
    """Whether `text` can be a name as it is. Python would merge some names outside ASCII."""
    return text.isascii() and text.isidentifier() and not keyword.iskeyword(text) and "__" not in text[:2]


def unused(name: str, *taken: Iterable[str]) -> str:
    """Return `name`, with an ending if it is a keyword or is taken."""
    candidate, number = name, 1
    while keyword.iskeyword(candidate) or any(candidate in names for names in taken):
        number += 1
        is_python = number == 2 and (name in BUILTINS or keyword.iskeyword(name))
        candidate = f"{name}_" if is_python else f"{name}_{number}"
    return candidate


def as_tuple(items: Sequence[str]) -> str:
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


def literal(value: Any, sizes: Mapping[str, str] | None = None) -> str:
    """Return an expression for an attribute. `sizes` has the variable of each dim in it."""
    if isinstance(value, Symbolic):
        return to_source(value, {root.name: (sizes or {})[root.name] for root in roots(value)})
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, (tuple, list)):
        return as_tuple([literal(item, sizes) for item in value])
    if isinstance(value, DType):
        return f"DType.{value.name}"
    if isinstance(value, complex):
        return f"complex({literal(value.real)}, {literal(value.imag)})"
    if isinstance(value, float) and not math.isfinite(value):
        sign = "-" if math.copysign(1, value) < 0 else ""
        return f'float("{sign}{"nan" if math.isnan(value) else "inf"}")'
    # By the built-in's own method, since a subclass may print anything.
    for kind in (type(None), bool, int, float, str):
        if isinstance(value, kind):
            return kind.__repr__(value)  # type: ignore[call-arg]
    raise UnsupportedError(f"a {type(value).__name__} cannot be written as source")
