"""Small models in Flax and Equinox. Each function returns a model and a maker of its inputs."""

import equinox as eqx
import flax.linen as linen
import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from tests.importers.jax_agreement import normal


def _randomised(tree):
    """Fresh layers hold zeros and ones, which would hide a misplaced bias or statistic."""
    random = np.random.default_rng(0)

    def drawn(path, leaf):
        if not hasattr(leaf, "dtype") or leaf.dtype != np.float32:
            return leaf
        values = random.normal(0, 0.3, leaf.shape).astype(np.float32)
        return jnp.asarray(abs(values) + 0.5 if "'var'" in str(path) else values)

    return jax.tree_util.tree_map_with_path(drawn, tree)


def _bound(module, *args):
    return module.bind(_randomised(jax.eval_shape(module.init, jax.random.key(0), *args)))


class Transformer(linen.Module):
    @linen.compact
    def __call__(self, tokens):
        x = linen.Embed(50, 16)(tokens) + linen.Embed(32, 16)(jnp.arange(tokens.shape[1]))
        for _ in range(2):
            attention = linen.MultiHeadDotProductAttention(2, dropout_rate=0.1, deterministic=True)
            x = x + attention(linen.LayerNorm()(x), mask=linen.make_causal_mask(tokens))
            x = x + linen.Dense(16)(linen.gelu(linen.Dense(32)(linen.LayerNorm()(x))))
        return linen.Dense(50)(x)


def transformer():
    def tokens(batch, length):
        return np.random.default_rng(length).integers(0, 50, (batch, length)).astype(np.int32)

    return _bound(Transformer(), tokens(2, 5)), tokens


class Convolutional(nnx.Module):
    def __init__(self, rngs):
        self.first = nnx.Conv(3, 8, (3, 3), strides=2, rngs=rngs)
        self.norm = nnx.BatchNorm(8, rngs=rngs)
        self.second = nnx.Conv(8, 8, (3, 3), feature_group_count=4, rngs=rngs)
        self.dropout = nnx.Dropout(0.5, rngs=rngs)
        self.head = nnx.Linear(8, 5, rngs=rngs)

    def __call__(self, images):
        x = nnx.max_pool(nnx.relu(self.norm(self.first(images))), (3, 3), (2, 2), "SAME")
        x = nnx.avg_pool(x + nnx.silu(self.second(x)), (2, 2), padding="SAME")
        return self.head(self.dropout(x.mean((1, 2))))


def convolutional():
    graph, streams, state = nnx.split(nnx.eval_shape(lambda: Convolutional(nnx.Rngs(0))), nnx.RngState, ...)
    streams = jax.tree.map(
        lambda leaf: np.uint32(0) if leaf.dtype == np.uint32 else jax.random.key(0), streams
    )
    model = nnx.merge(graph, streams, _randomised(state))
    model.eval()
    return model, lambda batch, height: normal(batch, height, 12, 3)


class Recurrent(eqx.Module):
    cell: eqx.nn.GRUCell
    head: eqx.nn.MLP

    def __init__(self, key):
        self.cell, self.head = eqx.nn.GRUCell(3, 8, key=key), eqx.nn.MLP(8, 2, 8, 1, key=key)

    def __call__(self, sequences):
        def one(sequence):
            return self.head(jax.lax.scan(lambda h, x: (self.cell(x, h), None), jnp.zeros(8), sequence)[0])

        return jax.vmap(one)(sequences)


def recurrent():
    model = _randomised(eqx.filter_eval_shape(Recurrent, jax.random.key(0)))
    return model, lambda batch, length: normal(batch, length, 3)
