"""The errors of a framework's model whose weights were replaced by ones that its program cannot use."""

from collections.abc import Iterable
from typing import Any

from vinea.errors import InputError

Type = tuple[Any, Iterable[int]]


def wrong_weight(name: str, wanted: Type, found: Type | None) -> InputError:
    """Return the error for a weight that is missing, or has another dtype or shape."""
    shown = "missing" if found is None else f"{found[0]}{list(found[1])}"
    return InputError(
        f"the weight {name!r} must be {wanted[0]}{list(wanted[1])}, but is {shown}; "
        "to change a dtype or a shape, change the source model and export it again"
    )


def untied(alias: str, name: str) -> InputError:
    return InputError(
        f"{alias!r} and {name!r} are one tied weight, but now hold different arrays; "
        "give both the same one, or untie them in the source model and export it again"
    )
