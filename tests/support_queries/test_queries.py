"""The queries on Vinea's own functions, on users' functions, and on programs."""

import copy
import doctest
import functools
import gc
import weakref
from pathlib import Path

import numpy as np
import pytest

import vinea as vn
from tests.support.backends import activated
from tests.support_queries.helpers import ALL, COMPLEX, INTEGERS, REAL_FLOATS, dtypes_that_run, without
from vinea._program.support import subjects, watching

supported, unsupported = vn.function_supported_dtypes, vn.function_unsupported_dtypes


def through_uint64(x):
    return vn.astype(x, "uint64")


def through_float64(x):
    return vn.astype(vn.astype(x, "float64"), x.dtype)


@pytest.mark.parametrize("function", [vn.exp, vn.sum, vn.negative, through_uint64, through_float64])
@pytest.mark.parametrize("setting", ["numpy", "torch", "paddle", "x32"])
def test_the_answer_is_what_running_gives(function, setting):
    with activated(setting) as backend:
        answer = supported(function, backend=backend)
        assert answer == dtypes_that_run(function, backend)
        assert unsupported(function, backend=backend) == without(answer)


def test_lifted_and_unstorable_dtypes():
    assert supported(vn.exp) == ALL
    assert unsupported(vn.exp, backend="paddle") == ("uint16", "uint32", "uint64")
    # The sum of uint8 is uint64.
    assert "uint8" in unsupported(vn.sum, backend="paddle")


def test_jax_answers_follow_its_switch():
    for setting, missing in [("jax", ()), ("x32", ("int64", "uint64", "float64", "complex128"))] * 2:
        with activated(setting):
            assert unsupported(vn.add, backend="jax") == missing


def test_the_default_backend_is_the_examples_or_the_ambient_one():
    assert "uint16" in supported(vn.exp)
    assert "uint16" not in supported(
        vn.exp, example=vn.ones(2) + vn.to_backend(np.ones(2, "float32"), "paddle")
    )
    with vn.use_backend("paddle"):
        assert "uint16" not in supported(vn.exp)
    assert "uint16" not in vn.namespace("paddle").function_supported_dtypes(vn.exp)


def test_devices():
    assert vn.function_supported_devices(vn.sort, backend="torch") == ("cpu", "gpu")
    assert vn.function_unsupported_devices(vn.sort, backend="torch") == ()
    assert vn.function_supported_devices_and_dtypes(vn.sort) == {"cpu": without(COMPLEX)}
    assert vn.function_unsupported_devices_and_dtypes(vn.sort) == {"cpu": COMPLEX, "gpu": ALL}


def test_an_answer_takes_dtypes_and_numbered_devices():
    assert vn.float32 in supported(vn.sort) and np.float32 in supported(vn.sort)
    assert vn.complex64 not in supported(vn.sort) and None not in supported(vn.sort)
    assert "gpu:1" in vn.function_supported_devices(vn.sort, backend="torch")
    assert vn.function_supported_devices_and_dtypes(vn.sort, backend="torch")["gpu:0"] == without(COMPLEX)


def test_answers_say_what_was_never_measured():
    measured = {"backend": "torch", "version": "2.13.0+cu130"}
    assert supported(vn.exp, **measured).unmeasured == ()
    assert "2.4.1 was never measured" in supported(vn.exp, backend="torch", version="2.4.1").unmeasured[0]
    by_device = vn.function_supported_devices_and_dtypes(vn.exp, **measured)
    assert by_device.unmeasured == by_device["gpu"].unmeasured == ("torch on a GPU was never measured",)
    assert by_device["cpu"].unmeasured == ()


@pytest.mark.parametrize(
    ("function", "backend", "kind"),
    [
        (vn.exp, "torch", "primary"),
        (vn.reshape, "numpy", "primary"),
        (vn.nn.max_unpool1d, "numpy", "compositional"),
        (vn.nn.grid_sample, "torch", "mixed"),
        (vn.nn.max_unpool1d, "torch", "partial mixed"),
        (vn.nn.linear, "torch", "partial mixed"),
        (vn.nn.layer_norm, "paddle", "partial mixed"),
        (vn.nn.interpolate, "torch", "partial mixed"),
        (vn.nn.lstm, "torch", "partial mixed"),
        (through_uint64, "torch", "compositional"),
    ],
)
def test_function_types(function, backend, kind):
    assert vn.function_type(function, backend=backend) == kind
    assert isinstance(supported(function, backend=backend), dict) == (kind == "partial mixed")


