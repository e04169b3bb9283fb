"""Seeded random options against PyTorch, by kernel and by body."""

from functools import partial

import numpy as np
import pytest

from tests.nn.spatial_calls import MAKERS
from tests.nn.spatial_checks import check_call
from tests.ops.runner import is_array, run_all
from vinea._core.routes import force_bodies

each_maker = pytest.mark.parametrize("maker", MAKERS, ids=lambda maker: maker.__name__)


def check_seeds(maker, backend, seeds, body_seeds):
    def checks(chosen):
        for seed in chosen:
            name, args, kwargs = maker(np.random.default_rng(seed))
            shown = [list(value.shape) if is_array(value) else value for value in args]
            yield f"seed {seed}: {name} {shown} {kwargs}", partial(check_call, backend, name, *args, **kwargs)

    run_all(checks(seeds))
    with force_bodies():
        run_all(checks(body_seeds))


@each_maker
def test_a_share_of_the_options(maker, backend):
    # JAX compiles each op for each shape. The bodies are the same code everywhere, and quickest on NumPy.
    count = {"jax": 1, "numpy": 40, "torch": 20}.get(backend, 8)
    check_seeds(maker, backend, range(count), range(count if backend == "numpy" else 0))


@pytest.mark.sweep
@each_maker
def test_many_options(maker, any_backend):
    count = {"jax": 20, "numpy": 600}.get(any_backend, 150)
    check_seeds(maker, any_backend, range(100, 100 + count), range(100, 100 + count // 3))
