"""Checks a framework's own gradients against finite differences on NumPy."""

import numpy as np

import vinea as vn
from tests.nn.test_spatial_gradients import native_gradients
from vinea._core.nest import leaves


def check_gradient(backend, function, shape, *, is_complex=False, shift=0):
    """The argument is put together from real parts, since frameworks differ on complex gradients."""
    generator = np.random.default_rng(0)
    parts, steps = generator.uniform(-0.5, 0.5, (2, 1 + is_complex, *shape))
    parts[0] += shift

    @vn.portable
    def loss(operands):
        total = 0
        for result in leaves(function(operands[0] + 1j * operands[1] if is_complex else operands[0])):
            weights = np.cos(np.arange(result.size)).reshape(result.shape)
            total = total + vn.sum((vn.real(result) + 0.7 * vn.imag(result)) * weights)
        return total

    gradients = native_gradients(backend, loss, [vn.to_backend(part.copy(), backend) for part in parts])
    found = sum((vn.to_numpy(gradient) * step).sum() for gradient, step in zip(gradients, steps, strict=True))
    wanted = (loss(list(parts + 1e-6 * steps)) - loss(list(parts - 1e-6 * steps))) / 2e-6
    np.testing.assert_allclose(found, wanted, rtol=1e-6, atol=1e-7)
