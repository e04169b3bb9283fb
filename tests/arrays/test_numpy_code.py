"""Ordinary NumPy code, given a `vn.Array`, against the same code given NumPy's arrays."""

import inspect
import warnings

import numpy as np
import pytest
from scipy import special

import vinea as vn
from tests.arrays.numpy_calls import ARRAYS, CALLS
from tests.support.backends import activated
from vinea._core.nest import leaves


def evaluate(call, arrays):
    with warnings.catch_warnings(action="ignore"):
        return eval(call, {"np": np, "special": special, **arrays})


def used_by(call):
    names = compile(call, "<call>", "eval").co_names
    return {name: array.copy() for name, array in ARRAYS.items() if name in names}


def compare(found, wanted):
    assert len(leaves(found)) == len(leaves(wanted))
    for got, want in zip(leaves(found), leaves(wanted), strict=True):
        if want is None:
            assert got is None
            continue
        tolerance = 1e-6 if np.asarray(want).dtype == np.float32 else 1e-11
        np.testing.assert_allclose(vn.to_numpy(got), want, rtol=tolerance, atol=tolerance / 10, strict=True)


def check_each(calls, check):
    failures = []
    for call in calls:
        try:
            check(call)
        except Exception as error:
            failures.append(f"{call}: {type(error).__name__}: {error}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("family", CALLS)
@pytest.mark.parametrize(
    "name", ["numpy", "torch", "tensorflow", "paddle", pytest.param("jax", marks=pytest.mark.sweep)]
)
def test_a_call_agrees_with_numpy_and_stays_on_its_backend(name, family):
    def check(call):
        found = evaluate(call, {key: vn.asarray(x, backend=name) for key, x in used_by(call).items()})
        for leaf in leaves(found):
            assert leaf.backend == name if isinstance(leaf, vn.Array) else np.ndim(leaf) == 0
        compare(found, evaluate(call, used_by(call)))

    with activated(name):
        check_each(CALLS[family], check)


@pytest.mark.parametrize("family", CALLS)
def test_a_call_is_exported(family):
    def check(call):
        # A program may not write to its arguments.
        program = vn.export(
            lambda arrays: evaluate(call, {key: x.copy() for key, x in arrays.items()}), (used_by(call),)
        )
        compare(program.to("numpy")(used_by(call)), evaluate(call, used_by(call)))

    check_each(CALLS[family], check)


def features(x):
    centred = (x - np.mean(x, 0)) / np.sqrt(x.var(axis=0) + 1e-3)
    weights = np.exp(centred - centred.max(1, keepdims=True))
    table = np.hstack([weights / weights.sum(1)[:, None], np.ones_like(x[:, :1]), np.cumsum(x, 0)])
    table.reshape(-1)[0] = 0
    return np.where(table > 0.2, table, 0).T.dot(np.clip(np.tanh(x), -0.5, 0.5)), np.vstack([x, x[0]]).ravel()


def test_numpy_code_is_exported_for_every_size(any_backend):
    x = np.random.default_rng(1).normal(size=(6, 3)).astype("float32")
    run = vn.export(features, (x[:4],), dynamic_shapes=({0: vn.Dim("n", max=64)},)).to(any_backend)
    for got, want in zip(vn.to_numpy(run(x)), features(x), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-5, strict=True)


def test_gradients_pass_through_numpy_code():
    import jax
    import torch

    def loss(x):
        return np.sum(np.sin(vn.asarray(x)) * np.arange(3, dtype="float32")).native

    point = np.array([0.1, 0.2, 0.3], "float32")
    for found in (
        torch.func.grad(loss)(torch.tensor(point)),
        jax.jit(jax.grad(loss))(jax.numpy.asarray(point)),
    ):
        np.testing.assert_allclose(found, np.cos(point) * [0, 1, 2], rtol=1e-6)


def test_the_usual_methods_pass_torch_compile():
    import torch

    def usual(x):
        y = x.reshape(2, -1).transpose().astype("float32").clip(1, 4)
        return y.cumsum(0).mean(1) + y.ravel().max() + x.swapaxes(0, 1)[None].squeeze().sum(1)

    x = np.arange(6.0).reshape(2, 3)
    compiled = torch.compile(vn.portable(usual), fullgraph=True, backend="eager")
    np.testing.assert_allclose(compiled(torch.tensor(x)), usual(x))


@pytest.mark.parametrize(
    "view",
    [
        *(
            "x.reshape(-1)",
            "x.ravel()",
            "x.flatten()",
            "x.copy()",
            "x.transpose(2, 0, 1)",
            "x.swapaxes(0, 1)",
        ),
        *("x.transpose().reshape(-1)", "x[:, :2].reshape(-1)", "x[:, :2].reshape(2, 8)", "x[1].ravel()"),
        *(
            "x[..., ::2].reshape(-1)",
            "x[..., ::2].ravel()",
            "x[:, :2].reshape(-1).reshape(4, 4)[::2].reshape(-1)",
        ),
        *("x[:, :2].reshape(-1)[::2].reshape(2, 4)", "x[:, :1].squeeze()", "x.real", "x.imag[0].reshape(-1)"),
        *(
            "np.moveaxis(x, 0, -1)",
            "np.flip(x, 1)",
            "np.rot90(x)",
            "np.split(x, 2)[1]",
            "np.expand_dims(x, 0)",
        ),
        *("np.atleast_3d(x)", "np.hstack([x])", "np.sum(x, axis=())", "np.take(x, 0, 0)", "np.positive(x)"),
        *(
            "x.astype(complex, copy=False)",
            "x.astype(complex)",
            "np.diff(x, 1)",
            "np.reshape(x, (4, 6), 'F')",
        ),
    ],
)
def test_a_write_shows_exactly_where_it_does_in_numpy(view):
    def run(x):
        y = evaluate(view, {"x": x})
        y[0] = -1
        x[1] += 100
        y[-1] *= 2
        return x, y

    start = np.arange(24).reshape(2, 3, 4) * (1 + 2j)
    wanted = run(start.copy())
    compare(run(vn.asarray(start)), wanted)
    compare(vn.export(lambda x: run(x.copy()), (start,)).to("numpy")(start), wanted)


def test_a_write_that_depends_on_symbolic_sizes_is_refused():
    def run(x):
        y = x[:, :2].reshape(-1)
        y[0] = 1
        return y

    with pytest.raises(vn.UnsupportedError, match=r"\.copy\(\)"):
        vn.export(run, (np.ones((3, 4)),), dynamic_shapes=({0: vn.Dim("n")},))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        ("np.packbits(i)", vn.UnsupportedError, "numpy.packbits is not covered.*vn.to_numpy"),
        ("np.frexp(a)", vn.UnsupportedError, "ufunc frexp"),
        ("special.j0(a)", vn.UnsupportedError, "ufunc j0"),
        ("np.frompyfunc(abs, 1, 1)(a)", vn.UnsupportedError, "ufunc abs"),
        ("np.add.reduceat(v, [0, 2])", vn.UnsupportedError, "add.reduceat"),
        ("np.subtract.reduce(v)", vn.UnsupportedError, "subtract.reduce"),
        ("np.matmul(a, q, axes=[(0, 1), (0, 1), (0, 1)])", vn.UnsupportedError, "argument axes"),
        ("np.gradient(a, edge_order=2)", vn.UnsupportedError, "argument edge_order of numpy.gradient"),
        ("np.sort(a, order='f')", vn.UnsupportedError, "argument order"),
        ("np.ravel(a, 'K')", vn.UnsupportedError, "order='K'"),
        ("np.mean(i, dtype=int)", vn.UnsupportedError, "mean or variance in int64"),
        ("np.add(a, a, out=np.ones((3, 4)))", vn.DTypeError, "out must be a vn.Array"),
        ("np.ones(4).__iadd__(v)", vn.DTypeError, r"a = a \+ x"),
        ("np.copyto(np.ones(4), v)", vn.DTypeError, "dst must be a vn.Array"),
        ("np.add(a, a, out=i)", vn.DTypeError, "same_kind"),
        ("np.add(a, a, dtype=int)", vn.DTypeError, "same_kind"),
        ("np.divide(i, i, dtype=int)", vn.DTypeError, "dtype cannot be int64"),
        ("np.add(a, a, out=v)", vn.ShapeError, "broadcast"),
        ("np.sum(a, 0, out=a)", vn.ShapeError, "out must have shape"),
        ("np.max(a, where=m)", vn.ArgumentError, "initial"),
        ("np.split(u, 2)", vn.ShapeError, "equal parts"),
        ("np.delete(u, 7)", vn.IndexingError, "out of range"),
        ("np.average(v, weights=v * 0)", vn.ArgumentError, "add up to zero"),
        (
            "np.add(v, vn.asarray(v, backend='torch')) + vn.asarray(v, backend='paddle')",
            vn.BackendError,
            "both",
        ),
    ],
)
def test_what_cannot_be_honoured_is_refused(call, error, words):
    with pytest.raises(error, match=words):
        evaluate(call, {"vn": vn, **{name: vn.asarray(x) for name, x in ARRAYS.items()}})


