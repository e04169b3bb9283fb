"""Runs compiled programs on a mesh whose axes are explicit, as those of `jax.make_mesh` are.

There JAX asks each gather and contraction to state its result's sharding, which a kernel cannot know.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.sharding import NamedSharding, PartitionSpec


def partitioned(function: Callable[..., Any], arrays: Sequence[Any]) -> Any:
    """Call `function` on tracers, leaving it to XLA to shard what happens inside."""
    # An older JAX has no explicit axes.
    shardings = [jax.typeof(x).sharding for x in arrays] if hasattr(jax.sharding, "auto_axes") else []
    split = [(x, sharding) for x, sharding in zip(arrays, shardings, strict=False) if any(sharding.spec)]
    if not split:
        return function(*arrays)
    mesh = split[0][1].mesh
    # Inputs come after weights, so theirs is the last word on a size.
    leading = {x.shape[0]: sharding.spec[0] for x, sharding in split if sharding.spec[0]}

    def placed(result: Any) -> NamedSharding:
        # A result stays split along the batch, as the caller's labels are. Any choice gives the same values.
        return NamedSharding(mesh, PartitionSpec(*[leading.get(size) for size in result.shape[:1]]))

    with jax.sharding.use_abstract_mesh(jax.sharding.AbstractMesh((), ())):
        results = jax.eval_shape(function, *[jax.ShapeDtypeStruct(x.shape, x.dtype) for x in arrays])
    with jax.sharding.use_abstract_mesh(mesh):
        run = jax.sharding.auto_axes(
            function, axes=mesh.explicit_axes, out_sharding=tuple(map(placed, results))
        )
        return run(*arrays)
