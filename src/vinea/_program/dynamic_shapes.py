"""Reads `dynamic_shapes` into a shape for each input, and writes shapes back in the same form."""

import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from vinea._core.nest import join
from vinea._core.spec import Spec
from vinea._program.signature import Signature
from vinea._program.templates import Slot, children, map_slots
from vinea._shapes import Dim, Size, SymInt, roots
from vinea.errors import ArgumentError

Shapes = list[tuple[Size, ...]]


def read_dynamic_shapes(
    dynamic_shapes: Any, signature: Signature, specs: Sequence[Spec], as_size: Callable[[Any], Any]
) -> tuple[Shapes, list[Dim]]:
    """Return each input's shape, and the dims that were made for `Dim.AUTO`."""
    shapes: list[list[Any]] = [list(spec.shape) for spec in specs]

    def visit(template: Any, given: Any, path: str) -> None:
        if given is None:
            return
        if isinstance(template, Slot):
            _read_axes(given, shapes[template.index], path, as_size)
            return
        wanted, items = children(template), children(given)
        if wanted is None and not items and items is not None:
            return
        if wanted is None:
            raise ArgumentError(f"dynamic_shapes has {given!r} for {path}, which is not an array; use None")
        if isinstance(template, Mapping) and isinstance(given, (tuple, list)) and len(given) <= len(wanted):
            items = dict(zip(wanted, given, strict=False))
        too_short = path and isinstance(given, (tuple, list)) and len(given) < len(wanted)
        if items is None or too_short or not items.keys() <= wanted.keys():
            raise ArgumentError(
                f"dynamic_shapes must mirror {path or 'the arguments'}, with entries for {list(wanted)}, "
                f"each {{axis: dim}} or None; got {given!r}"
            )
        for key, item in items.items():
            visit(wanted[key], item, join(path, key))

    if isinstance(dynamic_shapes, (tuple, list)) and len(dynamic_shapes) < signature.passed_by_position:
        names = list(signature.templates)[: signature.passed_by_position]
        raise ArgumentError(f"dynamic_shapes needs an entry for each of {names}; use None for a fixed shape")
    visit(signature.templates, dynamic_shapes, "")
    automatic = _name_automatic(shapes, signature.input_names(), specs)
    return [tuple(shape) for shape in shapes], automatic


def write_dynamic_shapes(shapes: Shapes, signature: Signature, specs: Sequence[Spec], like: Any) -> Any:
    """Return a `dynamic_shapes` value for these shapes: a dict by name if `like` is one, else a tuple."""

    def axes(index: int) -> dict[int, Size] | None:
        sizes = zip(shapes[index], specs[index].shape, strict=True)
        return {
            axis: size
            for axis, (size, own) in enumerate(sizes)
            if isinstance(size, SymInt) or isinstance(own, SymInt)
        } or None

    by_name = map_slots(axes, signature.templates)
    return by_name if isinstance(like, Mapping) else tuple(by_name.values())


def _read_axes(given: Any, shape: list[Any], path: str, as_size: Callable[[Any], Any]) -> None:
    items = children(given)
    if items is None or (not isinstance(given, Mapping) and len(items) != len(shape)):
        raise ArgumentError(f"dynamic_shapes for {path} must be {{axis: dim}} or None, not {given!r}")
    for axis, dim in items.items():
        if type(axis) is not int or not -len(shape) <= axis < len(shape):
            raise ArgumentError(f"dynamic_shapes names axis {axis!r} of {path}, which has {len(shape)} axes")
        size = as_size(dim)
        if not (size is None or size is Dim.AUTO or type(size) is int or isinstance(size, SymInt)):
            raise ArgumentError(
                f"axis {axis} of {path} must be a vn.Dim or an expression of dims, not {dim!r}"
            )
        if size is not None:
            shape[axis] = size


def _name_automatic(shapes: list[list[Any]], names: Sequence[str], specs: Sequence[Spec]) -> list[Dim]:
    """Replace each `Dim.AUTO` by an unbounded dim that is named after its input and axis."""
    taken = {root.name for shape in shapes for size in shape for root in roots(size)}
    made = []
    for shape, name, spec in zip(shapes, names, specs, strict=True):
        for axis in [axis for axis, size in enumerate(shape) if size is Dim.AUTO]:
            stem = re.sub(r"\W|^(?=\d)", "_", f"{name}_{axis}", flags=re.ASCII)
            free = next(stem + "_" * count for count in itertools.count() if stem + "_" * count not in taken)
            taken.add(free)
            own = spec.shape[axis]
            shape[axis] = Dim(free, min=min(own, 1) if isinstance(own, int) else 1)
            made.append(shape[axis])
    return made
