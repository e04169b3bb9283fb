import math

import numpy as np
import pytest

import vinea as vn
from vinea import optim

STEPS = 4
LIKE_TORCH = [
    ("SGD", {"lr": 0.1}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "dampening": 0.3, "weight_decay": 0.1}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "nesterov": True}),
    ("Adam", {}),
    ("Adam", {"lr": 0.1, "betas": (0.0, 0.5), "eps": 0.1, "weight_decay": 0.1, "amsgrad": True}),
    ("AdamW", {"lr": 0.1}),
]


def draw(dtype="float64"):
    """Return the parameters, then the gradients of each step."""
    rng = np.random.default_rng(0)
    parts = [rng.normal(size=(STEPS + 1, 2, 3)) for _ in range(2)]
    values = (parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]).astype(dtype)
    return [{"w": item, "b": [item[::-1] * 3]} for item in values]


def train(optimizer, backend, dtype="float64", update=None):
    params, *grads = vn.to_backend(draw(dtype), backend)
    kind, state = type(params["w"]), optimizer.init(params)
    for step in grads:
        params, state = (update or optimizer.update)(params, step, state)
    assert type(params["w"]) is type(state.step) is kind and int(state.step) == STEPS
    return vn.to_numpy([params["w"], params["b"][0]])


def train_in_torch(name, options, dtype="float64"):
    import torch

    first, *grads = [[torch.tensor(item["w"]), torch.tensor(item["b"][0])] for item in draw(dtype)]
    optimizer = getattr(torch.optim, name)(first, **options)
    for step in grads:
        first[0].grad, first[1].grad = step
        optimizer.step()
    return [x.numpy() for x in first]


@pytest.mark.parametrize(("name", "options"), LIKE_TORCH)
def test_steps_are_those_of_pytorch(backend, name, options):
    found = train(getattr(optim, name)(**options), backend)
    np.testing.assert_allclose(found, train_in_torch(name, options), rtol=1e-12)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_other_dtypes_follow_pytorch(dtype):
    found = train(optim.AdamW(0.1), "numpy", dtype)
    np.testing.assert_allclose(found, train_in_torch("AdamW", {"lr": 0.1}, dtype), rtol=2e-6, strict=True)


def test_large_tensors_are_not_written_to_and_stay_differentiable():
    import torch

    start, grads = torch.linspace(-1, 1, 10_000), torch.linspace(3, -2, 10_000)
    theirs = torch.optim.Adam([wanted := start.clone()], 0.1)
    wanted.grad, optimizer = grads, optim.Adam(0.1)
    params, state = start, optimizer.init(start)
    for _ in range(2):
        theirs.step()
        given = [params, state.exp_avg, state.exp_avg_sq]
        before = [x.clone() for x in given]
        params, state = optimizer.update(params, grads, state)
        assert all(map(torch.equal, given, before))
    torch.testing.assert_close(params, wanted)
    optimizer.update(start.requires_grad_(), grads, state)[0].sum().backward()
    assert torch.equal(start.grad, torch.ones(10_000))


def lamb(w, grads):
    m = v = 0
    for t, g in enumerate(grads, 1):
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
        r = m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-6) + 0.1 * w
        w = w - 0.2 * np.linalg.norm(w) / np.linalg.norm(r) * r
    return w


def lars(w, grads):
    v = 0
    for g in grads:
        local = 0.001 * np.linalg.norm(w) / (np.linalg.norm(g) + 0.1 * np.linalg.norm(w))
        v = 0.9 * v + 0.2 * local * (g + 0.1 * w)
        w = w - v
    return w


@pytest.mark.parametrize(("kind", "formula"), [(optim.LAMB, lamb), (optim.LARS, lars)])
def test_layerwise_steps_are_those_of_the_papers(backend, kind, formula):
    first, *grads = [[item["w"], item["b"][0]] for item in draw()]
    wanted = [formula(first[at], [step[at] for step in grads]) for at in range(2)]
    np.testing.assert_allclose(train(kind(0.2, weight_decay=0.1), backend), wanted, rtol=1e-12)


@pytest.mark.parametrize("kind", [optim.LAMB, optim.LARS])
def test_layerwise_steps_move_zeros_and_survive_zero_gradients(kind):
    params, optimizer = [np.zeros(2), np.ones(2)], kind(0.5)
    found, _ = optimizer.update(params, params[::-1], optimizer.init(params))
    np.testing.assert_allclose(found, [[-0.5, -0.5], [1, 1]], rtol=1e-5)


def test_half_precision_keeps_its_dtype_and_its_small_gradients():
    params, optimizer = np.ones(2, "float16"), optim.Adam(0.25)
    found, state = optimizer.update(params, np.array([1e-4, 0], "float16"), optimizer.init(params))
    np.testing.assert_array_equal(found, np.array([0.75, 1], "float16"), strict=True)
    assert state.exp_avg_sq.dtype == np.float32


def test_none_freezes_and_decays_chooses_by_path():
    params = vn.Container(a={"weight": np.ones(1), "bias": np.ones(1)}, fixed=np.ones(1), count=np.arange(2))
    grads = {"count": None, "fixed": None, "a.bias": np.zeros(1), "a.weight": np.zeros(1)}
    optimizer = optim.AdamW(0.5, weight_decay=1.0, decays=lambda path: not path.endswith("bias"))
    found, _ = optimizer.update(params, grads, optimizer.init(params))
    assert [x.tolist() for x in found.flat().values()] == [[0.5], [1], [1], [0, 1]]


