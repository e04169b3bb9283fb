"""Makes `vn.Array` and `vn.Container` pytrees for JAX and PyTorch.

TensorFlow needs no registering: it asks an array's class, and knows a mapping.
"""

import sys
from collections.abc import Callable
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
    action = _PENDING.pop(name, None) if _MODULES[name] in sys.modules else None
    if action is not None:
        action(sys.modules[_MODULES[name]])
