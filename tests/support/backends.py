"""The backends that tests run on. A framework is imported only when a test uses it."""

import contextlib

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
