"""A worker's main program. It is run as a script, and imports Vinea from where its parent has it."""

import faulthandler
import importlib.abc
import importlib.machinery
import importlib.util
import json
import os
import sys
from typing import Any


class _Roots(importlib.abc.MetaPathFinder):
    """Finds single packages in the parent's folders, without the frameworks that lie beside them."""

    def __init__(self) -> None:
        self.folders: dict[str, str] = {}

    def find_spec(self, name: str, _path: Any = None, _target: Any = None) -> Any:
        if name not in self.folders:
            return None
        return importlib.machinery.PathFinder.find_spec(name, [self.folders[name]])


def _main(settings: dict[str, Any]) -> None:
    # Before anything can print: the channel moves to descriptors of its own, and stdout goes to the log.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    own, borrowed = _Roots(), _Roots()
    own.folders["vinea"] = settings["vinea"]
    # The environment's own copy of any other package comes first.
    sys.meta_path[:] = [own, *sys.meta_path, borrowed]
    sys.path += settings["path"]

    from vinea._core.registry import BACKEND_NAMES
    from vinea.testing._code import Code
    from vinea.testing._session import Session, describe_error
    from vinea.testing._wire import GREETING, pack, read_frame, unpack

    names = [name for name in BACKEND_NAMES[1:] if importlib.util.find_spec(name)] or ["numpy"]
    if settings["backend"] is None and len(names) > 1:
        sys.exit(f"It has {', '.join(names)}; say which to use, as in {names[0]}:{sys.executable}")
    session = Session(settings["backend"] or names[0])
    evaluated: dict[Any, Any] = {}

    def evaluate(code: Code) -> Any:
        key = (code.statements, code.expression)
        if key not in evaluated:
            borrowed.folders |= {name: root for name, root in code.roots.items() if name not in BACKEND_NAMES}
            namespace: dict[str, Any] = {"__name__": "vinea_worker"}
            exec("\n".join(code.statements), namespace)
            evaluated[key] = eval(code.expression, namespace)
        return evaluated[key]

    reply = GREETING + pack({"value": session.facts})
    while True:
        replies.write(reply)
        replies.flush()
        try:
            frame = read_frame(requests)
        except EOFError:
            return
        try:
            action, *arguments = unpack(frame, evaluate)
            reply = pack({"value": getattr(session, action)(*arguments)})
        except Exception as error:
            reply = pack({"error": describe_error(error)})


if __name__ == "__main__":
    _main(json.loads(sys.argv[1]))
