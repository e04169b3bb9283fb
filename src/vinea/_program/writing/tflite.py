"""A TensorFlow Lite model. A check is carried by the results that wait for it."""

from vinea._backends.tensorflow.artefacts.lite import Lite
from vinea._program.contents import Contents
from vinea._program.writing.artefact import Artefact
from vinea._program.writing.checks import value_checks
from vinea._program.writing.tensorflow_formats import translate


def build(contents: Contents) -> Artefact:
    save, graph = translate(contents, Lite())
    # The converter takes a fixed size on trust, though the interpreter lets a caller change it.
    unchecked = [
        f"axis {axis} of {name} has size {size}"
        for name, shape in contents.input_shapes.shapes
        for axis, size in enumerate(shape)
        if isinstance(size, int)
    ]
    # It also drops a branch or a loop whose results are not used, and so the checks inside.
    used = {*graph.outputs, *[value for node in graph.walk() for value in node.uses()]}
    used.update(value for node in graph.walk() for region in node.regions for value in region.outputs)
    idle = [region for node in graph.walk() if used.isdisjoint(node.results) for region in node.regions]
    return Artefact(save, unchecked + [check for region in idle for check in value_checks(region)])