@pytest.mark.parametrize("recurse", [True, False])
def test_a_partial_mixed_op_answers_for_each_route(recurse):
    ask = functools.partial(supported, vn.nn.max_unpool1d, backend="torch", recurse=recurse)
    body = without("bool", COMPLEX)
    assert ask() == {"primary": REAL_FLOATS, "compositional": body}
    assert [ask(route=route) for route in ("any", "primary", "compositional")] == [body, REAL_FLOATS, body]


@pytest.mark.parametrize(
    "name", [name for name in vn.__all__ if name.startswith("function_") and name != "function_type"]
)
def test_the_answer_by_route_is_never_taken_for_a_plain_one(name):
    answer = getattr(vn, name)(vn.nn.max_unpool1d, backend="torch")
    assert list(answer) == ["primary", "compositional"] and "primary" in answer
    assert answer["primary"] == getattr(vn, name)(vn.nn.max_unpool1d, backend="torch", route="primary")
    for ask in (lambda: "float32" in answer, lambda: vn.float32 not in answer, lambda: answer.get("cpu")):
        with pytest.raises(vn.VineaError, match="route='any'"):
            ask()


def test_a_route_that_an_op_lacks_takes_nothing():
    assert supported(vn.exp, route="compositional") == supported(vn.nn.max_unpool1d, route="primary") == ()
    assert supported(vn.exp, route="primary") == ALL


def test_an_example_decides_a_predicate():
    ask = functools.partial(supported, vn.nn.interpolate, backend="torch", route="primary")
    image = np.ones((1, 1, 2, 2), "float32")
    assert ask(example=(image, 4, None, "bilinear")) == REAL_FLOATS
    # PyTorch's choice of the nearest pixel differs in float64, and the predicate knows.
    assert ask(example=(image, 4)) == ("float16", "bfloat16", "float32")
    assert ask(example=(image, None, 2.0)) == ()


def test_another_version_has_other_kernels():
    attention = vn.nn.scaled_dot_product_attention
    assert vn.function_type(attention, backend="torch") == "partial mixed"
    assert vn.function_type(attention, backend="torch", version="2.4.1+cpu") == "compositional"
    assert supported(attention, backend="torch", version="2.4", route="primary") == ()
    assert "float32" in supported(attention, backend="torch", version="2.6.0rc1", route="primary")


ALIAS = vn.bitwise_invert


def countdown(x, n=3):
    return vn.sort(x) if n == 0 else ping(x, n - 1)


def ping(x, n):
    return countdown(x, n)


def halve(x):
    return x if vn.max(vn.abs(x)) < 1 else halve(vn.floor(x / 4))


def refuses_integers(x):
    if vn.isdtype(x.dtype, "integral"):
        raise ValueError("no integers")
    return x


class Dense:
    def __init__(self):
        self.weight = vn.ones((5, 3))

    def __call__(self, x):
        return vn.sort(vn.nn.linear(x, self.weight))


