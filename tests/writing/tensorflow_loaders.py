"""Loads a SavedModel or a TensorFlow Lite model as its users would, with TensorFlow alone."""

import inspect

from tests.writing.isolation import run_isolated

FORMATS = ["saved_model", "tflite"]


def load(path):
    """Return a function from a dict of NumPy arrays to another. The path ends in the format's name."""
    import warnings

    import numpy as np
    import tensorflow as tf

    if str(path).endswith("tflite"):
        with warnings.catch_warnings(action="ignore"):
            lite = tf.lite.Interpreter(str(path))
        assert not any(op["op_name"].startswith(("Flex", "CUSTOM")) for op in lite._get_ops_details())
        runner = lite.get_signature_runner()
        return lambda inputs: {name: np.asarray(x) for name, x in runner(**inputs).items()}
    model = tf.saved_model.load(str(path))

    def run(inputs):
        outputs = model.signatures["serving_default"](**{name: tf.constant(x) for name, x in inputs.items()})
        return {name: np.asarray(x) for name, x in outputs.items()}

    return run


def run_with_tensorflow_alone(jobs):
    return run_isolated(inspect.getsource(load), jobs)
