"""Each framework's own gradients through the everyday functions, where a careless formula gives NaN."""

import math

import numpy as np
import pytest

import vinea as vn
from tests.nn.test_dense_gradients import gradient
from tests.ops.runner import run_all

NAN, INF = math.nan, math.inf
_KNOTS, _HEIGHTS = np.array([0, 1, 3], "float32"), np.array([0, 2, 3], "float32")

#: A function, a point, and the gradient there of the total of its results.
CASES = {
    "sinc": (vn.sinc, [0, 1, 0.5, 1e-3], [0, -1, -4 / math.pi, -(math.pi**2) / 3e3]),
    "xlogy by y": (lambda y: vn.xlogy(np.array([0, 0, 2, 0], "float32"), y), [0, 1, 4, -1], [0, 0, 0.5, 0]),
    "xlogy by x": (lambda x: vn.xlogy(x, math.e), [0, 1, 2, -1], [1, 1, 1, 1]),
    "logsumexp": (vn.logsumexp, [-INF, 500, 500, 0], [0, 0.5, 0.5, 0]),
    "masked logsumexp": (lambda x: vn.exp(vn.logsumexp(x, 1)), [[-INF, -INF], [0, 0]], [[0, 0], [1, 1]]),
    "nanmean": (lambda x: vn.nansum(vn.nanmean(x, 1)), [[NAN, NAN], [1, 3]], [[0, 0], [0.5, 0.5]]),
    "nanstd": (lambda x: vn.nansum(vn.nanstd(x, 1)), [[NAN] * 3, [1, NAN, 3]], [[0] * 3, [-0.5, 0, 0.5]]),
    "nanstd of equals": (vn.nanstd, [2, NAN, 2, 2], [0, 0, 0, 0]),
    "nanmax": (vn.nanmax, [1, NAN, 3, 2], [0, 0, 1, 0]),
    "nanmedian": (vn.nanmedian, [1, NAN, 3, NAN], [0.5, 0, 0.5, 0]),
    "quantile": (lambda x: vn.quantile(x, 0.25), [3, INF, 1, 5], [0.75, 0, 0.25, 0]),
    "nanquantile": (lambda x: vn.nanquantile(x, 0.25), [3, NAN, 1, 5], [0.5, 0, 0.5, 0]),
    "top_k": (lambda x: vn.top_k(x, 2).values, [2, 3, 2, 1], [1, 1, 0, 0]),
    "interp by x": (lambda x: vn.interp(x, _KNOTS, _HEIGHTS), [-INF, 0.5, 2, 9], [0, 2, 0.5, 0]),
    "interp by fp": (
        lambda fp: vn.interp(np.array([-INF, 1.5], "float32"), _KNOTS, fp),
        [0, 2, 3],
        [1, 0.75, 0.25],
    ),
    "einsum": (lambda x: vn.einsum("ii,ij->", x, x), [[1, 2], [3, 4]], [[4, 1], [4, 11]]),
    "pad": (lambda x: vn.pad(x, (2, 1), "reflect"), [1, 2, 3, 4], [1, 2, 3, 1]),
    "segment_sum": (
        lambda x: vn.segment_sum(x, np.array([1, 0, 1, 1]), 2) ** 2,
        [1, 2, 3, 4],
        [16, 4, 16, 16],
    ),
}


@pytest.mark.parametrize("backend", ["torch", "jax", "tensorflow", "paddle"])
def test_gradients(backend):
    def check(function, point, wanted):
        x = vn.to_backend(np.array(point, "float32"), backend)
        found = gradient(backend, lambda x: vn.sum(function(x)), x)
        np.testing.assert_allclose(vn.to_numpy(found), wanted, rtol=1e-5, atol=1e-6)

    run_all([(name, lambda case=case: check(*case)) for name, case in CASES.items()])
