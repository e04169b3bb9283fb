"""SavedModels and TensorFlow Lite models, against NumPy and PyTorch at sizes that they were not written at."""

import os

import numpy as np
import pytest

import vinea as vn
from tests.writing.tensorflow_loaders import FORMATS, load, run_with_tensorflow_alone

N, M = vn.Dim("n", max=40), vn.Dim("m", min=0)


def floats(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(np.float32)


def assert_agrees(found, wanted):
    assert found.keys() == wanted.keys()
    for name, array in wanted.items():
        array = np.asarray(array)
        assert (found[name].shape, found[name].dtype) == (array.shape, array.dtype), name
        np.testing.assert_allclose(found[name], array, 0, 5e-5 * np.abs(array).max(initial=0), err_msg=name)


@pytest.fixture(params=FORMATS)
def path(request, tmp_path):
    return tmp_path / f"model.{request.param}"


def written(path, function, example, dims=None):
    """Return the loaded artefact, and the report."""
    report = vn.export(function, example, dynamic_shapes=dims).write(path, path.suffix[1:])
    return load(path), report


def assert_refuses(run, path, inputs, message):
    """TensorFlow Lite has no messages: its checks are a read out of range."""
    with pytest.raises(Exception, match=message if path.suffix == ".saved_model" else "(?i)gather"):
        run(inputs)


def test_a_network_runs_without_vinea_or_pytorch(tmp_path):
    import torch

    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            layers = torch.nn.Conv2d(3, 16, 3, 2, 1), torch.nn.BatchNorm2d(16), torch.nn.ReLU()
            self.stem = torch.nn.Sequential(*layers, torch.nn.MaxPool2d(3, 2, 1))
            self.words = torch.nn.Embedding(50, 16)

        def forward(self, image, ids):
            functional = torch.nn.functional
            patches = self.stem(image).flatten(2).transpose(1, 2)[:, None]
            words = functional.layer_norm(self.words(ids), (16,))[:, None]
            seen = functional.scaled_dot_product_attention(words, patches, patches)
            return {"tokens": functional.gelu(seen[:, 0]), "pooled": patches.mean((1, 2))}

    def inputs(batch, height, width, length):
        ids = np.arange(batch * length).reshape(batch, length) % 50
        return {"image": floats(batch, 3, height, width), "ids": ids}

    torch.manual_seed(0)
    model = Network().eval()
    dims = {"image": {0: N, 2: vn.Dim("h", min=8), 3: vn.Dim("w", min=8)}, "ids": {0: N, 1: vn.Dim("length")}}
    program = vn.export(model, kwargs=inputs(2, 16, 12, 5), dynamic_shapes=dims)
    reports = [program.write(tmp_path / f"model.{name}", name) for name in FORMATS]
    assert [report.unchecked for report in reports] == [(), ("axis 1 of image has size 3",)]
    cases = [inputs(1, 9, 31, 1), inputs(4, 22, 8, 17)]
    for results in run_with_tensorflow_alone([(report.path, cases) for report in reports]):
        for case, found in zip(cases, results, strict=True):
            assert_agrees(found, vn.to_numpy(model(**vn.to_backend(case, "torch"))))


def test_derived_dims_and_their_checks(path):
    def model(odd, square, Rest):
        n, m = odd.shape[0] // 2, Rest.shape[0] - odd.shape[0] // 2
        return odd[1::2] / n**0.5, vn.arange(m) * n % 7, Rest[n:], square[0] + 1, n * 2**32 + m

    def inputs(odd, square, rest):
        return {"odd": floats(odd), "square": floats(square), "Rest": floats(rest)}

    side = vn.Dim("side")
    dims = ({0: 2 * N + 1}, {0: side * side}, {0: N + M})
    run, _ = written(path, model, tuple(inputs(7, 9, 5).values()), dims)
    for n, side, m in [(1, 1, 0), (40, 100, 13)]:
        case = inputs(2 * n + 1, side**2, n + m)
        odd, square, rest = case.values()
        wanted = odd[1::2] / n**0.5, np.arange(m) * n % 7, rest[n:], square[0] + 1, n * 2**32 + m
        assert_agrees(run(case), {f"output_{place}": x for place, x in enumerate(wanted)})
    assert_refuses(run, path, inputs(83, 9, 50), "n is at most 40.*41")
    assert_refuses(run, path, inputs(8, 9, 5), "axis 0 of odd must have size 2.*8")
    assert_refuses(run, path, inputs(7, 10, 5), "axis 0 of square must have size")
    assert_refuses(run, path, inputs(7, 9, 2), "m is at least 0")


def test_control_flow_and_sizes_from_data(path):
    def model(x, picks):
        total, running = vn.scan(lambda total, row: (total + row, total * row), vn.zeros(x.shape[1:]), x)
        doubled = vn.while_loop(lambda y: vn.sum(y) < 100, lambda y: 2 * y, vn.abs(total) + 1)
        picked = vn.cond(picks[0] > 0, lambda: vn.take(total, picks), lambda: vn.zeros(picks.shape))
        return {"running": running, "doubled": doubled, "picked": picked, "kept": x[x > 0.5]}

    run, report = written(path, model, (floats(3, 4), np.array([1, 0])), ({0: M, 1: N}, {0: vn.Dim("k")}))
    assert report.unchecked == ()
    for x, picks in [(floats(6, 7), np.array([2, -1, 0])), (floats(0, 2), np.array([0, 99]))]:
        doubled = np.abs(x.sum(0)) + 1
        while doubled.sum() < 100:
            doubled *= 2
        picked = x.sum(0)[picks] if picks[0] else np.zeros(2, np.float32)
        wanted = {"running": (x.cumsum(0) - x) * x, "doubled": doubled, "picked": picked, "kept": x[x > 0.5]}
        assert_agrees(run({"x": x, "picks": picks}), wanted)
    assert_refuses(run, path, {"x": floats(2, 3), "picks": np.array([1, 7])}, "index.*7.*out of range.*3")


def test_a_condition_on_a_size_from_data_is_checked(path):
    run, _ = written(path, lambda x: vn.reshape(x[x > 0], (-1, 2)), (np.ones(4, np.float32),), ({0: N},))
    assert_agrees(run({"x": np.float32([1, -1, 2])}), {"output": np.float32([[1, 2]])})
    with pytest.raises(Exception, match=r"(?i)needs|reshape|gather"):
        run({"x": np.float32([1, 2, 3])})


def test_a_saved_model_has_names_and_checks_fixed_sizes_in_its_graph(tmp_path):
    import tensorflow as tf

    path = tmp_path / "model.saved_model"
    example = ({"a b": floats(2, 3), "a_b": floats(1)},)
    written(path, lambda x: {"sum": {"all": x["a b"] + x["a_b"]}}, example, ({"a b": {0: N}, "a_b": None},))
    model = tf.saved_model.load(str(path))
    signature = model.signatures["serving_default"]
    specs = signature.structured_input_signature[1]
    assert {name: x.shape.as_list() for name, x in specs.items()} == {"x_a_b": [None, 3], "x_a_b_": [1]}
    assert_agrees(vn.to_numpy(model(floats(5, 3), floats(1))), {"sum.all": floats(5, 3) + floats(1)})
    # As a server would, this goes past Python's own look at the shapes.
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"axis 0 of x.a_b must have size 1.*3"):
        signature._call_flat([tf.ones((2, 3)), tf.ones(3)], signature.captured_inputs)


