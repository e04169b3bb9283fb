"""Arrays in .npy, .npz and safetensors files. Nothing is ever pickled or unpickled."""

import os
import zipfile
from collections.abc import Mapping
from typing import BinaryIO

import numpy as np
import safetensors

from vinea._core import dtypes
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import DType
from vinea._core.text import printable
from vinea._program.file.container import BY_CODE, METADATA, write_container
from vinea._program.file.disk import replacing, require_writable
from vinea.errors import ArgumentError, FormatError

_SUFFIXES = (".npy", ".npz", ".safetensors")
_NUMPY_STARTS = (b"\x93NUMPY", b"PK")


def read_arrays(path: str) -> NumpyArray | dict[str, NumpyArray]:
    """Return the array of an .npy file, or those of an .npz or safetensors file by name."""
    suffix = _suffix(path)
    with open(path, "rb") as file:
        try:
            found = _read_safetensors(file) if suffix == ".safetensors" else _read_numpy(file)
        except Exception as error:
            # NumPy, zipfile, zlib and safetensors each have errors of their own for a damaged file.
            raise FormatError(f"cannot read {path!r}: {error}") from error
    for array in found.values() if isinstance(found, dict) else [found]:
        if not isinstance(array, np.ndarray) or array.dtype.newbyteorder("=") not in dtypes.FROM_NUMPY:
            raise FormatError(
                f"{path!r} holds something other than numbers; keep bfloat16 in a safetensors file"
            )
    return found


def require_storable(path: str, arrays: Mapping[str, DType]) -> None:
    """Raise unless arrays with these names and dtypes can be written to `path`."""
    suffix = _suffix(path)
    if suffix == ".npy" and len(arrays) != 1:
        raise ArgumentError(
            f"an .npy file holds one array, but the outputs are {list(arrays)}; write an .npz or .safetensors file"
        )
    lacking, other = (
        (dtypes.complex128, ".npz") if suffix == ".safetensors" else (dtypes.bfloat16, ".safetensors")
    )
    if lacking in arrays.values():
        raise ArgumentError(f"an output is {lacking}, which {suffix} files cannot hold; use {other}")
    require_writable(path)


def write_arrays(path: str, arrays: Mapping[str, NumpyArray]) -> None:
    suffix, stored = _suffix(path), _with_safe_names(arrays)
    with replacing(path) as file:
        if suffix == ".safetensors":
            write_container(file, stored, {})
        elif suffix == ".npy":
            (only,) = stored.values()
            np.save(file, only, allow_pickle=False)
        else:
            # Not `np.savez`, which takes the names as keywords beside its own.
            with zipfile.ZipFile(file, "w") as archive:
                for name, array in stored.items():
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)


def _with_safe_names(arrays: Mapping[str, NumpyArray]) -> dict[str, NumpyArray]:
    """Names come from a model, and in an archive they are paths."""
    stored: dict[str, NumpyArray] = {}
    for name, array in arrays.items():
        safe = printable(name).replace("/", "_").replace("\\", "_")
        while safe in stored or safe == METADATA:
            safe += "_"
        stored[safe] = array
    return stored


def _read_numpy(file: BinaryIO) -> NumpyArray | dict[str, NumpyArray]:
    if not file.read(8).startswith(_NUMPY_STARTS):
        raise ValueError("it is not an .npy or .npz file")
    file.seek(0)
    found = np.load(file, allow_pickle=False)
    return found if isinstance(found, np.ndarray) else dict(found)


def _read_safetensors(file: BinaryIO) -> dict[str, NumpyArray]:
    arrays = {}
    # The library's own NumPy reader has no bfloat16.
    tensors = safetensors.deserialize(file.read())  # type: ignore[no-untyped-call]
    for name, tensor in sorted(tensors, key=lambda item: item[0]):
        if tensor["dtype"] not in BY_CODE:
            raise ValueError(f"{name!r} has the dtype {tensor['dtype']}, which Vinea lacks")
        arrays[name] = np.frombuffer(tensor["data"], dtypes.TO_NUMPY[BY_CODE[tensor["dtype"]]]).reshape(
            tensor["shape"]
        )
    return arrays


def _suffix(path: str) -> str:
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in _SUFFIXES:
        raise ArgumentError(f"{path!r} must end in .npy, .npz or .safetensors")
    return suffix
