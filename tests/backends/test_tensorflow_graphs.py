"""Each kernel's samples inside a graph, where TensorFlow rewrites the ops or XLA replaces them."""

from functools import partial

import pytest

import vinea as vn
from tests.ops.runner import cases, check_results, is_array, op_names, quiet, run_all
from vinea._core.nest import leaves, map_nest
from vinea._core.op import OPS
from vinea._core.registry import get_backend
from vinea._core.wrapper import unwrap

pytestmark = pytest.mark.optimized_xla

MODES = ["graph", "constants", "xla"]
# Where a graph or XLA has been seen to answer otherwise than eager TensorFlow, or takes another route.
DELICATE = """
    accumulate arg_extreme ascending_order floored_quotient gather_along lgamma max maximum negative pow
    remainder scatter subtract view_dtype
""".split()  # noqa: SIM905


def check_in_graph(name, mode, *, every):
    import tensorflow as tf

    op = OPS[name]
    kernels = get_backend("tensorflow").kernels.of(op)
    chosen = [case for case in cases(op, every=every) if case.sample.error is None]
    if not chosen or not any(kernel.compilable for kernel in kernels):
        return
    drawn = [case.draw() for case in chosen]
    arrays = [vn.to_backend(value, "tensorflow") for value in leaves(drawn) if is_array(value)]

    def run(*tensors):
        remaining = iter(tensors or arrays)
        calls = map_nest(lambda value: next(remaining) if is_array(value) else value, drawn)
        with vn.use_backend("tensorflow"), quiet():
            return [map_nest(unwrap, op.entry(*args, **kwargs)) for args, kwargs in calls]

    function = tf.function(run, autograph=False, jit_compile=mode == "xla")
    results = function() if mode == "constants" else function(*arrays)
    run_all(
        (str(case), partial(check_results, case, result, "tensorflow"))
        for case, result in zip(chosen, results, strict=True)
    )


@pytest.mark.parametrize("mode", ["graph", "xla"])
@pytest.mark.parametrize("name", DELICATE)
def test_delicate_samples(name, mode):
    check_in_graph(name, mode, every=False)


@pytest.mark.sweep
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", op_names())
def test_every_sample(name, mode):
    check_in_graph(name, mode, every=True)