def test_lite_computes_functions_that_it_has_no_operator_for(tmp_path):
    import scipy.special

    names = ["expm1", "log1p", "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh"]
    references = {name: getattr(np, name.replace("a", "arc", name[0] == "a")) for name in names}
    references |= {"erf": scipy.special.erf, "erfc": scipy.special.erfc}
    path = tmp_path / "model.tflite"
    run, _ = written(
        path, lambda x: {name: getattr(vn, name)(x) for name in references}, (floats(3),), ({0: M},)
    )
    sizes = np.float32([0, *np.geomspace(1e-20, 1e20, 41), *np.linspace(0.01, 5, 200)])
    x = np.concatenate([sizes, -sizes])
    for name, found in run({"x": x}).items():
        with np.errstate(all="ignore"):
            wanted = references[name](x.astype(np.float64)).astype(np.float32)
        # Near their other zeros, the interpreter's sine and cosine have only an absolute accuracy.
        finite = np.isfinite(wanted) & (np.abs(x) < (1.4 if name == "tan" else np.inf))
        np.testing.assert_allclose(found[finite], wanted[finite], 4e-6, 1e-37, err_msg=name)


def test_attention_gives_zeros_for_a_row_that_sees_nothing(path):
    import torch

    x, mask = floats(1, 2, 3, 4), np.float32([[0, -np.inf, 1], [-np.inf] * 3, [-3e38] * 3])
    run, _ = written(
        path, lambda x, mask: vn.nn.scaled_dot_product_attention(x, x, x, mask), (x, floats(3, 3))
    )
    wanted = torch.nn.functional.scaled_dot_product_attention(*map(torch.tensor, (x, x, x, mask)))
    assert_agrees(run({"x": x, "mask": mask}), {"output": wanted.numpy()})


