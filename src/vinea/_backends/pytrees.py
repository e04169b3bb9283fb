"""Makes `vn.Array` and `vn.Container` pytrees for JAX and PyTorch, whenever they are imported.

TensorFlow needs no registering: it asks an array's class, and knows a mapping.
"""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from vinea._ops.array import Array
from vinea._ops.container import Container


def _register_with_jax(pytree: Any) -> None:
    key = pytree.GetAttrKey("native")
    # JAX rebuilds nodes around placeholders as well as arrays, so the leaf is not looked at.
    pytree.register_pytree_with_keys(
        Array,
        lambda x: ([(key, x.native)], None),
        lambda _, leaves: Array(*leaves),
        lambda x: ((x.native,), None),
    )
    # Sorted as a dict is, so that the order of keys is no part of the structure.
    pytree.register_pytree_with_keys(
        Container,
        lambda tree: ([(pytree.DictKey(key), tree[key]) for key in sorted(tree)], tuple(sorted(tree))),
        lambda keys, items: _container(items, keys),
        lambda tree: ([tree[key] for key in sorted(tree)], tuple(sorted(tree))),
    )


def _register_with_torch(pytree: Any) -> None:
    pytree.register_pytree_node(
        Array,
        lambda array: ([array.native], None),
        lambda children, _context: Array(*children),
        serialized_type_name="vinea.Array",
        flatten_with_keys_fn=lambda array: ([(pytree.GetAttrKey("native"), array.native)], None),
    )
    pytree.register_pytree_node(
        Container,
        lambda tree: ([item for _, item in tree.items()], list(tree.keys())),
        _container,
        serialized_type_name="vinea.Container",
        flatten_with_keys_fn=lambda tree: (
            [(pytree.MappingKey(key), item) for key, item in tree.items()],
            list(tree.keys()),
        ),
    )


def _container(items: Any, keys: Any) -> Container:
    return Container._of(dict(zip(keys, items, strict=True)))


_MODULES = {"jax": "jax.tree_util", "torch": "torch.utils._pytree"}
_PENDING: dict[str, Callable[[Any], None]] = {"jax": _register_with_jax, "torch": _register_with_torch}


def register(name: str) -> None:
    """Register with a framework that has been imported, unless that is done."""
    action = _PENDING.pop(name, None)
    if action is not None:
        action(sys.modules[_MODULES[name]])


def register_when_imported() -> None:
    """Register with the frameworks that are loaded, and watch for the others. None is imported here."""
    for name in list(_PENDING):
        _register_if_loaded(name)
    if _PENDING:
        sys.meta_path.insert(0, _Watcher())


def _register_if_loaded(name: str) -> None:
    # Another package of that name, or one that is still loading, is left for the backend to register.
    if _MODULES[name] in sys.modules and hasattr(sys.modules.get(name), "vmap"):
        register(name)


class _Watcher:
    """A finder that lets the others find a framework, and then follows its loading."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _PENDING:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Following(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _Following:
    """Stands for a loader until the module runs, which then sees only its own."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        spec: Any = module.__spec__
        if spec.loader is self:
            spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        _register_if_loaded(module.__name__)
