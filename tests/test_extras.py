"""The everyday functions beyond the standard, over their options, against NumPy and SciPy."""

import math
from functools import partial

import numpy as np
import pytest
import scipy.special

import vinea as vn
from tests.ops.references import extras as references
from tests.ops.runner import quiet
from vinea._core.nest import leaves

METHODS = [
    *["linear", "lower", "higher", "midpoint", "nearest", "inverted_cdf", "averaged_inverted_cdf"],
    *[
        "closest_observation",
        "interpolated_inverted_cdf",
        "hazen",
        "weibull",
        "median_unbiased",
        "normal_unbiased",
    ],
]
NAN, INF = math.nan, math.inf


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_same(found, wanted, context="", rtol=1e-11):
    for mine, theirs in zip(leaves(vn.to_numpy(found)), leaves(wanted), strict=True):
        theirs = np.asarray(theirs)
        assert (mine.shape, mine.dtype) == (theirs.shape, theirs.dtype), context
        if theirs.dtype.kind in "fc":
            np.testing.assert_allclose(mine, theirs, rtol=rtol, atol=rtol / 10, err_msg=str(context))
        else:
            np.testing.assert_array_equal(mine, theirs, err_msg=str(context))


def agrees(name, *args, **options):
    with quiet():
        assert_same(
            getattr(vn, name)(*args, **options), getattr(np, name)(*args, **options), (name, args, options)
        )


def draw_shape(rng, least=0, most=3, smallest=1):
    return tuple(rng.integers(smallest, 5, rng.integers(least, most + 1)).tolist())


def test_einsum_on_random_subscripts(rng):
    for _ in range(300):
        sizes = dict(zip("abcZ", rng.choice([0, 1, 2, 2, 3, 3, 4], 4).tolist(), strict=True))
        terms, operands = [], []
        for _ in range(rng.integers(1, 6)):
            labels = rng.choice(list(sizes), rng.integers(0, 4)).tolist()
            stretched = rng.choice(list(sizes)) if rng.random() < 0.3 else None
            shape = [1 if label == stretched else sizes[label] for label in labels]
            if rng.random() < 0.3:
                place = rng.integers(0, len(labels) + 1)
                labels.insert(place, "...")
                shape[place:place] = [(2, 3), (3,), (2, 1), ()][rng.integers(4)]
            terms.append("".join(labels))
            operands.append(rng.integers(-3, 4, shape))
        text = ",".join(terms)
        if rng.random() < 0.7:
            kept = [label for label in sizes if label in text and rng.random() < 0.5]
            text += " -> " + "".join(rng.permutation([*kept, "..."]))
        dtype = rng.choice(["int8", "float64", "bool"])
        agrees("einsum", text, *[x.astype(dtype) for x in operands])


def test_einsum_takes_numbered_labels(rng):
    x, y = rng.normal(size=(2, 3, 4)), rng.normal(size=(4, 5))
    agrees("einsum", x, [..., 30, 2], y, [2, 1])
    agrees("einsum", x, [0, 1, 2], y, [2, 3], [3, 0])


def test_einsum_contracts_in_a_cheap_order_at_symbolic_sizes(rng):
    n = vn.Dim("n")
    args = rng.normal(size=(50, 2)), rng.normal(size=(2, 50)), rng.normal(size=50)
    program = vn.export(
        lambda a, b, c: vn.einsum("ij,jk,k", a, b, c), args, dynamic_shapes=({0: n}, {1: n}, {0: n})
    )
    assert "[n, n]" not in str(program.decompose())
    assert "matmul" in str(program.decompose())
    a, b, c = args[0][:1], args[1][:, :1], args[2][:1]
    assert_same(program.to("numpy")(a, b, c), a @ b @ c)


def test_einsum_rounds_half_precision_once():
    x = np.full((2, 300), 300, "float16")
    assert vn.einsum("ij,k->i", x, np.array([2.0**-10], "float16")).tolist() == [87.875, 87.875]


