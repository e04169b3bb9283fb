"""`vinea convert` with a function that is written in JAX."""

import numpy as np

import vinea as vn

SCRIPT = """
import jax.numpy as jnp
import vinea as vn

def make():
    return {"model": jnp.cumsum, "args": (jnp.ones(3),), "dynamic_shapes": ({0: vn.Dim("n")},), "source": "jax"}
"""


def test_a_jax_function_converts(vinea, tmp_path):
    (tmp_path / "model.py").write_text(SCRIPT)
    vinea.json("convert", "model.py:make", "-o", "model.vinea")
    assert vn.load("model.vinea").to("numpy")(np.ones(4, np.float32)).tolist() == [1, 2, 3, 4]
