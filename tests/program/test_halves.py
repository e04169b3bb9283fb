"""A large batch runs as two halves at once, but only where its items never meet."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import transformers

import vinea as vn
from vinea._core.registry import get_backend
from vinea._program import halves

HALVING = ["torch", "jax", "tensorflow", "paddle"]
RANDOM = np.random.default_rng(0)
FIRST, SECOND = RANDOM.normal(size=(2, 4, 4)).astype("float32") / 2
DIMS = ({0: vn.Dim("batch", min=2)},)


@pytest.fixture
def threads(monkeypatch):
    """Make every even batch large enough, on any machine, and list the threads that run a half."""
    seen = []
    monkeypatch.setattr(halves, "LEAST_WORK", 0)
    monkeypatch.setattr(halves, "LEAST_REUSE", 0)
    monkeypatch.setattr(halves, "usable_cores", lambda: 2)
    monkeypatch.setattr("vinea._backends.torch.backend.usable_cores", torch.get_num_threads)
    monkeypatch.setattr("vinea._backends.torch.backend._FEW_CORES", torch.get_num_threads())
    monkeypatch.setattr("vinea._backends.paddle.backend.thread_count", lambda: 2)
    monkeypatch.setattr("vinea._backends.paddle.backend.limited_threads", contextlib.nullcontext)
    usual = halves.Halves.run

    def run(self, function, *args):
        return usual(self, lambda *half: seen.append(threading.current_thread()) or function(*half), *args)

    monkeypatch.setattr(halves.Halves, "run", run)
    return seen


def normal(*shape):
    return RANDOM.normal(size=shape).astype("float32")


def layers(x):
    return vn.nn.linear(vn.tanh(vn.nn.linear(x, FIRST)), SECOND)


#: Each takes a (batch, 4, 4) array.
APART = {
    "merged rows": lambda x: vn.nn.softmax(vn.reshape(x, (-1, 4)), -1),
    "inner axes": lambda x: vn.concat([x[:, 1:], vn.sum(x, axis=1, keepdims=True)], axis=1) @ x.mT,
    "inner padding": lambda x: vn.nn.pad(x, (1, 2)),
}
TOGETHER = {
    "total": lambda x: x - vn.sum(x, axis=0),
    "kept total": lambda x: x - vn.max(x, axis=0, keepdims=True),
    "softmax": lambda x: vn.nn.softmax(x, 0),
    "norm": lambda x: vn.nn.layer_norm(x, x.shape),
    "flip": lambda x: vn.flip(x, axis=0),
    "running total": lambda x: vn.cumulative_sum(x, axis=0),
    "shift": lambda x: vn.nn.pad(x, (0, 0, 0, 0, 1, -1)),
    "join": lambda x: vn.concat([x, -x], axis=0),
    "tile": lambda x: vn.reshape(vn.stack([x, -x]), (-1, 4, 4)),
    "transpose": lambda x: vn.reshape(vn.permute_dims(x, (1, 0, 2)), x.shape),
    "pairs": lambda x: x[:, 0] @ x[:, 1].T @ x[:, 2],
    "outer": lambda x: x[:, 0, :1] * x[:, 0, 0],
    "size": lambda x: x / x.shape[0],
    "positions": lambda x: x + vn.reshape(vn.arange(x.shape[0], dtype="float32"), (-1, 1, 1)),
    "look-up": lambda x: x[vn.argmax(x[:, 0, :2], axis=1)],
    "attention": lambda x: vn.nn.scaled_dot_product_attention(x[:, 0], x[:, 1], x[:, 2]),
}


@pytest.mark.parametrize("name", ["torch", "jax"])
@pytest.mark.parametrize("case", [*APART, *TOGETHER])
def test_only_items_that_never_meet_are_halved(name, case, threads):
    def model(x):
        return (APART | TOGETHER)[case](layers(layers(x)))

    x = normal(4, 4, 4)
    run = vn.export(model, (x,), dynamic_shapes=DIMS).to(name)
    np.testing.assert_allclose(vn.to_numpy(run(x)), model(x), atol=1e-5)
    assert bool(threads) == (case in APART)


@pytest.mark.parametrize("name", ["torch", "jax", "tensorflow"])
def test_what_the_items_share_is_computed_once_and_left_alone(name, threads):
    def model(x):
        centre = vn.sum(x, axis=0)
        y = layers(x - centre)
        return y * (centre + 1), centre * 2, x

    run = vn.export(model, (normal(2, 4),), dynamic_shapes=DIMS).to(name)
    for batch in 6, 6, 5:
        x = normal(batch, 4)
        for mine, theirs in zip(vn.to_numpy(run(x)), model(x), strict=True):
            np.testing.assert_allclose(mine, theirs, atol=1e-5)
    assert len(threads) == 4
    assert len(set(threads)) > 1


@pytest.fixture(scope="module", params=["bert", "resnet"])
def network(request):
    torch.manual_seed(0)
    if request.param == "bert":
        sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 8, "num_hidden_layers": 1}
        ids = torch.randint(0, 99, (4, 7))
        inputs = {
            "input_ids": ids,
            "attention_mask": (torch.arange(7) < torch.tensor([[7], [3], [5], [1]])).long(),
        }
    else:
        sizes = {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [2, 1]}
        inputs = {"pixel_values": torch.randn(4, 3, 32, 32)}
    model = transformers.AutoModel.from_config(
        transformers.AutoConfig.for_model(request.param, **sizes)
    ).eval()
    program = vn.export(model, kwargs=inputs, dynamic_shapes=dict.fromkeys(inputs, DIMS[0]))
    return program, vn.to_numpy(inputs), vn.to_numpy(dict(model(**inputs)))


@pytest.mark.parametrize("name", HALVING)
def test_networks_agree_in_halves(name, network, threads):
    program, inputs, wanted = network
    run = program.to(name)
    with torch.inference_mode():
        for _ in range(2):
            for key, found in vn.to_numpy(dict(run(**inputs))).items():
                np.testing.assert_allclose(found, wanted[key], atol=2e-5 * np.abs(wanted[key]).max())
    assert (len(set(threads)) > 1) == (name != "paddle" or "pixel_values" in inputs)


@pytest.mark.parametrize("name", HALVING)
def test_gradients_and_unoptimised_programs_take_the_whole_batch(name, threads):
    x = normal(4, 4)
    program = vn.export(layers, (x,), dynamic_shapes=DIMS)
    program.to(name, optimize=False)(x)
    run = program.to(name)
    (found,) = get_backend(name).gradients(lambda x: vn.sum(run(x)), [vn.to_backend(x, name)])
    wanted = (SECOND.sum(0) / np.cosh(x @ FIRST.T) ** 2) @ FIRST
    np.testing.assert_allclose(vn.to_numpy(found), wanted, atol=1e-5)
    assert not threads


def test_both_halves_follow_a_64_bit_switch_of_the_callers_thread(threads):
    import jax

    x = normal(4, 4).astype("float64")
    with jax.enable_x64(True):
        run = vn.export(layers, (x,), dynamic_shapes=DIMS).to("jax")
        for _ in range(2):
            np.testing.assert_allclose(run(x), layers(x), atol=1e-12)
    assert len(set(threads)) > 1


def test_a_jax_trace_of_constant_inputs_stays_in_its_thread(threads):
    import jax

    x = jax.numpy.asarray(normal(4, 4))
    run = vn.export(layers, (np.asarray(x),), dynamic_shapes=DIMS).to("jax")
    wanted = run(x)
    np.testing.assert_allclose(jax.jit(lambda: run(x))(), wanted, atol=1e-6)
    assert set(threads) == {threading.current_thread()}


def test_a_small_batch_is_not_worth_a_thread(monkeypatch):
    monkeypatch.setattr(halves.Halves, "run", None)
    x = normal(4, 4)
    run = vn.export(layers, (x,), dynamic_shapes=DIMS).to("jax")
    np.testing.assert_allclose(run(x), layers(x), atol=1e-5)


def test_paddles_threads_are_limited_for_one_thread_and_for_a_while():
    from vinea._backends.paddle.threads import limited_threads, thread_count

    before = thread_count()
    # Other builds have no such control, and say so with a count of 0.
    with limited_threads(1) if before else contextlib.nullcontext(), ThreadPoolExecutor(1) as pool:
        assert (thread_count(), pool.submit(thread_count).result()) == (min(before, 1), before)
    assert thread_count() == before