@pytest.mark.parametrize(
    ("mode", "option", "choices"),
    [
        ("constant", "constant_values", [3, (1, 2), [[4]], np.array([5, 6])]),
        ("edge", None, []),
        ("wrap", None, []),
        ("reflect", "reflect_type", ["even", "odd"]),
        ("symmetric", "reflect_type", ["even", "odd"]),
        ("linear_ramp", "end_values", [3, (-8, 16)]),
        *[(mode, "stat_length", [1, (2, 3), 9]) for mode in ("maximum", "minimum", "mean", "median")],
    ],
)
def test_pad(rng, mode, option, choices):
    for _ in range(40):
        x = rng.integers(-99, 99, draw_shape(rng, 1)).astype(rng.choice(["int32", "float64"]))
        # NumPy's integer ramps are exact only where its float steps are.
        widths = rng.choice([0, 1, 2, 8] if mode == "linear_ramp" else [0, 1, 2, 3, 11], (x.ndim, 2))
        forms = [widths, widths.tolist(), widths[0].tolist(), int(widths[0, 0]), widths[:, :1], {-1: (2, 1)}]
        options = {option: choices[rng.integers(len(choices))]} if option and rng.random() < 0.8 else {}
        agrees("pad", x, forms[rng.integers(len(forms))], mode, **options)


def test_pad_corners_and_extremes():
    x = np.ones((2, 2), "int16")
    agrees("pad", x, 1, constant_values=((2, 3), (4, 5)))
    agrees("pad", np.array([1.0, 2.0, 3.0, NAN]), (2, 0), "reflect", reflect_type="odd")
    assert vn.pad(x, (0, 1), "empty").shape == (3, 3)
    assert vn.pad(np.array([2**63 - 1, 2**63 - 3]), (1, 0), "mean")[0] == 2**63 - 2
    padded = vn.pad(vn.asarray(x), 1, constant_values=vn.asarray([[2, 3], [4, 5]]))
    assert_same(padded, np.pad(x, 1, constant_values=((2, 3), (4, 5))))


def test_rearrangements(rng):
    for _ in range(40):
        x = rng.normal(size=draw_shape(rng, 2, 4, smallest=0))
        axis, k = int(rng.integers(-x.ndim, x.ndim)), int(rng.integers(-5, 6))
        agrees("split", x, rng.integers(-6, 6, rng.integers(4)).tolist(), axis)
        agrees("array_split", x, int(rng.integers(1, 7)), axis)
        agrees("rot90", x, k, tuple(rng.permutation(x.ndim)[:2].tolist()))
        agrees("diag", rng.normal(size=draw_shape(rng, 1, 2, smallest=0)), k)
        agrees("kron", x, rng.normal(size=draw_shape(rng, 0, 4)))


@pytest.mark.parametrize("method", METHODS)
def test_quantiles(rng, method):
    for count in (1, 2, 4, 11, 101):
        agrees("quantile", rng.normal(size=count), [level / 100 for level in range(101)], method=method)
    for _ in range(8):
        x = rng.normal(size=draw_shape(rng, 2))
        x[rng.random(x.shape) < 0.2] = NAN
        axis = [None, 0, -1, (1, 0)][rng.integers(4)]
        q = [0.5, [0, 0.3, 1], rng.integers(0, 9, (2, 2)) / 8][rng.integers(3)]
        agrees("quantile", x, q, axis, method=method, keepdims=bool(rng.integers(2)))
        agrees("nanquantile", x, np.ravel(q) if np.ndim(q) == 2 else q, axis, method=method)


