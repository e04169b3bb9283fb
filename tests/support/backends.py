"""The backends that tests run on. A framework is imported only when a test uses it."""

import contextlib
import os

BACKENDS = ["numpy", "torch", "jax", "tensorflow", "paddle"]
#: "x32" is JAX with its 64-bit switch off.
SETTINGS = [*BACKENDS, "x32"]


@contextlib.contextmanager
def activated(setting):
    """Yield the backend's name, with JAX's switch set as the setting says."""
    if setting not in ("jax", "x32"):
        yield setting
        return
    import jax

    with jax.enable_x64(setting == "jax"):
        yield "jax"


def compile_quickly():
    """Have XLA compile without optimising, which is three times as fast."""
    shared = "--xla_backend_optimization_level=0 --xla_cpu_parallel_codegen_split_count=1"
    # JAX reads the flags when it first computes. TensorFlow's own XLA would abort on the last one.
    os.environ["XLA_FLAGS"] = f"{shared} --xla_cpu_use_fusion_emitters=false"
    import jax.numpy

    jax.numpy.zeros(1)
    os.environ["XLA_FLAGS"] = shared