@pytest.mark.parametrize(
    ("function", "missing"),
    [
        (lambda x: ALIAS(x), REAL_FLOATS + COMPLEX),
        (lambda x: vn.sort(vn.abs(x)), ("bool",)),
        (lambda x: ALIAS(vn.astype(x, "bool")), ()),
        (lambda x, at: vn.sort(vn.take(x, at[0], axis=0)), COMPLEX),
        (lambda mask, x: vn.where(mask, -x, x), ("bool",)),
        (lambda arrays: vn.sort(vn.concat(arrays)), COMPLEX),
        (lambda x, *, axis: vn.max(x, axis=axis), COMPLEX),
        (lambda x: vn.sort(x[x != 0]), COMPLEX),
        (lambda x: vn.cond(x[0, 0] == 0, lambda: x, lambda: -x), ("bool",)),
        (functools.partial(vn.max, axis=0), COMPLEX),
        (vn.portable(lambda x: x - x), ("bool",)),
        (functools.wraps(vn.exp)(lambda x: vn.exp(vn.sort(x))), COMPLEX),
        (countdown, COMPLEX),
        (halve, ("bool", *COMPLEX)),
        (refuses_integers, INTEGERS),
        (Dense(), COMPLEX),
        (Dense().__call__, COMPLEX),
        (vn.Array.__and__, REAL_FLOATS + COMPLEX),
        (vn.Array.__float__, COMPLEX),
        (vn.Array.T, ()),
        (vn.ones(3).__lt__, COMPLEX),
        (vn.view_as_real, without(COMPLEX)),
        (vn.zeros, ()),
        (vn.scan, ()),
        (vn.meshgrid, ()),
    ],
)
def test_the_answer_follows_the_ops_that_are_really_called(function, missing):
    assert unsupported(function) == missing


def test_without_recursion_only_declarations_count():
    assert supported(countdown, recurse=False) == ALL
    assert supported(through_uint64, backend="paddle") == ()
    assert unsupported(through_uint64, backend="paddle", recurse=False) == ("uint16", "uint32", "uint64")


def test_an_example_is_asked_for_and_used():
    def project(x, at, scale=None):
        return vn.sort(vn.take(vn.reshape(x, (7,)), at))

    with pytest.raises(vn.ArgumentError, match=r"project does not run on simple arguments.*example="):
        supported(project)
    x, at = np.ones(7, "float32"), np.array([0, 6])
    for example in [
        (x, at),
        [x, at, 2],
        {"x": x, "at": at},
        (vn.Spec((7,), "float64"), vn.Spec((2,), "int32")),
    ]:
        assert unsupported(project, example=example) == COMPLEX
    with pytest.raises(vn.ArgumentError, match=r"does not run on the example.*ShapeError"):
        supported(project, example=(x[:5], at))


def test_an_ops_example_varies_only_what_is_promoted():
    assert supported(vn.take, example=(np.arange(3), np.arange(3))) == ALL


def test_endless_functions_are_refused(monkeypatch):
    def recurses(x):
        return recurses(x)

    def loops(x):
        while True:
            x = x + x

    def loops_on_values(x):
        while vn.all(x == x):
            x = x * 1

    monkeypatch.setattr(watching, "_MOST_CALLS", 200)
    with pytest.raises(vn.ArgumentError, match="calls itself without end"):
        supported(recurses)
    with pytest.raises(vn.ArgumentError, match="RecursionError"):
        supported(recurses, example=np.ones(2))
    for function in (loops, loops_on_values):
        with pytest.raises(vn.ArgumentError, match="had not finished"):
            supported(function)
    assert supported(recurses, recurse=False) == ALL
    assert vn.exp(np.zeros(1)).tolist() == [1]


def test_a_warm_query_on_an_op_traces_nothing(monkeypatch):
    first = vn.function_supported_devices_and_dtypes(vn.nn.linear, backend="torch")
    monkeypatch.setattr(subjects, "attempt", None)
    assert vn.function_supported_devices_and_dtypes(vn.nn.linear, backend="torch") == first


def test_gradients():
    ask = functools.partial(vn.function_unsupported_gradients, backend="torch")
    assert ask(vn.exp) == ask(lambda x: x * x) == ("bool", *INTEGERS)
    assert ask(vn.exp, backend="numpy") == ask(vn.argmax) == ALL
    stepped = lambda x: x + vn.nextafter(x, x)  # noqa: E731
    assert "float32" in ask(stepped, backend="paddle") and "float32" not in ask(stepped)
    # A kernel that autodiff does not pass is harmless where only a mask comes of it.
    assert "float32" not in ask(lambda x: vn.where(vn.nextafter(x, x) > 0, x, 0), backend="paddle")
    assert "float32" in ask(lambda x: vn.asarray(vn.to_numpy(x) * 2))


