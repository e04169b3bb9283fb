"""The functions that are not spatial, exported once with a symbolic batch and length and run at other sizes."""

from functools import partial

import pytest

import vinea as vn
from tests.nn.dense_calls import ACTIVATIONS, CALLS, draw_call
from tests.nn.spatial_checks import assert_same, by_reference
from tests.ops.runner import is_array, quiet, run_all
from vinea._core.nest import leaves, map_nest

_EXAMPLE = (7, 11)
_MAY_BE_EMPTY = [
    "softmax",
    "log_softmax",
    "linear",
    "embedding",
    "layer_norm",
    "scaled_dot_product_attention",
]


def arrays_of(call):
    return tuple(leaf for leaf in leaves(call) if is_array(leaf))


def check_sizes(backend, name, seed, sizes, least=1):
    example = draw_call(name, seed, *_EXAMPLE)

    def function(*arrays):
        remaining = iter(arrays)
        args, options = map_nest(lambda leaf: next(remaining) if is_array(leaf) else leaf, example)
        return getattr(vn.nn, name)(*args, **options)

    dims = dict(zip(_EXAMPLE, (vn.Dim("batch", min=least), vn.Dim("length", min=least)), strict=True))
    dynamic = [
        {axis: dims[size] for axis, size in enumerate(x.shape) if size in dims} for x in arrays_of(example)
    ]
    run = vn.export(function, arrays_of(example), dynamic_shapes=tuple(dynamic)).to(backend)
    for size in sizes:
        args, options = draw_call(name, seed, *size)
        with quiet():
            assert_same(run(*arrays_of((args, options))), by_reference(name, *args, **options))


def check_all(backend, names, seeds, sizes, least=1):
    run_all(
        (f"{name} seed {seed}", partial(check_sizes, backend, name, seed, sizes, least))
        for name in names
        for seed in seeds
    )


def test_symbolic_sizes(backend):
    if backend == "numpy":
        check_all(backend, CALLS, range(3), [(1, 1), (2, 4)])
    else:
        check_all(backend, [name for name in CALLS if name not in ACTIVATIONS], [3], [(1, 1)])


def test_sizes_that_may_be_zero():
    check_all("numpy", _MAY_BE_EMPTY, range(4), [(0, 2), (2, 0), (2, 3)], least=0)


@pytest.mark.sweep
@pytest.mark.parametrize("name", CALLS)
def test_many_symbolic_sizes(name, any_backend):
    check_all(any_backend, [name], range(10, 16), [(1, 1), (1, 6), (4, 1), (3, 9)])
