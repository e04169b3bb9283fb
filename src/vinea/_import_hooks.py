"""Prepares Vinea for JAX and PyTorch whenever they are imported, before Vinea or after. It imports neither."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def watch_frameworks(load_all: Callable[[], None]) -> None:
    """Prepare for the frameworks that are loaded, and watch for the others."""

    def prepare(name: str) -> None:
        # Another package of that name, or one that is still loading, is left for the backend to register.
        if not hasattr(sys.modules.get(name), "vmap"):
            return
        from vinea._backends import pytrees
        from vinea._core import dtypes, entry

        dtypes.load_bfloat16()
        if name == "torch":
            # `torch.compile` would try to compile an import that a first use sets off.
            load_all()
            entry.ask_directly(sys.modules[name].compiler.is_dynamo_compiling)
        pytrees.register(name)

    frameworks = ("jax", "torch")
    sys.meta_path.insert(0, _Watcher(frameworks, prepare))
    for name in frameworks:
        prepare(name)


class _Watcher:
    """A finder that lets the others find a package, and calls `action` with its name once it has loaded."""

    def __init__(self, names: tuple[str, ...], action: Callable[[str], None]) -> None:
        self._names, self._action = names, action

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._names:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Following(spec.loader, self._action)  # type: ignore[assignment]
                return spec
        return None


class _Following:
    """Stands for a loader until the module runs, which then sees only its own."""

    def __init__(self, loader: Any, action: Callable[[str], None]) -> None:
        self._loader, self._action = loader, action

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        spec: Any = module.__spec__
        if spec.loader is self:
            spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._action(module.__name__)
