"""Text from a model or a file, made safe to show."""


def printable(text: str) -> str:
    """Escape what would act on a terminal or start a new line, and leave the rest as it is."""
    return "".join([char if char.isprintable() else repr(char)[1:-1] for char in text])
