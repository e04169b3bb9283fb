"""Turns an op's samples into scalar functions, whose slopes finite differences measure on NumPy."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import vinea as vn
from tests.ops.runner import Case, as_function, op_names, quiet
from vinea._core.dtypes import FLOATING
from vinea._core.nest import leaves
from vinea._core.op import OPS
from vinea._core.samples import Given

STEP = 1e-6
#: Ops whose gradient is by design not the derivative of their values. Other tests cover them.
_NOT_DERIVATIVES = {"stop_gradient", "view_dtype", "histogram"}
_GRADIENT_OPTIONS = {"padding_idx", "max_norm"}


def _magnitudes(x):
    return vn.real(x * vn.conj(x))


def _without_order(values, vectors=None):
    powers = values * values if vectors is None else _magnitudes(vectors) * values[..., None, :]
    return vn.sum(powers, axis=-1)


def _singular(left, values, right):
    count = values.shape[-1]
    left, right = left[..., :count], right[..., :count, :]
    return _magnitudes(left), values, _magnitudes(right), left @ right


def _triangular(q, r):
    count = min(q.shape[-2], r.shape[-1])
    return _magnitudes(q[..., :count]), _magnitudes(r)


#: What is left of a result without its signs, phases and order, which are free.
_INVARIANTS = {
    "eigh": lambda values, vectors: (values, _magnitudes(vectors)),
    "hermitian_spectrum": lambda values, *vectors: (values, *map(_magnitudes, vectors)),
    "eig": _without_order,
    "eigvals": _without_order,
    "general_spectrum": _without_order,
    "svd": _singular,
    "singular_factors": lambda values, *others: _singular(others[0], values, others[1]) if others else values,
    "qr": _triangular,
    "qr_factors": _triangular,
}
#: Calls on three random vectors, for the ops whose samples are all ties, given values or narrow dtypes.
_OWN_CALLS = {
    "astype": lambda x, *_: vn.astype(x, "complex128") * (1 + 2j),
    "histogram_between": lambda x, w, _: vn.histogram(x, np.array([-2.0, 0.0, 2.0]), weights=w)[0],
    "interp": lambda x, knots, values: vn.interp(x, vn.sort(knots), values),
    "random_uniform": lambda x, y, _: vn.random.uniform(vn.random.key(0), (5,), x, y + 4),
    "top_k": lambda x, *_: vn.top_k(x, 3),
}
#: These read a whole matrix and take it to be Hermitian, so it must stay so.
_HERMITIAN = {"cholesky_factor", "hermitian_spectrum"}


@dataclass(frozen=True)
class Probe:
    """A real scalar function of `arrays`, and its measured slope along a direction for each in `places`."""

    label: str
    loss: Callable
    arrays: list
    directions: dict
    slopes: dict

    @property
    def places(self):
        return tuple(self.slopes)

    @property
    def gradient(self):
        return vn.grad(self.loss, self.places)

    def check(self, gradients):
        for place, gradient in zip(self.places, vn.to_numpy(gradients), strict=True):
            assert (gradient.shape, gradient.dtype) == (self.arrays[place].shape, self.arrays[place].dtype)
            terms = (gradient.conj() * self.directions[place]).real
            slope, noise = self.slopes[place]
            bound = 1e-6 * np.abs(terms).sum() + noise
            assert abs(terms.sum() - slope) <= bound, f"{self.label}, array {place}: {terms.sum()} != {slope}"


def _noise(shape, dtype, seed):
    generator = np.random.default_rng(seed)
    values = generator.uniform(0.5, 1.5, shape) * generator.choice([-1, 1], shape)
    return np.asarray(values + 1j * generator.normal(size=shape) if "complex" in str(dtype) else values)


def _weighted(results):
    """Add up the floating results with weights that depend on position alone, so that sizes may be symbolic."""
    total = 0
    for number, y in enumerate(leaves(results)):
        y = vn.asarray(y)
        if y.dtype in FLOATING:
            angles = vn.reshape(vn.astype(vn.arange(y.size), "float64"), y.shape) * 0.7 + number + 1
            total = total + vn.sum(vn.real(y) * vn.sin(angles))
            if y.dtype.kind == "complex floating":
                total = total + vn.sum(vn.imag(y) * vn.cos(angles))
    return total


def measured(label, loss, arrays):
    """Return a probe of the arrays along which `loss` is finite and has no kink, or None."""
    directions, slopes = {}, {}
    with quiet():
        center = loss(*arrays)
        if isinstance(center, int) or not np.isfinite(center := float(center)):
            return None
        for place, x in enumerate(arrays):
            if x.dtype.name not in ("float64", "complex128") or not np.isfinite(x).all():
                continue
            direction = _noise(x.shape, x.dtype, place)
            moved = [
                [*arrays[:place], np.asarray(x + step * direction), *arrays[place + 1 :]]
                for step in (STEP, -STEP)
            ]
            try:
                ahead, behind = [float(loss(*others)) for others in moved]
            except (vn.ArgumentError, vn.LinAlgError):
                continue  # On the edge of the op's domain.
            rounding = 1e-14 * (abs(center) + 10) / STEP
            if abs(ahead + behind - 2 * center) / STEP <= 1e-3 * abs(ahead - behind) / STEP + rounding:
                directions[place], slopes[place] = direction, ((ahead - behind) / (2 * STEP), rounding)
    return Probe(label, loss, arrays, directions, slopes) if slopes else None


def _probe(case):
    function, arrays = as_function(case)
    name = case.op.name
    args, kwargs = case.draw()
    given = case.op.signature.bind(*args, **kwargs).arguments if name.startswith("embedding") else {}
    if any(given.get(option) not in (None, False) for option in _GRADIENT_OPTIONS):
        return None

    def loss(*arrays):
        arrays = [vn.asarray(x) for x in arrays]
        results = function(*([(x + vn.conj(x.mT)) / 2 for x in arrays] if name in _HERMITIAN else arrays))
        if any(
            y.dtype in FLOATING and y.dtype.bits < (128 if "complex" in str(y.dtype) else 64)
            for y in leaves(results)
        ):
            return 0  # Too coarse to take differences of.
        return _weighted(_INVARIANTS.get(name, lambda *same: same)(*leaves(results)))

    # A pseudo-inverse jumps where the rank changes.
    jumps = name == "pinv" and arrays[0].size and not arrays[0].any()
    return measured(str(case), loss, arrays) if arrays and not jumps else None


def _is_random(sample):
    """Samples of given values are there for poles, ties and overflow, where differences measure nothing."""
    return not any(
        isinstance(item, Given) and item.dtype is None and np.size(item.values) > 1
        for item in leaves((sample.args, sample.kwargs))
    )


@functools.cache
def probes(name):
    op = OPS[name]
    if name in _OWN_CALLS:
        arrays = [_noise((5,), "float64", seed) for seed in range(3)]
        return [measured(name, lambda *arrays: _weighted(_OWN_CALLS[name](*arrays)), arrays)]
    cases = [
        Case(op, number, dtype)
        for dtype in (vn.float64, vn.complex128)
        for number, sample in enumerate(op.samples)
        if dtype in op.dtypes and dtype in sample.dtypes and sample.error is None and _is_random(sample)
    ]
    return [probe for probe in map(_probe, cases) if probe is not None]


@functools.cache
def curvature_probes(name):
    """Return probes of the first gradient, whose own gradient is then a second derivative."""

    def slope_of(probe):
        return lambda *arrays: _weighted(probe.gradient(*arrays))

    found = [measured(f"{item.label}, second order", slope_of(item), item.arrays) for item in probes(name)]
    return [probe for probe in found if probe is not None]


def differentiable_names():
    return [
        name
        for name in op_names()
        if OPS[name].operands and OPS[name].dtypes & FLOATING and name not in _NOT_DERIVATIVES
    ]
