"""Compares a program with the JAX function that it came from."""

import jax
import numpy as np

import vinea as vn
from vinea._program.templates import named_leaves


def assert_same(found, wanted):
    """Floats may be off by 5e-5 of the largest finite value. Everything else must be equal."""
    found, wanted = dict(named_leaves(vn.to_numpy(found))), dict(named_leaves(wanted))
    assert found.keys() == wanted.keys()
    for name, expected in wanted.items():
        ours, expected = np.asarray(found[name]), np.asarray(expected)
        assert (ours.shape, ours.dtype) == (expected.shape, expected.dtype)
        if expected.dtype.kind in "fc":
            scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
            np.testing.assert_allclose(ours, expected, rtol=0, atol=5e-5 * scale)
        else:
            np.testing.assert_array_equal(ours, expected)


def assert_agrees(function, *args, backends=("numpy",), dynamic_shapes=None, others=()):
    """Export `function`, and compare it at the example and at each tuple of arguments in `others`."""
    program = vn.export(function, args, dynamic_shapes=dynamic_shapes, source="jax")
    calls = [(given, jax.jit(lambda *arrays: function(*arrays))(*given)) for given in (args, *others)]
    for backend in backends:
        run = program.to(backend)
        for given, wanted in calls:
            assert_same(run(*given), wanted)
    return program


def normal(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(np.float32)
