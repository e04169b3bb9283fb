"""What the samples of `vn.fft` cannot express: long and odd lengths, symbolic ones, and gradients."""

import itertools
from functools import partial

import numpy as np
import pytest
import scipy.fft
import scipy.signal

import vinea as vn
from tests.ops.runner import assert_close, run_all, strided
from tests.support.gradients import check_gradient
from vinea import fft


def noise(*shape, dtype="float64"):
    values = np.random.default_rng(0).normal(size=(*shape, 2)).view("complex128")[..., 0]
    return (values if "complex" in dtype else values.real).astype(dtype)


@pytest.mark.parametrize("length", [1, 4099])
def test_one_point_and_a_long_prime_length(backend, length):
    x = noise(length, 2, dtype="complex128")
    for name, values in [("ifft", x), ("rfft", x.real), ("irfft", x)]:
        found = getattr(fft, name)(strided(values, backend), n=length, axis=0, norm="ortho")
        assert_close(vn.to_numpy(found), getattr(scipy.fft, name)(values, length, 0, "ortho"))


def test_high_rank(backend):
    x = noise(2, 1, 3, 1, 2, 1, 4, 2, dtype="float32")
    found = fft.rfftn(vn.to_backend(x, backend), axes=(6, 2))
    assert_close(vn.to_numpy(found), scipy.fft.rfftn(x, axes=(6, 2)))


def test_every_cosine_transform():
    options = itertools.product(
        [1, 2, 3, 4], [2, 7], [None, "backward", "ortho", "forward"], [None, False, True]
    )
    x = noise(5, 2)
    for name, (kind, n, norm, weighted) in itertools.product(["dct", "idct"], options):
        wanted = getattr(scipy.fft, name)(x, kind, n, 0, norm, orthogonalize=weighted)
        assert_close(getattr(fft, name)(x, kind, n, 0, norm, orthogonalize=weighted), wanted)


@pytest.mark.parametrize("pad_mode", ["reflect", "constant", "replicate", "circular"])
def test_stft_is_pytorchs(pad_mode):
    import torch

    for dtype, (n_fft, hop, width) in itertools.product(
        ["float64", "complex128"], [(16, None, 11), (9, 4, 9)]
    ):
        x, window = torch.asarray(noise(2, 50, dtype=dtype)), torch.asarray(noise(width))
        options = (n_fft, hop, width, window, True, pad_mode, True)
        assert_close(vn.stft(x, *options).numpy(), torch.stft(x, *options, return_complex=True).numpy())


def test_one_program_pads_or_cuts_any_length(backend):
    def function(x):
        n = x.shape[0]
        tapered = x * vn.hanning(n, periodic=True)
        return fft.rfft(tapered, n=8), fft.irfft(fft.rfft(x), n=n), vn.dct(x), fft.fftshift(fft.fftfreq(n))

    run = vn.export(function, (noise(6, dtype="float32"),), dynamic_shapes=({0: vn.Dim("n")},)).to(backend)
    for n in (1, 11):
        x = noise(n, dtype="float32")
        tapered = x * scipy.signal.get_window("hann", n).astype("float32")
        order = np.fft.fftshift(np.fft.fftfreq(n)).astype("float32")
        wanted = scipy.fft.rfft(tapered, 8), x, scipy.fft.dct(x), order
        for found, right in zip(vn.to_numpy(run(x)), wanted, strict=True):
            assert_close(found, right)


def test_a_namespace_creates_on_its_backend(backend):
    xp = vn.namespace(backend)
    assert {x.backend for x in (xp.fft.fftfreq(6), xp.fft.rfftfreq(6), xp.hanning(7))} == {backend}


@pytest.mark.parametrize("beta", [-3, 14, 700])
def test_kaiser_windows_of_any_width(beta):
    np.testing.assert_allclose(vn.kaiser(33, beta, dtype="float64"), np.kaiser(33, beta), rtol=1e-11)


def test_real_transforms_refuse_complex_values():
    for function in (fft.rfft, fft.rfftn, fft.ihfft):
        with pytest.raises(vn.DTypeError, match="complex64"):
            function(np.ones(4, "complex64"))


@pytest.mark.parametrize(
    "backend", ["torch", "tensorflow", "paddle", pytest.param("jax", marks=pytest.mark.sweep)], indirect=True
)
def test_gradients(backend):
    cases = {"stft": (lambda x: vn.stft(x, 4, 2), False), "dct": (lambda x: vn.dct(x, 4), False)}
    for name, n, norm in itertools.product(
        ["fft", "ifft", "rfft", "irfft"], [1, 5, 8], ["backward", "ortho"]
    ):
        cases[f"{name}, {n}, {norm}"] = partial(getattr(fft, name), n=n, norm=norm), name != "rfft"
    run_all(
        (label, partial(check_gradient, backend, function, (3, 6), is_complex=is_complex))
        for label, (function, is_complex) in cases.items()
    )
