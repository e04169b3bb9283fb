"""Libraries written for the Array API, on Vinea's arrays and on NumPy's. Prints what disagrees, as JSON.

It runs in a process of its own, because SciPy reads SCIPY_ARRAY_API when it is imported.
"""

import json
import sys
import traceback

import array_api_extra as xpx
import einops.array_api as einops
import numpy as np
import sklearn
from scipy import special, stats
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import vinea as vn

RANDOM = np.random.default_rng(0)
LABELS = np.arange(30) % 3
DATA = RANDOM.normal(size=(30, 4)) * [1, 2, 3, 4] + RANDOM.normal(size=(3, 4))[LABELS] * 3


def pca(x, y):
    results = []
    for options in [
        {"svd_solver": "full"},
        {"svd_solver": "covariance_eigh", "whiten": True},
        {"svd_solver": "randomized", "power_iteration_normalizer": "QR", "random_state": 0},
    ]:
        model = PCA(2, **options).fit(x)
        reduced = model.transform(x)
        results += [model.components_, model.explained_variance_, reduced, model.inverse_transform(reduced)]
        results.append(model.score_samples(x))
    return results


def lda(x, y):
    model = LinearDiscriminantAnalysis().fit(x, y)
    # The sign of each direction is the backend's choice.
    return [model.coef_, model.predict(x), model.predict_proba(x), abs(model.transform(x))]


def logsumexp(x, y):
    return [
        special.logsumexp(x * 300),
        *special.logsumexp(x, axis=1, b=x[::-1], return_sign=True, keepdims=True),
    ]


def zscore(x, y):
    return [stats.zscore(x), stats.zscore(x, axis=1, ddof=1), stats.zscore(x, axis=None)]


def rearranging(x, y):
    packed, shapes = einops.pack([x, x[:, 0]], "row *")
    return [
        einops.rearrange(x, "(a b) c -> c b a", a=5),
        einops.rearrange([x, x], "n a b -> a (b n)"),
        einops.reduce(x, "(a b) c -> a c", "max", b=3),
        einops.reduce(x, "a b -> b", "mean"),
        einops.repeat(x, "a b -> a n b", n=2),
        packed,
        *einops.unpack(packed, shapes, "row *"),
    ]


def extra(x, y):
    return [
        xpx.at(x)[1:3].add(1, copy=True),
        xpx.at(x)[x > 0].set(0, copy=True),
        xpx.apply_where(x > 0, x, lambda x: x**0.5, fill_value=0),
        xpx.atleast_nd(x, ndim=3),
        xpx.cov(x.T),
        xpx.create_diagonal(x[0], offset=1),
        xpx.isclose(x, x[0]),
        xpx.kron(x[:2], x[:3]),
        xpx.nan_to_num(x),
        xpx.nunique(y),
        xpx.one_hot(y, 3, dtype=x.dtype),
        xpx.pad(x, 1, constant_values=2),
        xpx.setdiff1d(y, y[:1]),
        xpx.sinc(x),
    ]


CLIENTS = (pca, lda, logsumexp, zscore, rearranging, extra)


def failure(client, backend):
    try:
        wanted = client(DATA, LABELS)
        with sklearn.config_context(array_api_dispatch=True):
            found = client(vn.asarray(DATA, backend=backend), vn.asarray(LABELS, backend=backend))
        for place, (got, want) in enumerate(zip(found, wanted, strict=True)):
            assert isinstance(got, vn.Array) and got.backend == backend, f"result {place} is {got!r}"
            np.testing.assert_allclose(
                vn.to_numpy(got), want, 1e-7, 1e-9, err_msg=f"result {place}", strict=True
            )
    except Exception:
        return traceback.format_exc()
    return None


if __name__ == "__main__":
    print(
        json.dumps(
            {
                f"{client.__name__} {name}": failure(client, name)
                for name in sys.argv[1:]
                for client in CLIENTS
            }
        )
    )
