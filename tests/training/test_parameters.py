"""A converted model trains as its source does, with each framework's optimisers and checkpoints."""

import copy

import numpy as np
import pytest
import torch

import vinea as vn
from tests.training.frameworks import as_numpy, gradients, on_each, parameters, train, worst_error
from tests.training.tagger import IDS, loss_on, tagger
from vinea._core.registry import get_backend


def outputs(model):
    return np.array(vn.to_numpy(model(torch.tensor(IDS) if isinstance(model, torch.nn.Module) else IDS)))


def assert_close(found, wanted):
    np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-5)


@on_each
def test_it_trains_as_its_source_and_goes_back_into_a_program(program, framework, tmp_path):
    source, run = tagger(), program.to(framework, trainable=True)
    before, held = outputs(source), parameters(source, "torch")
    found = as_numpy(gradients(run, framework, loss_on(framework))[1], held)
    assert worst_error(found, as_numpy(gradients(source, "torch", loss_on("torch"))[1], held)) < 1e-5
    assert not found["padded.weight"][0].any() and found["padded.weight"][1].all()

    wanted = train(source, "torch", loss_on("torch"), 3, rate=0.05)
    assert_close(train(run, framework, loss_on(framework), 3, rate=0.05), wanted)
    assert_close(outputs(run), outputs(source))

    trained = program.with_weights(run)
    train(run, framework, loss_on(framework), 1, rate=1.0)
    trained.save(tmp_path / "trained.vinea")
    loaded = vn.load(tmp_path / "trained.vinea")
    assert_close(outputs(loaded.to("numpy")), outputs(source))
    again = loaded.to("torch", trainable=True)
    torch.testing.assert_close(again.state_dict(), source.state_dict(), rtol=1e-5, atol=1e-5)
    assert again.head.weight is again.embed.weight and parameters(again, "torch").keys() == held.keys()
    assert_close(outputs(program.to("numpy")), before)


@on_each
def test_the_gradient_of_an_input_alone(framework):
    model, x = torch.nn.LayerNorm(3), torch.tensor([[0.5, -1.0, 2.0]], requires_grad=True)
    model.weight.data = torch.tensor([2.0, -1.0, 0.5])
    run = vn.export(model, (x,)).to(framework, trainable=True)
    given = vn.to_backend(x.detach(), framework)
    (found,) = get_backend(framework).gradients(lambda x: vn.sum(run(x)), [given])
    assert_close(vn.to_numpy(found), torch.autograd.grad(model(x).sum(), x)[0])


def test_writing_to_numpy_parameters_leaves_the_program_alone(program):
    run = program.to("numpy", trainable=True)
    before = outputs(run)
    run.params["heat"] += 1
    assert_close(outputs(run), before * np.e)
    assert_close(outputs(program.with_weights(run).to("numpy")), before * np.e)
    assert_close(outputs(program.to("numpy")), before)


def test_apply_takes_a_container_of_vineas_arrays(program):
    run = program.to("numpy", trainable=True)
    params = vn.Container(run.params).map(vn.asarray)
    params.heat += 1
    assert_close(vn.to_numpy(run.apply(params, IDS)), outputs(run) * np.e)


def test_a_frozen_parameter_can_be_thawed(program):
    source, run = tagger().requires_grad_(), program.to("torch", trainable=True).requires_grad_()
    wanted, found = [gradients(model, "torch", loss_on("torch"))[1] for model in (source, run)]
    assert_close(found["conv.bias"], wanted["conv.bias"])


def test_a_model_that_is_all_frozen_has_nothing_to_train():
    model = torch.nn.BatchNorm1d(2).eval().requires_grad_(False)
    assert vn.export(model, (torch.ones(3, 2),)).to("numpy", trainable=True).params == {}


def test_a_tensorflow_checkpoint_has_parameters_and_buffers(program, tmp_path):
    import tensorflow as tf

    changed = program.with_weights({name: item + 1 for name, item in tagger().state_dict().items()})
    path = tf.train.Checkpoint(model=changed.to("tensorflow", trainable=True)).save(tmp_path / "model")
    run = program.to("tensorflow", trainable=True)
    tf.train.Checkpoint(model=run).restore(path).assert_consumed()
    assert_close(outputs(run), outputs(changed.to("numpy")))
    assert {*run.params, *run.buffers} == set(tagger().state_dict())


def test_a_paddle_checkpoint(program, tmp_path):
    import paddle

    changed = program.with_weights({name: item + 1 for name, item in tagger().state_dict().items()})
    paddle.save(changed.to("paddle", trainable=True).state_dict(), str(tmp_path / "model.pdparams"))
    run = program.to("paddle", trainable=True)
    assert run.set_state_dict(paddle.load(str(tmp_path / "model.pdparams"))) == ([], [])
    assert_close(outputs(run), outputs(changed.to("numpy")))


@pytest.mark.parametrize("framework", ["torch", "tensorflow", "paddle"])
def test_a_deep_copy_has_weights_of_its_own(program, framework):
    run = program.to(framework, trainable=True)
    twin, before = copy.deepcopy(run), outputs(run)
    heat = parameters(twin, framework)["heat"]
    if framework == "torch":
        heat.data.fill_(1.1)
    else:
        (heat.assign if framework == "tensorflow" else heat.set_value)(np.array(1.1, "f"))
    assert_close(outputs(twin), before * np.e)
    assert_close(outputs(run), before)


@pytest.mark.parametrize("framework", ["torch", "tensorflow", "paddle"])
def test_replacing_one_name_of_a_tied_weight_is_refused(program, framework):
    run, other = [program.to(framework, trainable=True) for _ in range(2)]
    if framework == "tensorflow":
        run.params["head.weight"] = other.params["head.weight"]
    else:
        run.head.weight = other.head.weight
    with pytest.raises(vn.InputError, match=r"'head\.weight' and 'embed\.weight' are one tied weight"):
        run(IDS)


def test_pytorch_swaps_weights_in(program):
    source, run = tagger(), program.to("torch", trainable=True)
    state = {name: item.detach() + 1 for name, item in source.named_parameters()}
    found, wanted = [torch.func.functional_call(model, state, torch.tensor(IDS)) for model in (run, source)]
    assert_close(found, wanted)
    run.load_state_dict(source.state_dict(), assign=True)
    assert_close(outputs(run), outputs(source))


def test_a_replaced_variable_is_used_and_checked(program):
    import tensorflow as tf

    run = program.to("tensorflow", trainable=True)
    before = outputs(run)
    run.params["heat"] = tf.Variable(1.1)
    assert_close(outputs(run), before * np.e)
    run.params["heat"] = tf.Variable([1.1])
    with pytest.raises(vn.InputError, match=r"'heat' must be float32\[\], but is float32\[1\]"):
        run(IDS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda params: list(params.values()), "must be a mapping"),
        (lambda params: params | {"conv.bias": np.ones(3, "f")}, r"unknown: \['conv.bias'\]"),
        (lambda params: params | {"heat": 0.5}, r"must be float32\[\], but is a float"),
        (lambda params: params | {"heat": np.array(0.5)}, r"but is float64\[\]"),
    ],
)
def test_apply_checks_its_parameters(program, change, message):
    run = program.to("numpy", trainable=True)
    with pytest.raises(vn.InputError, match=message):
        run.apply(change(run.params), IDS)
