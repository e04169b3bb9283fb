"""The functions that are not spatial against PyTorch: their signatures, and their values across options."""

import inspect
from functools import partial

import pytest

import vinea as vn
from tests.nn.dense_calls import ACTIVATIONS, CALLS, check_on, draw_call
from tests.nn.spatial_checks import assert_same, by_reference
from tests.ops.runner import is_array, run_all
from vinea._core.nest import map_nest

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


@pytest.mark.parametrize(
    "names",
    [
        ["linear", "layer_norm"],
        pytest.param(list(CALLS), marks=pytest.mark.sweep),
    ],
    ids=["two", "all"],
)
def test_torch_compiles_them_whole(names):
    import torch

    def check(name):
        args, options = draw_call(name, 0)
        tensors, keywords = map_nest(
            lambda leaf: torch.from_numpy(leaf) if is_array(leaf) else leaf, (args, options)
        )
        compiled = torch.compile(getattr(vn.nn, name), fullgraph=True, backend="eager")
        assert_same(compiled(*tensors, **keywords), by_reference(name, *args, **options))

    run_all((name, partial(check, name)) for name in names)


def test_the_first_argument_has_pytorchs_keyword():
    assert vn.nn.l1_loss(input=vn.ones(2), target=vn.zeros(2)).item() == 1
    assert "complex64" not in vn.function_supported_dtypes(vn.nn.relu, example={"input": vn.ones(2)})
    firsts = {
        next(iter(inspect.signature(getattr(vn.nn, name)).parameters))
        for name in set(vn.nn.__all__) - {"tanh"}
        if name.islower()
    }
    assert firsts == {"input", "input1", "query", "theta", "x1"}