def test_quantiles_at_the_edges():
    assert vn.quantile(np.array([-INF, 1, 3, INF]), [0, 0.1, 0.5, 0.9, 1]).tolist() == [
        -INF,
        -INF,
        2,
        INF,
        INF,
    ]
    assert vn.quantile(np.array([2**62 + 1, 2**62 + 3]), 0.5, method="higher") == 2**62 + 3
    assert vn.median(np.array([3e38, 3e38], "float32")) == np.float32(3e38)
    for function in (vn.median, vn.nanmedian, partial(vn.quantile, q=0.5), partial(vn.nanquantile, q=0.5)):
        assert_same(function(np.zeros((2, 0)), axis=1), np.full(2, NAN))


@pytest.mark.parametrize(
    "name",
    [
        *["median", "nanmedian", "nansum", "nanprod", "nanmean", "nanvar", "nanstd", "nanmin", "nanmax"],
        *["nancumsum", "nancumprod"],
    ],
)
def test_reductions_with_nan(rng, name):
    for _ in range(30):
        x = rng.choice([NAN, NAN, INF, -1.5, 0, 1, 2, 2, 7], draw_shape(rng, 2))
        agrees(name, x, [None, 0, -1, (1, 0)][rng.integers(3 if "cum" in name else 4)])


def test_nan_is_left_out_before_anything_else():
    assert vn.nansum(np.array([1.0, NAN]), dtype="int32") == 1
    assert vn.nanargmin(np.array([NAN, INF, INF])) == 1
    assert vn.nanargmax(np.array([[NAN, -INF], [3, NAN]]), 1).tolist() == [1, 0]


def test_counts(rng):
    for _ in range(40):
        x = rng.normal(size=rng.choice([0, 1, 50])).round(1)
        weights = rng.random(x.shape) if rng.random() < 0.5 else None
        bins = [7, 10, [-1, 0, 0.3, 2], np.array([-2.0, 0.5, 0.7])][rng.integers(4)]
        limits = [None, (-1, 1), (0.5, 0.5)][rng.integers(3)]
        agrees("histogram", x, bins, limits, bool(rng.integers(2)), weights)
        classes = rng.integers(0, 9, x.size + 1)
        agrees(
            "bincount", classes, None if weights is None else rng.random(classes.shape), int(rng.integers(12))
        )


def test_histograms_of_integers_and_strays():
    x = np.arange(64)
    assert vn.histogram(x, 21).hist.tolist() == [3] * 20 + [4]
    agrees("histogram", x + 2**60, [2**60, 2**60 + 1, 2**60 + 7])
    assert vn.histogram(x.astype("uint8"), [-5, 10, 300]).hist.tolist() == [10, 54]
    assert vn.histogram(np.array([NAN, -INF, 0, 1, INF]), 2, (0, 1)).hist.tolist() == [1, 1]


def test_cov(rng):
    for _ in range(30):
        x, y = rng.normal(size=(3, 6)) + 1j * rng.normal(size=(3, 6)), rng.normal(size=(2, 6))
        args = [(x,), (x.real, y), (x[0],), (y[0], y[1])][rng.integers(4)]
        rowvar, correction = bool(rng.integers(2)), int(rng.integers(3))
        args = args if rowvar else [item.T for item in args]
        weights = {"fweights": rng.integers(1, 4, 6), "aweights": rng.uniform(1, 2, 6)}
        options = {name: value for name, value in weights.items() if rng.random() < 0.5}
        found = vn.cov(*args, rowvar=rowvar, correction=correction, **options)
        assert_same(found, np.cov(*args, rowvar=rowvar, ddof=correction, **options))


def test_interp(rng):
    for _ in range(60):
        xp = np.sort(rng.integers(-4, 5, rng.integers(2, 7))).astype(float)
        fp = rng.choice([-INF, INF, NAN, *rng.normal(size=9)], xp.shape)
        x = np.array([NAN, INF, -INF, *np.arange(-5, 5, 0.5)])
        agrees("interp", x, xp, fp, *[(), (7.0,), (None, 8.0)][rng.integers(3)])
        agrees("interp", x[3:], rng.normal(size=4) * 5, rng.normal(size=4) + 1j, period=-3.5)
    agrees("interp", 0.1, np.array([0.0, 1.0]), np.array([0.0, 1e9]))


