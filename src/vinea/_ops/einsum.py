"""Einstein summation, as a chain of matrix products."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from vinea._core.declare import fronts, op
from vinea._core.dtypes import ALL, HALF, bool_, float32
from vinea._core.parameters import Arrays, ArrayT
from vinea._core.samples import Random, Sample
from vinea._core.scope import compiling
from vinea._core.spec import product
from vinea._ops import reductions
from vinea._ops.casting import cast
from vinea._ops.creation import indices_up_to
from vinea._ops.gathering import gather
from vinea._ops.products import matmul
from vinea._ops.rules import broadcast_shapes
from vinea._ops.shaping import permuted, stretched, with_shape
from vinea._ops.subscripts import Label, from_lists, parse
from vinea._shapes import Size, example_value, require, same_size
from vinea.errors import ArgumentError, ShapeError

# What the order of contraction takes a size to be if it has no example.
_TYPICAL_SIZE = 64


class _Term(NamedTuple):
    array: Any
    labels: list[Label]


@op(
    name="einsum",
    dtypes=ALL,
    samples=[
        Sample([Random((2, 3, 4)), Random((1, 4, 5))], "...ij,...jk->...ki"),
        Sample([Random((3, 4)), Random((4, 5)), Random((5, 3))], "ij,jk,kl"),
        Sample([Random((3, 5, 3))], "iji->i"),
        Sample([Random((3, 0)), Random((0, 2))], "ij,jk"),
        Sample([Random((3, 4)), Random((3, 4))], "ij,jk").raises(ShapeError),
        Sample([Random((3, 4))], "ii").raises(ShapeError),
        Sample([Random((3, 4))], "ij->k").raises(ArgumentError),
    ],
)
def contract(operands: Arrays, /, subscripts: str) -> ArrayT:
    """Multiply the operands with their labelled axes lined up, and sum over the labels that the result lacks."""
    inputs, output = parse(subscripts, [x.ndim for x in operands])
    terms = [_diagonals(_Term(x, labels)) for x, labels in zip(operands, inputs, strict=True)]
    terms = _broadcast(terms)
    dtype = operands[0].dtype
    needed = [_labels_of([*terms[:place], *terms[place + 1 :]]) + output for place in range(len(terms))]
    sums_first = any(
        [label not in kept for term, kept in zip(terms, needed, strict=True) for label in term.labels]
    )
    if dtype in HALF and len(terms) + sums_first > 2:
        # One step accumulates in float32 by itself. Several must not round in between.
        terms = [_Term(cast(term.array, float32), term.labels) for term in terms]
    terms = [_summed(term, kept) for term, kept in zip(terms, needed, strict=True)]
    for step in _order(terms, output):
        chosen = [terms.pop(place) for place in sorted(step, reverse=True)]
        result = chosen.pop()
        while chosen:
            other = chosen.pop()
            result = _product(result, other, _labels_of([*terms, *chosen]) + output)
        terms.append(result)
    return cast(_arranged(terms[0], output), dtype)


@fronts(contract)
def einsum(subscripts: Any, /, *operands: Any, optimize: Any = True, out: Any = None) -> ArrayT:
    """Return the sum of products that `subscripts` describes, such as "ij,jk->ik" for a matrix product.

    Without "->", the result has the labels that occur once, in alphabetical order. A label twice in
    one operand takes a diagonal, "..." stands for the other axes, and axes of size 1 broadcast.
    NumPy's form `einsum(x, [0, 1], y, [1, 2])` works too. The order of contraction is always chosen
    for speed, whatever `optimize` says.

    >>> vn.einsum("ij,j", vn.asarray([[1, 2], [3, 4]]), vn.asarray([1, 10])).tolist()
    [21, 43]
    """
    text, arrays = (
        (subscripts, operands) if isinstance(subscripts, str) else from_lists((subscripts, *operands))
    )
    return contract(arrays, text, out=out)  # type: ignore[call-arg]


def _labels_of(terms: Sequence[_Term]) -> list[Label]:
    return [label for term in terms for label in term.labels]


def _sizes(term: _Term, labels: Sequence[Label]) -> list[Size]:
    return [term.array.shape[term.labels.index(label)] for label in labels]


def _arranged(term: _Term, labels: Sequence[Label]) -> Any:
    return permuted(term.array, [term.labels.index(label) for label in labels])


def _diagonals(term: _Term) -> _Term:
    """Leave one axis for each label."""
    x, labels = term
    repeated = [label for label in labels if labels.count(label) > 1]
    if not repeated:
        return term
    first = labels.index(repeated[0])
    second = labels.index(repeated[0], first + 1)
    size, other = x.shape[first], x.shape[second]
    require(size == other, lambda: f"the diagonal {repeated[0]!r} needs equal sizes, not {size} and {other}")
    rest = [axis for axis in range(x.ndim) if axis not in (first, second)]
    square = with_shape(
        permuted(x, [*rest, first, second]), (*[x.shape[axis] for axis in rest], size * other)
    )
    diagonal = gather(square, indices_up_to(size) * (other + 1), len(rest))
    return _diagonals(_Term(diagonal, [labels[axis] for axis in (*rest, first)]))


def _broadcast(terms: Sequence[_Term]) -> list[_Term]:
    """Give each label one size, by taking it from the operands in which it has size 1."""
    sizes: dict[Label, Size] = {}
    for term in terms:
        for label, size in zip(term.labels, term.array.shape, strict=True):
            try:
                sizes[label] = broadcast_shapes([sizes.get(label, 1)], [size])[0]
            except ShapeError:
                name = label if isinstance(label, str) else "..."
                raise ShapeError(
                    f"an axis labelled {name!r} has both size {sizes[label]} and {size}"
                ) from None
    fitted = []
    for term in terms:
        kept = [
            label
            for label, size in zip(term.labels, term.array.shape, strict=True)
            if same_size(sizes[label], 1) or not same_size(size, 1)
        ]
        x = with_shape(term.array, _sizes(term, kept))
        fitted.append(_Term(stretched(x, [sizes[label] for label in kept]), kept))
    return fitted


def _summed(term: _Term, kept: Sequence[Label]) -> _Term:
    x, labels = term
    axes = [axis for axis, label in enumerate(labels) if label not in kept]
    if not axes:
        return term
    total = reductions.any(x, axis=axes) if x.dtype is bool_ else reductions.sum(x, axis=axes, dtype=x.dtype)
    return _Term(total, [label for label in labels if label in kept])


def _order(terms: Sequence[_Term], output: Sequence[Label]) -> Sequence[Sequence[int]]:
    """Return the positions of the terms that each step replaces by their product, which goes last."""
    # Dynamo cannot trace the search. There, PyTorch's own einsum does it for floats.
    if len(terms) <= 2 or compiling():
        return [range(len(terms))]
    from opt_einsum import get_symbol, paths

    # The choice affects only speed, so it follows the example and records no guard.
    sizes = {
        label: example_value(size)
        for term in terms
        for label, size in zip(term.labels, term.array.shape, strict=True)
    }
    names = {label: get_symbol(place) for place, label in enumerate(sizes)}
    steps: Sequence[Sequence[int]] = paths.auto(
        [frozenset([names[label] for label in term.labels]) for term in terms],
        frozenset([names[label] for label in output]),
        {
            names[label]: max(size, 1) if isinstance(size, int) else _TYPICAL_SIZE
            for label, size in sizes.items()
        },
    )
    return steps


def _product(left: _Term, right: _Term, kept: Sequence[Label]) -> _Term:
    """Multiply two terms, and sum over the shared labels that are not to be kept."""
    batch = [label for label in left.labels if label in right.labels and label in kept]
    inner = [label for label in left.labels if label in right.labels and label not in kept]
    rows = [label for label in left.labels if label not in right.labels]
    columns = [label for label in right.labels if label not in left.labels]

    def matrices(term: _Term, first: list[Label], second: list[Label]) -> Any:
        groups = (batch, first, second) if batch else (first, second)
        shape = [product(_sizes(term, group)) for group in groups]
        return with_shape(_arranged(term, batch + first + second), shape)

    x1, x2 = matrices(left, rows, inner), matrices(right, inner, columns)
    shape = _sizes(left, batch + rows) + _sizes(right, columns)
    return _Term(with_shape(matmul(x1, x2) if inner else x1 * x2, shape), batch + rows + columns)
