"""JAX's library of functions converts and agrees, or is refused by name."""

import pytest

import vinea as vn
from tests.importers.jax_agreement import assert_agrees
from tests.importers.jax_functions import CASES

#: The primitive that each of these is refused for.
REFUSED = {
    "jax.scipy.linalg.schur": "schur",
    "jax.scipy.linalg.sqrtm": "schur",
    "jax.scipy.linalg.hessenberg": "hessenberg",
}
CONVERTED = [name for name in CASES if name not in REFUSED]
#: JAX computes a step of these in uint32, which Paddle lacks.
NEED_UINT32 = {
    "jax.numpy.digitize",
    "jax.numpy.histogram",
    "jax.numpy.histogram2d",
    "jax.numpy.interp",
    "jax.numpy.packbits",
    "jax.numpy.searchsorted",
    "jax.scipy.linalg.expm",
}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.sweep] if place % 16 else [])
        for place, name in enumerate(CONVERTED)
    ],
)
def test_on_numpy(name):
    function, args = CASES[name]
    assert_agrees(function, *args)


@pytest.mark.sweep
@pytest.mark.parametrize("name", CONVERTED)
def test_on_the_frameworks(name):
    function, args = CASES[name]
    backends = ["torch", "jax", "tensorflow"]
    if name in NEED_UINT32:
        program = assert_agrees(function, *args, backends=backends)
        with pytest.raises(vn.DTypeError, match="paddle cannot store uint32"):
            program.to("paddle")
    else:
        assert_agrees(function, *args, backends=[*backends, "paddle"])


@pytest.mark.parametrize("name", REFUSED)
def test_the_rest_is_refused_by_name(name):
    function, args = CASES[name]
    with pytest.raises(vn.UnsupportedError, match=rf"(?s)'{REFUSED[name]}'.*jax_functions\.py:\d+"):
        vn.export(function, args, source="jax")
