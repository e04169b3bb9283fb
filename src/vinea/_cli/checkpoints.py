"""Exports a Hugging Face checkpoint, with the inputs and dims that its task suggests."""

from typing import Any, NamedTuple

from vinea._cli.progress import Progress
from vinea._cli.ranges import Ranges
from vinea._importers import huggingface
from vinea._importers.source import Source, source_for
from vinea._program.export import example_arguments, export_source
from vinea._program.program import Program
from vinea.errors import ConstraintError, TracingError, UnsupportedError

#: Each program with its source. The main one is under "", and the first step of an encoder's model under "start".
Parts = dict[str, tuple[Source, Program]]

_SIDES = ("height", "width")


class Cache(NamedTuple):
    """The key-value cache to export with. Without a capacity it grows."""

    capacity: int | None = None


def export_checkpoint(reference: str, ranges: Ranges, cache: Cache | None, progress: Progress) -> Parts:
    name, model = huggingface.model_name(reference), huggingface.load_model(reference)
    progress.step("Exporting")
    plans = _plans(model, ranges, cache)
    free = {dim for inputs in plans.values() for dim in inputs.free_dims()}
    if not free.issuperset(_SIDES) or any(map(ranges.names, _SIDES)):
        return _exported(model, name, plans, ranges)
    own = huggingface.own_image_size(model)
    try:
        parts = _exported(model, name, plans, ranges)
        dims = {name: dim.bounds for _, program in parts.values() for name, dim in program.dims.items()}
        if all(side in dims and dims[side][0] <= size <= dims[side][1] for side, size in own.items()):
            return parts
    except (ConstraintError, TracingError, UnsupportedError):
        pass
    # The model ran at other sizes of image, but one graph does not serve them.
    progress.step("Exporting for images of the model's own size")
    ranges.fix(own)
    return _exported(model, name, _plans(model, ranges, cache), ranges)


def _plans(model: Any, ranges: Ranges, cache: Cache | None) -> dict[str, huggingface.Inputs]:
    if cache is None:
        plans = {"": huggingface.example_inputs(model, ranges.adjust)}
    else:
        start, step = huggingface.generation_inputs(model, ranges.adjust, cache.capacity)
        plans = {"": step} if start is None else {"start": start, "": step}
    ranges.require_used()
    return plans


def _exported(model: Any, name: str, plans: dict[str, huggingface.Inputs], ranges: Ranges) -> Parts:
    tentative = [dim for dim in huggingface.TENTATIVE_DIMS if not ranges.names(dim)]
    parts = {}
    for part, inputs in plans.items():
        kwargs, shapes = inputs.finished()
        args, kwargs = example_arguments(model, (), kwargs)
        source = source_for(model, args, kwargs)
        source.name = name
        parts[part] = source, export_source(source, args, kwargs, shapes, tentative, inputs.checks)
    return parts
