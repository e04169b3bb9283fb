"""A TensorFlow SavedModel. It asserts every one of the program's checks."""

from vinea._backends.tensorflow.artefacts.saved_model import SavedModel
from vinea._program.contents import Contents
from vinea._program.writing.artefact import Artefact
from vinea._program.writing.tensorflow_formats import translate


def build(contents: Contents) -> Artefact:
    save, _ = translate(contents, SavedModel())
    return Artefact(save)
