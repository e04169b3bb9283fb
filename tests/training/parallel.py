"""Trains a saved program on two devices. It needs a fresh process, since devices are set up once."""

import os
import sys
from pathlib import Path

import numpy as np

import vinea as vn

STEPS, RATE = 2, 0.1


def on_jax(program, ids, targets, style):
    os.environ["XLA_FLAGS"] = os.environ.get("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=2"
    import jax
    from jax.sharding import AxisType, NamedSharding
    from jax.sharding import PartitionSpec as P

    kind = AxisType.Explicit if style == "explicit" else AxisType.Auto
    mesh = jax.make_mesh((2,), ("data",), (kind,), devices=jax.devices("cpu"))
    run = program.to("jax", trainable=True)
    params = jax.device_put(run.params, NamedSharding(mesh, P()))
    batch = jax.device_put((ids.astype("int32"), targets), NamedSharding(mesh, P("data")))
    assert [shard.data.shape[0] for shard in run.apply(params, batch[0]).addressable_shards] == [2, 2]

    def loss(params, ids, targets):
        mean = ((run.apply(params, ids) - targets) ** 2).mean()
        return jax.lax.pmean(mean, "data") if style == "shard_map" else mean

    if style == "shard_map":
        loss = jax.shard_map(loss, mesh=mesh, in_specs=(P(), P("data"), P("data")), out_specs=P())

    @jax.jit
    def step(params, *batch):
        return jax.tree.map(lambda x, slope: x - RATE * slope, params, jax.grad(loss)(params, *batch))

    with jax.set_mesh(mesh):
        for _ in range(STEPS):
            params = step(params, *batch)
    return params


def on_torch(program, ids, targets, store, rank):
    import torch
    from torch import distributed

    distributed.init_process_group("gloo", init_method=store.as_uri(), rank=rank, world_size=2)
    run = program.to("torch", trainable=True)
    model, optimizer = torch.nn.parallel.DistributedDataParallel(run), torch.optim.SGD(run.parameters(), RATE)
    ids, targets = torch.tensor(ids[rank::2]), torch.tensor(targets[rank::2])
    for _ in range(STEPS):
        optimizer.zero_grad()
        (model(ids) - targets).square().mean().backward()
        optimizer.step()
    distributed.destroy_process_group()
    return run


def on_tensorflow(program, ids, targets):
    import keras
    import tensorflow as tf

    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    with strategy.scope():
        run, optimizer = program.to("tensorflow", trainable=True), keras.optimizers.SGD(RATE)
        optimizer.build(run.trainable_variables)
    assert all(len(strategy.experimental_local_results(item)) == 2 for item in run.trainable_variables)

    def step(ids, targets):
        assert ids.shape[0] == 2
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(run(ids) - targets)) / strategy.num_replicas_in_sync
        optimizer.apply(tape.gradient(loss, run.trainable_variables), run.trainable_variables)

    batches = tf.data.Dataset.from_tensor_slices((ids, targets)).repeat(STEPS).batch(4, drop_remainder=True)
    distributed = tf.function(lambda batch: strategy.run(step, batch))
    for batch in strategy.experimental_distribute_dataset(batches):
        distributed(batch)
    return run


def main(engine, folder, rank):
    program, batch = vn.load(folder / "model.vinea"), np.load(folder / "batch.npz")
    given = program, batch["ids"], batch["targets"]
    if engine == "torch":
        trained = on_torch(*given, folder / "store", rank)
    elif engine == "tensorflow":
        trained = on_tensorflow(*given)
    else:
        trained = on_jax(*given, engine.removeprefix("jax-"))
    np.savez(
        folder / f"trained{rank}.npz", **program.with_weights(trained).to("numpy", trainable=True).params
    )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