def test_logsumexp(rng):
    for _ in range(80):
        x = rng.choice([-INF, -INF, INF, -800, 900, *rng.normal(size=9)], draw_shape(rng, 2))
        b = rng.choice([0, *rng.uniform(0.5, 2, 3)], x.shape[-1]) if rng.random() < 0.4 else None
        # SciPy itself gives NaN where a term that overflows has no weight.
        x = x if b is None else np.minimum(x, 700)
        args = x, [None, 0, -1, (1, 0)][rng.integers(4)], b, bool(rng.integers(2))
        with quiet():
            assert_same(vn.logsumexp(*args), scipy.special.logsumexp(*args), args)
    assert vn.logsumexp(np.zeros((0, 2)), 0).tolist() == [-INF, -INF]
    assert vn.logsumexp(np.array([0.0, -40.0])) == pytest.approx(math.exp(-40), rel=1e-12, abs=0)


def test_sinc_keeps_its_digits_far_out():
    x = np.array([1e-30, 3e-3, 1 + 2**-20, 1000.25, -4097.5], "float32")
    np.testing.assert_allclose(vn.sinc(x), np.sinc(x.astype("float64")), rtol=1e-6)


def test_isclose_is_exact_for_integers():
    assert not vn.isclose(np.array(2**62), 2**62 + 1, 0, 0.5)
    assert vn.isclose(np.array([-128, 127], "int8"), np.array(127, "int8"), 0, 254).tolist() == [False, True]


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_gcd_and_lcm_of_every_pair_of_bytes(backend, dtype):
    values = np.arange(256).astype(dtype)
    x1, x2 = vn.to_backend((values[:, None], values), backend)
    assert_same(vn.gcd(x1, x2), np.gcd(values[:, None], values))
    assert_same(vn.lcm(x1, x2), np.lcm(values[:, None], values))


def test_long_rows_with_ties_and_nan(rng, backend):
    x = rng.choice([NAN, -NAN, INF, -INF, 0.0, -0.0, *range(-200, 200)], (2, 5000)).astype("float32")
    native = vn.to_backend(x, backend)
    for largest in (True, False):
        assert_same(vn.top_k(native, 70, largest=largest), references.top_k(x, 70, largest=largest))
    # Ties among those chosen, but none at the cut.
    k = int((~(x[0] < 190)).sum())
    assert_same(vn.top_k(native[0], k), references.top_k(x[0], k))
    ordered = np.sort(x[0])
    search = vn.export(lambda x1, x2: vn.searchsorted(x1, x2, side="right"), (ordered, x)).to(backend)
    assert_same(search(ordered, x), np.searchsorted(ordered, x, "right"))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: vn.einsum("i1", x), vn.ArgumentError, "where a letter"),
        (lambda x: vn.einsum("ij->ii", x), vn.ArgumentError, "twice"),
        (lambda x: vn.einsum("...j->j", x), vn.ShapeError, "needs one too"),
        (lambda x: vn.einsum("ij,jk", x), vn.ArgumentError, "2 operands"),
        (lambda x: vn.einsum("ij"), vn.ArgumentError, "there are 0"),
        (lambda x: vn.einsum(x, [0, 52]), vn.ArgumentError, "0 to 51"),
        (lambda x: vn.pad(x, 1.5), vn.DTypeError, "integer"),
        (lambda x: vn.pad(x, (1, 2, 3)), vn.ShapeError, "one pair"),
        (lambda x: vn.pad(x, 1, constant_values=0.5), vn.DTypeError, "does not fit"),
        (lambda x: vn.pad(x, 1, "mean", stat_length=0), vn.ArgumentError, "at least 1"),
        (lambda x: vn.pad(x, 1, "mirror"), vn.ArgumentError, "one of"),
        (lambda x: vn.quantile(x, NAN), vn.ArgumentError, "from 0 to 1"),
        (lambda x: vn.histogram(x, "auto"), vn.ArgumentError, "estimator"),
        (lambda x: vn.histogram(x + 2**40), vn.ArgumentError, "wider dtype"),
        (lambda x: vn.bincount(x[0] + 2**40), vn.ArgumentError, "can be counted"),
        (lambda x: vn.segment_sum(x, x[:, 0] - 1), IndexError, "-1"),
        (lambda x: vn.interp(x, x[0], x[1], period=0), vn.ArgumentError, "period"),
        (lambda x: vn.cov(x, fweights=x[0] / 2), vn.ArgumentError, "whole"),
        (lambda x: vn.gcd(x, 1.5), vn.DTypeError, "not supported"),
    ],
)
def test_bad_input_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call(np.arange(6).reshape(2, 3))


