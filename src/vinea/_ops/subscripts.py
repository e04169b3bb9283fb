"""The subscripts of `einsum`: from text to a label for each axis."""

import string
from collections.abc import Sequence
from typing import Any

from vinea._core.parameters import as_int
from vinea.errors import ArgumentError, ShapeError

#: A letter, or for an axis under the ellipsis its distance from the ellipsis's end.
Label = str | int

# NumPy's order, so that numbered labels sort as their numbers do.
_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def parse(subscripts: str, ranks: Sequence[int]) -> tuple[list[list[Label]], list[Label]]:
    """Return the labels of each operand's axes, and of the result's."""
    if not isinstance(subscripts, str):
        raise ArgumentError(f"the subscripts must be text, not {type(subscripts).__name__}")
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(ranks):
        raise ArgumentError(f"{subscripts!r} describes {len(terms)} operands, but there are {len(ranks)}")
    inputs = []
    for term, rank in zip(terms, ranks, strict=True):
        before, dots, after = _parts(term, subscripts)
        hidden = rank - len(before) - len(after)
        if hidden < 0 or (hidden and not dots):
            raise ShapeError(f"the subscripts {term!r} do not fit an operand with {rank} axes")
        inputs.append(_labels(before, hidden, after))
    used = [label for labels in inputs for label in labels]
    hidden = max([0, *[label for label in used if isinstance(label, int)]])
    if not arrow:
        return inputs, _labels("", hidden, "".join([name for name in _LETTERS if used.count(name) == 1]))
    before, dots, after = _parts(right, subscripts)
    if hidden and not dots:
        raise ShapeError(
            f"the ellipsis in {subscripts!r} stands for {hidden} axes, so the result needs one too"
        )
    for name in before + after:
        if name not in used:
            raise ArgumentError(f"the result of {subscripts!r} has the label {name!r}, which no operand has")
        if (before + after).count(name) > 1:
            raise ArgumentError(f"the result of {subscripts!r} has the label {name!r} twice")
    return inputs, _labels(before, hidden, after)


def from_lists(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """Return the subscripts and the operands of the form `x, [0, 1], y, [1, 2], [0, 2]`."""
    if len(arguments) < 2:
        raise ArgumentError(
            "einsum takes subscripts and operands, or each operand and then a list of its labels"
        )
    text = ",".join([_term(labels) for labels in arguments[1::2]])
    if len(arguments) % 2:
        return f"{text}->{_term(arguments[-1])}", arguments[:-1:2]
    return text, arguments[::2]


def _term(labels: Any) -> str:
    if not isinstance(labels, (list, tuple, range)) or not all(
        [label is ... or 0 <= as_int(label) < len(_LETTERS) for label in labels]
    ):
        raise ArgumentError("einsum: without subscripts, labels are lists of numbers from 0 to 51 and `...`")
    return "".join(["..." if label is ... else _LETTERS[label] for label in labels])


def _parts(term: str, subscripts: str) -> tuple[str, str, str]:
    before, dots, after = term.partition("...")
    for name in before + after:
        if name not in _LETTERS:
            raise ArgumentError(f"{subscripts!r} has {name!r} where a letter, or one ellipsis, should be")
    return before, dots, after


def _labels(before: str, hidden: int, after: str) -> list[Label]:
    return [*before, *range(hidden, 0, -1), *after]
