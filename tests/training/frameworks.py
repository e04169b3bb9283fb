"""Each framework's own way to differentiate and to train a converted model."""

import numpy as np
import pytest

import vinea as vn

WITH_AUTODIFF = ["torch", "jax", "tensorflow", "paddle"]
on_each = pytest.mark.parametrize("framework", WITH_AUTODIFF)


def parameters(run, framework):
    """Return what the framework trains, by name. A tied parameter has its first name."""
    if framework == "jax":
        return dict(run.params)
    if framework == "tensorflow":
        trained = {id(variable) for variable in run.trainable_variables}
        first = {id(item): name for name, item in reversed(list(run.params.items()))}
        return {name: run.params[name] for key, name in first.items() if key in trained}
    flag = "requires_grad" if framework == "torch" else "trainable"
    return {name: item for name, item in run.named_parameters() if getattr(item, flag)}


def gradients(run, framework, loss):
    """Return `loss(model)` and its gradient for each parameter, which is None where none arrives."""
    held = parameters(run, framework)
    if framework == "jax":
        import jax

        return jax.value_and_grad(lambda params: loss(lambda *a, **k: run.apply(params, *a, **k)))(held)
    if framework == "tensorflow":
        import tensorflow as tf

        with tf.GradientTape() as tape:
            value = loss(run)
        return value, tape.gradient(value, held)
    run.zero_grad() if framework == "torch" else run.clear_gradients()
    value = loss(run)
    value.backward()
    return value, {name: item.grad for name, item in held.items()}


def train(run, framework, loss, steps, *, rate, momentum=0.9):
    """Take steps of the framework's SGD with momentum, and return the losses before each."""
    held, losses = parameters(run, framework), []
    if framework == "torch":
        import torch

        optimizer = torch.optim.SGD(run.parameters(), rate, momentum)
    elif framework == "paddle":
        import paddle

        optimizer = paddle.optimizer.Momentum(rate, momentum, parameters=run.parameters())
    elif framework == "tensorflow":
        import keras

        optimizer = keras.optimizers.SGD(rate, momentum)
    else:
        velocity = dict.fromkeys(held, 0)  # JAX comes with no optimiser.
    for _ in range(steps):
        value, found = gradients(run, framework, loss)
        losses.append(float(vn.to_numpy(value)))
        if framework == "jax":
            velocity = {name: momentum * velocity[name] + found[name] for name in held}
            run.params = {name: item - rate * velocity[name] for name, item in run.params.items()}
        elif framework == "tensorflow":
            optimizer.apply_gradients([(found[name], held[name]) for name in held if found[name] is not None])
        else:
            optimizer.step()
    return losses


def as_numpy(arrays, like):
    """Return copies, with zeros for a gradient that did not arrive."""
    return {
        name: np.zeros(tuple(like[name].shape), "f") if item is None else np.array(vn.to_numpy(item))
        for name, item in arrays.items()
    }


def worst_error(found, wanted):
    """Return the largest difference of any array, over the largest value of any."""
    assert found.keys() == wanted.keys()
    largest = max(np.abs(item).max() for item in wanted.values())
    return np.max([np.abs(found[name] - item).max() for name, item in wanted.items()]) / largest