#: Functions of a matrix, and the least size of its axes that each must accept.
ANY_SIZE = {
    "einsum": (lambda x: vn.einsum("ij,kj,kk->i", x, x, x @ x.mT), 0),
    "pad": (
        lambda x: [vn.pad(x, (7, x.shape[0]), mode) for mode in ("reflect", "wrap", "linear_ramp", "median")],
        1,
    ),
    "pad oddly": (lambda x: vn.pad(x, {0: (7, 2)}, "reflect", reflect_type="odd"), 1),
    "split": (lambda x: [*vn.array_split(x, 3), *vn.split(x, [2, -3], 1)], 0),
    "arranging": (lambda x: [vn.diag(x, 2), vn.diag(vn.flatten(x), -1), vn.kron(x, x), vn.rot90(x)], 0),
    "top_k": (lambda x: list(vn.top_k(x, (x.shape[1] + 1) // 2)), 0),
    "quantiles": (
        lambda x: [vn.median(x, 0), vn.nanmedian(x), vn.quantile(x, [0.29, 1], 1), vn.nanquantile(x, 0.3)],
        0,
    ),
    "histogram": (lambda x: [*vn.histogram(x, 3), vn.bincount(vn.astype(vn.flatten(x) > 0, "int8"))], 0),
    "classes": (lambda x: vn.one_hot(vn.argmax(x, axis=1), x.shape[1]), 1),
    "reductions": (lambda x: [vn.logsumexp(x, 1), vn.nanstd(x, 0), vn.cov(x), vn.cummax(x, 0)], 0),
    "interp": (lambda x: vn.interp(x, vn.sort(x[0]), x[-1]), 1),
    "gcd": (lambda x: vn.gcd(vn.astype(x * 50, "int32"), 12), 0),
}


@pytest.mark.parametrize("name", ANY_SIZE)
def test_one_export_serves_every_size(rng, name):
    function, least = ANY_SIZE[name]
    dims = {0: vn.Dim("n", min=least), 1: vn.Dim("m", min=least)}
    run = vn.export(function, (rng.normal(size=(4, 5)),), dynamic_shapes=(dims,)).to("numpy")
    for shape in [(least, 3), (2, least), (1, 1), (9, 6)]:
        x = rng.normal(size=shape)
        with quiet():
            assert_same(run(x), vn.to_numpy(function(vn.asarray(x))), shape)


def test_a_quantile_picks_the_same_value_at_symbolic_sizes(backend):
    # In float32, 0.29 * 100 is 29. In double precision it is just under.
    function = partial(vn.quantile, q=[0.29, 0.07], method="lower")
    program = vn.export(lambda x: function(x), (np.zeros(5, "float32"),), dynamic_shapes=({0: vn.Dim("n")},))
    x = np.arange(101, dtype="float32")
    assert_same(program.to(backend)(x), np.quantile(x, [0.29, 0.07], method="lower").astype("float32"))
