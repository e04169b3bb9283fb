"""Text from a model or a file, made safe to show."""

from collections.abc import Iterable


def printable(text: str) -> str:
    """Escape what would act on a terminal or start a new line, and leave the rest as it is."""
    return "".join([char if char.isprintable() else repr(char)[1:-1] for char in text])


def distinct(names: Iterable[str]) -> list[str]:
    """Return the names in order, with underscores after those that are already taken."""
    found: dict[str, None] = {}
    for name in names:
        while name in found:
            name += "_"
        found[name] = None
    return list(found)
