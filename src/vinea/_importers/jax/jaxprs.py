"""Tells the parts of a jaxpr by name, since JAX moves their classes between releases."""

from typing import Any


def is_jaxpr(value: Any) -> bool:
    return type(value).__name__ in ("Jaxpr", "ClosedJaxpr")


def is_literal(atom: Any) -> bool:
    return type(atom).__name__ == "Literal"