def test_a_program_takes_its_own_dtypes_where_it_can_be_lowered():
    program = vn.export(lambda x, at: through_uint64(x[at]), (np.ones(3, "float32"), np.arange(2)))
    assert supported(program) == supported(program, backend="torch") == ("float32",)
    assert (
        supported(program, backend="paddle") == vn.function_supported_devices(program, backend="paddle") == ()
    )
    assert supported(program, backend="paddle", recurse=False) == ("float32",)
    with pytest.raises(vn.DTypeError):
        program.to("paddle")
    assert vn.function_type(program) == "compositional"
    assert "float32" in vn.function_unsupported_gradients(program, backend="torch")
    assert "float64" not in vn.function_unsupported_gradients(vn.export(vn.exp, np.ones(2)), backend="torch")


def test_programs_on_jax_without_64_bits():
    with activated("x32"):
        assert supported(vn.export(vn.exp, np.ones(2)), backend="jax") == ()
        assert supported(vn.export(lambda x: x + 1, np.arange(2)), backend="jax") == ("int32", "int64")
        assert supported(vn.export(lambda x: x + 2**40, np.arange(2)), backend="jax") == ()


def test_a_lowered_program_answers_for_its_own_backend(backend):
    weight = np.ones((40, 40), "float32")
    run = vn.export(lambda x: vn.nn.linear(x, weight), weight).to(backend)
    assert supported(run) == ("float32",)
    assert supported(run, backend="torch" if backend == "numpy" else "numpy") == ()
    assert ("float32" in vn.function_unsupported_gradients(run)) == (backend == "numpy")
    assert vn.explain(run).backend == backend and vn.explain(run)[0].op == "linear"
    if backend in ("numpy", "torch"):
        assert supported(copy.deepcopy(run)) == ("float32",)


def test_a_lowered_program_keeps_no_unfolded_weights():
    program = vn.export(lambda x: x + vn.exp(vn.asarray(np.ones(1000))), np.ones(1000))
    (constant,) = program._contents.graph.constants()
    original, run = weakref.ref(constant.array), program.to("numpy")
    del program, constant
    gc.collect()
    assert original() is None and supported(run) == ("float64",)


def test_a_torch_module_answers_as_its_program():
    import torch

    with pytest.raises(vn.ArgumentError, match="example="):
        supported(torch.nn.ReLU())
    assert supported(torch.nn.ReLU(), example=torch.ones(2), backend="numpy") == ("float32",)


@pytest.mark.parametrize(
    ("function", "options", "error", "words"),
    [
        (3, {}, vn.ArgumentError, "expected a function"),
        (Dense, {}, vn.ArgumentError, "make an instance"),
        (vn.exp, {"backend": "keras"}, vn.BackendError, "no backend named"),
        (vn.exp, {"route": "kernel"}, vn.ArgumentError, "route must be"),
        (vn.exp, {"version": "<2.4"}, vn.ArgumentError, "one PEP 440 version"),
        (vn.exp, {"version": 2.10}, vn.ArgumentError, "in a string"),
        (vn.exp, {"example": 3}, vn.ArgumentError, "tuple of arguments"),
    ],
)
def test_bad_questions(function, options, error, words):
    with pytest.raises(error, match=words):
        supported(function, **options)


def test_the_page_on_support_is_true():
    page = Path(__file__).parents[2] / "docs" / "support.md"
    result = doctest.testfile(str(page), module_relative=False, globs={"vn": vn, "np": np})
    assert result.attempted > 5 and not result.failed


def test_asking_leaves_a_layer_as_it_was():
    class Counting:
        def __init__(self):
            self.total, self.cache, self.itself = vn.zeros(()), {}, self

        def __call__(self, x):
            self.total += vn.sum(vn.astype(x != 0, "float32"))
            return x + self.cache.setdefault("ones", vn.ones_like(x))

    class Model:
        def __init__(self):
            self.layers = [Counting()]

        def __call__(self, x):
            return self.layers[0](x)

    model = Model()
    assert supported(model) == supported(model.layers[0].__call__) == ALL
    assert model(vn.ones(2)).tolist() == [2, 2] and model.layers[0].total.item() == 2


def test_a_stand_in_that_was_stored_says_where_it_came_from():
    stored = []
    supported(lambda x: stored.append(x))
    with pytest.raises(vn.TracingError, match="support query"):
        stored[0] + 1