def test_dividing_by_a_constant_is_exact(path):
    x = np.float32([41, 82, 3e38])
    run, _ = written(path, lambda x: (x / 41, x / 3e38), (np.full(3, 1e30, np.float32),))
    found = run({"x": x})
    assert (found["output_0"][:2].tolist(), found["output_1"][2]) == ([1, 2], 1)


def test_lite_fails_on_an_integer_too_large_for_its_division(tmp_path):
    path = tmp_path / "model.tflite"
    run, _ = written(path, lambda x, y: (x // y, x % y), (np.arange(4), np.arange(4)))
    x, y = np.array([7, -7, 7, 5]), np.array([2, 2, -1, 0])
    assert_agrees(run({"x": x, "y": y}), {"output_0": [3, -4, -7, 0], "output_1": [1, 1, 0, 0]})
    assert_refuses(run, path, {"x": x * 2**32, "y": y}, "")


@pytest.mark.parametrize(
    ("function", "dtype", "message"),
    [
        (
            lambda x: vn.linalg.svdvals(x + 1),
            "float32",
            r"singular_factors, which svdvals needs \(at test_.*Svd",
        ),
        (vn.fft.rfft, "float32", "real_transform, which rfft needs.*not right at every length"),
        (vn.exp, "float64", "cannot compute exp.*has no float64"),
        (lambda x: None, "float32", "needs an array or a size among the results"),
    ],
)
def test_lite_refuses_by_name(tmp_path, function, dtype, message):
    with pytest.raises(vn.UnsupportedError, match=message):
        vn.export(function, (np.ones((2, 2), dtype),)).write(tmp_path / "model", "tflite")
    assert not os.listdir(tmp_path)


@pytest.fixture
def spoil(monkeypatch):
    """Gives an op another kernel in a SavedModel."""
    from vinea._backends.tensorflow.artefacts.saved_model import SavedModel
    from vinea._core.kernel import KernelTable

    table, usual = KernelTable("1"), SavedModel.kernels
    monkeypatch.setattr(SavedModel, "kernels", lambda self: [table, *usual(self)])
    return lambda function, kernel: table.register(function)(kernel)


def test_a_kernel_that_needs_fixed_sizes_gives_way_to_the_body_or_is_named(tmp_path, spoil):
    path, x = tmp_path / "model.saved_model", floats(7)
    spoil(vn.nn.silu, lambda x: x * float(x.shape[0]))
    run, _ = written(path, vn.nn.silu, (floats(3),), ({0: N},))
    assert_agrees(run({"input": x}), {"output": x / (1 + np.exp(-x))})
    spoil(vn.exp, lambda x: x * float(x.shape[0]))
    with pytest.raises(vn.UnsupportedError, match=r"cannot compute exp.*needs fixed sizes"):
        written(path, vn.exp, (floats(3),), ({0: N},))


def test_an_artefact_that_is_right_only_at_the_example_is_not_kept(tmp_path, spoil):
    import tensorflow as tf

    spoil(vn.exp, lambda x: tf.exp(x) * tf.cast(tf.size(x), x.dtype) / 3)
    with pytest.raises(vn.VerificationError, match=r"output is off by .* at n = 1"):
        written(tmp_path / "model.saved_model", vn.exp, (floats(3),), ({0: N},))
    assert not os.listdir(tmp_path)
