"""The functions that are not spatial against PyTorch: their signatures, and their values across options."""

import inspect
from functools import partial

import pytest

import vinea as vn
from tests.nn.dense_calls import ACTIVATIONS, CALLS, check_on, draw_call
from tests.ops.runner import run_all

_DROPPED = {"inplace", "size_average", "reduce", "_stacklevel"}


def check_seeds(backend, names, seeds):
    calls = [(name, seed, *draw_call(name, seed)) for name in names for seed in seeds]
    run_all(
        (f"{name} seed {seed}", partial(check_on, backend, name, *args, **options))
        for name, seed, args, options in calls
    )


def test_options(backend):
    # JAX compiles each step of a body for each shape, so it takes one seed, and leaves activations to their samples.
    if backend == "jax":
        check_seeds(backend, [name for name in CALLS if name not in ACTIVATIONS], [0])
    else:
        check_seeds(backend, CALLS, range(12 if backend == "numpy" else 4))


@pytest.mark.sweep
@pytest.mark.parametrize("name", CALLS)
def test_many_options(name, any_backend):
    check_seeds(any_backend, [name], range(100, 110 if any_backend == "jax" else 160))


def test_signatures_are_pytorchs():
    from torch.nn import functional

    # PyTorch writes the rest in C++, where they have no signature to read.
    names = [name for name in CALLS if inspect.isfunction(getattr(functional, name, None))]
    assert len(names) > 30
    for name in names:
        wanted, by_keyword = [], False
        for parameter in list(inspect.signature(getattr(functional, name)).parameters.values())[1:]:
            by_keyword |= parameter.name in _DROPPED
            if parameter.name not in {*_DROPPED, "out"}:
                wanted.append(
                    ("axis" if parameter.name == "dim" else parameter.name, parameter.default, by_keyword)
                )
        *found, _out = list(inspect.signature(getattr(vn.nn, name)).parameters.values())[1:]
        assert [(item.name, item.default, item.kind is item.KEYWORD_ONLY) for item in found] == wanted, name