def test_a_numpy_array_or_scalar_on_the_left_follows_vinea(any_backend):
    x = vn.asarray([1.0, 2.0], backend=any_backend)
    for result in (np.ones(2, "int64") + x, np.float64(2) * x, np.float16(2) - x, np.eye(2, dtype="f4") @ x):
        assert (result.backend, result.dtype) == (any_backend, vn.float32)
    assert (np.ones(2) + x).tolist() == [2, 3]


def test_another_librarys_array_gets_its_turn():
    class Other:
        def __array_ufunc__(self, *args, **kwargs):
            return "theirs"

        def __array_function__(self, *args):
            return "theirs"

    x = vn.ones(2)
    assert np.add(x, Other()) == np.concatenate([x, Other()]) == "theirs"


def test_every_entry_names_only_arguments_that_numpy_has():
    from vinea._numpy.table import ENTRIES

    for function, entry in ENTRIES.items():
        theirs = list(inspect.signature(function).parameters.values())
        mine = list(inspect.signature(entry.function).parameters.values())
        nameless = max(1, sum(item.kind is item.POSITIONAL_ONLY for item in theirs))
        needed = {item.name for item in mine[nameless:] if item.default is item.empty and item.kind == 1}
        assert needed <= {item.name for item in theirs}, function


def test_the_manual_names_what_is_left_out():
    from vinea._numpy import table, ufuncs

    names = {value.__name__ for value in vars(np).values() if isinstance(value, np.ufunc)}
    assert names - set(ufuncs.NUMPY) == {"frexp", "ldexp", "spacing", "bitwise_count", "isnat"}
    functions = [getattr(module, name) for module in (np.linalg, np.fft) for name in module.__all__]
    left = {item.__name__ for item in functions if type(item) is type(np.sum) and item not in table.ENTRIES}
    assert left == {"tensorinv", "tensorsolve"}
