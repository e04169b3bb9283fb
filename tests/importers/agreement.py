"""Compares an exported program with eager PyTorch."""

import numpy as np
import torch

import vinea as vn

IS_OLDEST = torch.__version__ < (2, 9)


def export(function, *args, dims=None):
    return vn.export(function, args, dynamic_shapes=dims, source="torch")


def randn(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed + sum(shape)))


def differences(found, expected, path="result"):
    """Return a line for each leaf that differs, so that one failure hides no other."""
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        return [line for key in expected for line in differences(found[key], expected[key], key)]
    if isinstance(expected, (tuple, list)):
        pairs = enumerate(zip(found, expected, strict=True))
        return [line for place, pair in pairs for line in differences(*pair, f"{path}[{place}]")]
    if not isinstance(expected, torch.Tensor):
        return [] if found == expected else [f"{path}: {found!r}, not {expected!r}"]
    wanted = vn.to_numpy(expected)
    if (found.dtype, found.shape) != (wanted.dtype, wanted.shape):
        return [f"{path}: {found.dtype}{found.shape}, not {wanted.dtype}{wanted.shape}"]
    if wanted.dtype.kind in "biu":
        is_close = np.array_equal(found, wanted)
    else:
        tolerance = 1e-2 if wanted.dtype.itemsize == 2 else 2e-5
        pair = found.astype(np.complex128), wanted.astype(np.complex128)
        is_close = np.allclose(*pair, rtol=tolerance, atol=tolerance, equal_nan=True)
    return [] if is_close else [f"{path}: {found.ravel()[:8]}, not {wanted.ravel()[:8]}"]


def assert_agrees(program, function, *args):
    found = program.to("numpy")(*vn.to_numpy(args))
    with torch.no_grad():
        lines = differences(found, function(*args))
    assert not lines, "\n".join(lines)


def check(function, *args):
    assert_agrees(export(function, *args), function, *args)


def check_at_lengths(function, make, lengths=(1, 2, 7), example=5):
    """Export once with the first axis of each argument free, and compare at several lengths."""
    n = vn.Dim("n", min=min(lengths), max=64)
    args = make(example)
    program = export(function, *args, dims=[{0: n}] * len(args))
    for length in lengths:
        assert_agrees(program, function, *make(length))
