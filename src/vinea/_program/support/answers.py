"""The tuples and dicts that queries return. Each has `unmeasured`, which says what of it was never run."""

from collections.abc import Iterable
from typing import Any

from vinea._core.dtypes import as_dtype
from vinea._core.limits import kind_of
from vinea.errors import DTypeError, VineaError


class RouteError(VineaError, TypeError):
    """An answer for each route was taken for a plain one."""


class Names(tuple[str, ...]):
    """Names of dtypes or devices. `in` also takes a dtype itself, and a numbered device."""

    unmeasured: tuple[str, ...] = ()

    def __contains__(self, item: object) -> bool:
        return super().__contains__(_name_of(item))


class ByDevice(dict[str, Names]):
    """Names of dtypes for each kind of device."""

    unmeasured: tuple[str, ...] = ()

    def __contains__(self, item: object) -> bool:
        return super().__contains__(_name_of(item))

    def __missing__(self, key: str) -> Names:
        if key not in self:
            raise KeyError(key)
        return self[_name_of(key)]


class ByRoute(dict[str, Any]):
    """An answer for each route of a partial mixed op. Asking it for anything but a route raises."""

    unmeasured: tuple[str, ...] = ()

    def __contains__(self, item: object) -> bool:
        if not isinstance(item, str) or not super().__contains__(item):
            raise RouteError(
                f"this op is partial mixed, so there is one answer for each route: look for {item!r} in "
                "answer['primary'] or answer['compositional'], or pass route='any' to the query"
            )
        return True

    def get(self, key: str, default: Any = None, /) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


def in_order(found: Iterable[Any], order: Iterable[Any]) -> Names:
    chosen = set(found)
    return Names([str(item) for item in order if item in chosen])


def _name_of(item: Any) -> Any:
    if isinstance(item, str):
        return kind_of(item)
    try:
        return str(as_dtype(item))
    except (DTypeError, TypeError):
        return item
