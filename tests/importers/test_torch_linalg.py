"""The rows for linear algebra and Fourier transforms, against eager PyTorch."""

import torch
from torch import fft, linalg

from tests.importers.agreement import check, check_at_lengths, randn


def test_linear_algebra():
    def function(a, b, v):
        positive = a @ a.mT
        u, s, vh = linalg.svd(b, full_matrices=False)
        values, vectors = linalg.eigh(a, "U")
        factor = linalg.cholesky(positive, upper=True)
        return {
            "factors": [factor, *linalg.qr(b), linalg.qr(b, "r").R, *linalg.lu(b)],
            "spectra": [u * s[:, None] @ vh, linalg.svdvals(b), values, vectors.abs(), linalg.eigvalsh(a)],
            "general": [linalg.eigvals(a).abs().sum(-1), linalg.eig(a).eigenvectors.abs().sum(-1)],
            "determinants": [linalg.det(a), *linalg.slogdet(-a), torch.logdet(a), torch.logdet(-a)],
            "solve": [
                linalg.inv(a),
                linalg.solve(a, b),
                linalg.solve(a, v),
                linalg.solve(a, b.mT, left=False),
            ],
            "triangular": [
                linalg.solve_triangular(a, b, upper=False, unitriangular=True),
                linalg.solve_triangular(a, b.mT, upper=True, left=False),
                torch.cholesky_solve(b, factor, upper=True),
                torch.cholesky_inverse(factor, upper=True),
            ],
            "ranks": [
                linalg.matrix_rank(b),
                linalg.matrix_rank(a, atol=4.0),
                linalg.matrix_rank(a, 4.0, True),
            ],
            "inverses": [
                linalg.pinv(b),
                linalg.pinv(a, rtol=0.7),
                linalg.pinv(a, hermitian=True),
                a.pinverse(),
            ],
            "powers": [linalg.matrix_power(a, -2), linalg.matrix_exp(a / 4)],
            "others": [
                linalg.cross(v, a[:, 0]),
                a[0].trace(),
                linalg.matrix_norm(b, "nuc"),
                linalg.norm(a[0], 2),
            ],
        }

    check(function, randn(2, 3, 3) + 4 * torch.eye(3), randn(2, 3, 4), randn(2, 3))


def test_transforms_and_windows():
    def function(x):
        z = fft.fft(x, 7, norm="ortho")
        windows = (torch.hann_window, torch.hamming_window, torch.blackman_window, torch.bartlett_window)
        return {
            "one axis": [z, fft.ifft(z, dim=0), fft.rfft(x), fft.irfft(z, 9), fft.hfft(z), fft.ihfft(x)],
            "several": [
                fft.fft2(x),
                fft.ifftn(z, (3, -1)),
                fft.rfft2(x, norm="forward"),
                fft.irfftn(z, (2, -1)),
            ],
            "private": [fft.hfft2(z, norm="ortho"), fft.ihfftn(x), torch._fft_r2c(x, [0], 2, False)],
            "order": [fft.fftshift(x), fft.ifftshift(z, 1), fft.fftfreq(5, 0.5), fft.rfftfreq(6)],
            "windows": [[make(6), make(5, periodic=False), make(1)] for make in windows],
            "shaped": [
                torch.kaiser_window(6),
                torch.kaiser_window(5, False, 3),
                torch.hamming_window(6, True, 0.6, 0.3),
            ],
        }

    check(function, randn(3, 6))


def test_a_spectrogram_of_any_length():
    def function(x):
        window = torch.hann_window(6)
        return torch.stft(x, 8, 3, 6, window, return_complex=True).abs() ** 2, fft.rfft(x)

    check_at_lengths(function, lambda length: (randn(length),), lengths=(9, 20, 31), example=16)
