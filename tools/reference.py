"""Writes docs/reference/ from the docstrings of everything that is exported."""

import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import vinea
import vinea.testing

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
_SECTION = re.compile(r"(Args|Raises|Attributes|Returns):\n")


def pages() -> dict[str, str]:
    """Return each page's text by its file's name."""
    modules = [value for name in vinea.__all__ if isinstance(value := getattr(vinea, name), ModuleType)]
    modules.append(vinea.testing)
    return {f"{module.__name__}.md": "\n\n".join(_page(module)) + "\n" for module in (vinea, *modules)}


def _page(module: ModuleType) -> Iterator[str]:
    members = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
    documented = {name: item for name, item in members.items() if callable(item)}
    constants = [
        name for name, item in members.items() if not callable(item) and not isinstance(item, ModuleType)
    ]
    yield f"# `{module.__name__}`"
    yield "<!-- Generated from the docstrings by `make docs`. -->"
    yield from _paragraphs(module)
    yield "Examples assume `import vinea as vn` and `import numpy as np`."
    yield " · ".join(
        f"[{name}](#{anchor})" for name, anchor in zip(documented, _anchors(documented), strict=True)
    )
    if constants:
        yield "Constants: " + ", ".join(f"`{name}`" for name in constants) + "."
    for name, item in documented.items():
        yield f"## {name}" if not name.startswith("_") else f"## `{name}`"
        yield from _entry(name, item)


def _anchors(names: Iterable[str]) -> Iterator[str]:
    """Yield each heading's anchor. A layer and its function may differ in case alone, and the second gets a number."""
    seen: set[str] = set()
    for name in map(str.lower, names):
        yield f"{name}-1" if name in seen else name
        seen.add(name)


def _entry(name: str, item: Any) -> Iterator[str]:
    if not isinstance(item, type):
        yield f"`{name}{_signature(item)}`"
        yield from _paragraphs(item)
        return
    if issubclass(item, Exception):
        yield "Derives from " + ", ".join(f"`{base.__name__}`" for base in item.__bases__) + "."
    elif item in (vinea.Dim, vinea.Spec, vinea.testing.Worker) or _is_made_by_users(item):
        yield f"`{name}{_signature(item)}`"
    yield from _paragraphs(item)
    for key, member in inspect.getmembers(item, lambda m: inspect.isfunction(m) or isinstance(m, property)):
        is_ours = getattr(member, "fget", member).__module__.startswith("vinea")
        if is_ours and not key.startswith("_") and member.__doc__ and not _is_described_by_a_base(item, key):
            yield f"**`{name}.{key}{'' if isinstance(member, property) else _signature(member)}`**"
            yield from _paragraphs(member)


def _is_made_by_users(item: type) -> bool:
    return any(item is getattr(module, item.__name__, None) for module in (vinea.nn, vinea.optim))


def _is_described_by_a_base(item: type, key: str) -> bool:
    bases = [base for base in (vinea.Array, vinea.nn.Module) if base in item.__mro__[1:]]
    return any(getattr(base, key, None) is getattr(item, key) for base in bases)


def _signature(function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    bare = [item.replace(annotation=item.empty) for item in parameters if item.name != "self"]
    return str(inspect.Signature(bare))


def _paragraphs(item: Any) -> Iterator[str]:
    assert item.__doc__, f"{item!r} has no docstring"
    for text in inspect.cleandoc(item.__doc__).split("\n\n"):
        if text.startswith(">>>"):
            yield f"```pycon\n{text}\n```"
        elif heading := _SECTION.match(text):
            entries = re.split(r"\n(?! )", textwrap.dedent(text[heading.end() :]))
            lines = [re.sub(r"^(\w+):", r"`\1`:", " ".join(entry.split())) for entry in entries]
            yield "\n".join([f"{heading[1]}:", "", *[f"- {line}" for line in lines]])
        else:
            yield text


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file, text in pages().items():
        (FOLDER / file).write_text(text, encoding="utf-8")
