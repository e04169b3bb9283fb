"""Reads JSON that nothing has vouched for."""

import json
from typing import Any, TypeVar

from vinea.errors import FormatError

Kind = TypeVar("Kind")

_JSON_NAMES = {dict: "an object", list: "a list", str: "text", int: "an integer", bool: "true or false"}
_LONGEST_SHOWN = 80


def invalid(problem: str) -> FormatError:
    """Return the error for contents that pass their checksum and still make no sense."""
    return FormatError(f"its program is not valid: {problem}")


def damaged(problem: str) -> FormatError:
    return FormatError(f"it is damaged or was altered: {problem}. Copy or convert it again")


def newer(problem: str) -> FormatError:
    return FormatError(f"it needs a newer Vinea: {problem}. Upgrade with: pip install --upgrade vinea")


def shown(data: object) -> str:
    """Quote something from a file for a message, briefly."""
    if isinstance(data, (dict, list)):
        return _JSON_NAMES[type(data)]
    text = repr(data)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."


def expect(data: object, kind: type[Kind], what: str) -> Kind:
    if type(data) is not kind:
        raise invalid(f"{what} must be {_JSON_NAMES[kind]}, but is {shown(data)}")
    return data


def field(record: object, name: str, kind: type[Kind]) -> Kind:
    """Return a field that must be there."""
    return expect(expect(record, dict, f"what holds {name!r}").get(name), kind, repr(name))


def optional(record: object, name: str, kind: type[Kind]) -> Kind | None:
    data = expect(record, dict, f"what holds {name!r}").get(name)
    return None if data is None else expect(data, kind, repr(name))


def listed(record: object, name: str, kind: type[Kind]) -> list[Kind]:
    """Return a field that lists items of one kind. It may be left out if there are none."""
    return [expect(item, kind, f"each of {name!r}") for item in optional(record, name, list) or ()]


def parse(text: str) -> Any:
    """Parse strict JSON, or raise ValueError. Readers disagree on a repeated key, so that is refused."""
    try:
        return json.loads(text, object_pairs_hook=_without_repeats, parse_constant=_not_json)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def to_json(data: object) -> str:
    """Return ASCII, whatever the strings hold."""
    return json.dumps(data, separators=(",", ":"), allow_nan=False)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) != len(pairs):
        raise ValueError("a key is repeated")
    return record


def _not_json(word: str) -> None:
    raise ValueError(f"{word} is not JSON")