def test_an_exported_step_counts_on_and_a_saved_state_resumes(tmp_path):
    optimizer, (params, grads, *_) = optim.Adam(optim.cosine_decay(0.1, 3)), draw()
    vn.export(optimizer.update, (params, grads, optimizer.init(params))).save(tmp_path / "step.vinea")
    run = vn.load(tmp_path / "step.vinea").to("numpy")

    def resumed(params, grads, state):
        state.save(tmp_path / "state.safetensors")
        return run(params, grads, vn.Container.load(tmp_path / "state.safetensors"))

    np.testing.assert_allclose(train(optimizer, "numpy", update=resumed), train(optimizer, "numpy"), 1e-12)


@pytest.mark.parametrize(
    ("schedule", "name", "options"),
    [
        (optim.linear_decay(0.5, 5, 0.1), "LinearLR", (1.0, 0.2, 5)),
        (optim.cosine_decay(0.5, 7, 0.1), "CosineAnnealingLR", (7, 0.1)),
        (optim.exponential_decay(0.5, 0.9), "ExponentialLR", (0.9,)),
        (optim.exponential_decay(0.5, 0.9, every=3), "StepLR", (3, 0.9)),
        (optim.step_decay(0.5, [5, 2, 2]), "MultiStepLR", ([2, 2, 5],)),
        (optim.warmup(0.5, 4, start=0.1), "LinearLR", (0.2, 1.0, 4)),
    ],
)
def test_schedules_are_those_of_pytorch(schedule, name, options):
    import torch

    theirs = torch.optim.SGD([torch.zeros(1)], lr=0.5)
    scheduler = getattr(torch.optim.lr_scheduler, name)(theirs, *options)
    ours, weight = optim.SGD(schedule), np.zeros(())
    state = ours.init(weight)
    for step in range(8):
        moved, state = ours.update(weight, np.ones(()), state)
        assert [schedule(step), -moved] == pytest.approx(scheduler.get_last_lr() * 2, rel=1e-12)
        theirs.step()
        scheduler.step()


def test_schedules_take_each_backends_step(any_backend):
    schedule = optim.warmup(optim.cosine_decay(1.0, 4), 2)
    found = [float(schedule(vn.asarray(step, dtype="int32", backend=any_backend))) for step in (1, 4, 9)]
    assert found == pytest.approx([0.5, 0.5, 0.0])


def test_clipping_is_that_of_pytorch(backend):
    import torch

    grads = [draw()[1]["w"], draw()[2]["w"]]
    for name, *options in [("norm", 1.0), ("norm", 99.0), ("norm", 1.0, math.inf), ("value", 0.5)]:
        holders = [torch.zeros(2, 3, dtype=torch.float64) for _ in grads]
        holders[0].grad, holders[1].grad = map(torch.tensor, grads)
        getattr(torch.nn.utils, f"clip_grad_{name}_")(holders, *options)
        *found, last = getattr(optim, f"clip_grad_{name}")(vn.to_backend([*grads, None], backend), *options)
        np.testing.assert_allclose(vn.to_numpy(found), [x.grad.numpy() for x in holders], rtol=1e-12)
        assert last is None


def test_a_norm_of_half_precision_does_not_overflow():
    grads = [np.full(4, 60000, "float16"), np.zeros(0, "float16")]
    assert [optim.global_norm(grads), optim.global_norm(grads, math.inf)] == [120000, 60000]
    np.testing.assert_array_equal(optim.clip_grad_norm(grads, 2)[0], np.ones(4, "float16"), strict=True)


def update(grads, like=None, made_by=optim.Adam):
    params = {"w": np.ones(2)}
    return optim.Adam().update(params, grads, made_by().init(like or params))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: optim.SGD(-1), vn.ArgumentError, "lr must be"),
        (lambda: optim.SGD(np.float32(-1)), vn.ArgumentError, "lr must be"),
        (lambda: optim.Adam(vn.nn.Identity()), vn.ArgumentError, "holds no parameters"),
        (lambda: optim.Adam({"w": np.ones(2)}), vn.ArgumentError, "holds no parameters"),
        (lambda: optim.LARS(decays=["w"]), vn.ArgumentError, "decays must be a function"),
        (lambda: optim.SGD(np.ones(2)), vn.ShapeError, "one number"),
        (lambda: optim.SGD(nesterov=True), vn.ArgumentError, "needs a momentum"),
        (lambda: optim.Adam(betas=(0.9, 1)), vn.ArgumentError, "below 1"),
        (lambda: optim.LAMB(eps=math.nan), vn.ArgumentError, "eps must be"),
        (lambda: optim.cosine_decay(0.1, 0), vn.ArgumentError, "steps must be"),
        (lambda: optim.Adam().init({"n": np.arange(2)}), vn.ArgumentError, "floating"),
        (lambda: optim.clip_grad_norm([np.ones(2)], -1), vn.ArgumentError, "max_norm"),
        (lambda: update({"v": np.ones(2)}), vn.ShapeError, "params and grads .* 'w'.* 'v'"),
        (lambda: update({"w": np.ones(1)}), vn.ShapeError, r"gradient is float64\[1\]"),
        (lambda: update({"w": np.arange(2)}), vn.DTypeError, "'w'"),
        (lambda: update({"w": np.ones(2)}, like={"w": np.ones(1)}), vn.ShapeError, "init again"),
        (lambda: update({"w": np.ones(2)}, made_by=optim.SGD), vn.ArgumentError, "exp_avg"),
    ],
)
def test_bad_input_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()
