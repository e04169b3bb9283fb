"""The part of `vn.Array` that dispatch needs: a payload that assignment can rebind."""

from collections.abc import Callable
from typing import Any

#: Every subclass of `Wrapper`. Asking a set takes a third of the time of an `isinstance` that fails.
WRAPPER_CLASSES: set[type] = set()


class View:
    """Links an array to the one it was indexed from, so that a write to either shows in both."""

    __slots__ = ("parent", "read", "source", "write")

    def __init__(
        self, parent: "Wrapper", read: Callable[[Any], Any], write: Callable[[Any, Any], Any]
    ) -> None:
        self.parent = parent
        self.read = read
        self.write = write
        # The parent's payload when this view was last read from it.
        self.source = parent.native


class Wrapper:
    """Holds a framework's array or a traced value. Memory is never written to: the payload is replaced."""

    __slots__ = ("__weakref__", "_payload", "_view")

    def __init_subclass__(cls) -> None:
        WRAPPER_CLASSES.add(cls)

    def __init__(self, payload: Any, view: View | None = None) -> None:
        self._payload = payload
        self._view = view

    @property
    def native(self) -> Any:
        """The framework's own array."""
        if self._view is not None:
            for array, view in reversed(self._links()):
                source = view.parent._payload
                if source is not view.source:
                    array._payload = view.read(source)
                    view.source = source
        return self._payload

    def _rebind(self, payload: Any) -> None:
        if self._view is None:
            self._payload = payload
            return
        _ = self.native  # Brings the parents up to date.
        links, payloads = self._links(), [payload]
        for _array, view in links:
            payloads.append(view.write(view.parent._payload, payloads[-1]))
        self._payload = payload
        for (_array, view), whole in zip(links, payloads[1:], strict=True):
            view.parent._payload = view.source = whole

    def _links(self) -> list[tuple["Wrapper", View]]:
        """Return the views from this one outwards. A loop of `x = x[1:]` makes too many to recurse on."""
        links, array = [], self
        while array._view is not None:
            links.append((array, array._view))
            array = array._view.parent
        return links


# `vn.Array` needs the ops for its operators, so it is defined after them and registered here.
_array_class: type[Wrapper] = Wrapper


def register_array_class(array_class: type[Wrapper]) -> None:
    global _array_class
    _array_class = array_class


def wrap(payload: Any, view: View | None = None) -> Any:
    return _array_class(payload, view)


def unwrap(value: Any) -> Any:
    """Return the payload of a `vn.Array`, and anything else as it is."""
    return value.native if isinstance(value, Wrapper) else value
