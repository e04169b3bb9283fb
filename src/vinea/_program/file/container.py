"""The safetensors container: a header's length, the header as JSON, then the tensors without gaps.

The safetensors library is not used here. It copies each tensor that it reads, orders the header
differently on each run, and cannot say whether a file is truncated or of another kind.
"""

import math
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import DType
from vinea._program.file import limits
from vinea._program.file.fields import damaged, parse, shown, to_json
from vinea.errors import FormatError

METADATA = "__metadata__"
#: Each dtype's name in a header. complex128 has none, and is stored as pairs of float64.
CODES: dict[DType, str] = {
    dtypes.bool_: "BOOL",
    dtypes.bfloat16: "BF16",
    dtypes.complex64: "C64",
    **{dtype: f"I{dtype.bits}" for dtype in dtypes.SIGNED},
    **{dtype: f"U{dtype.bits}" for dtype in dtypes.UNSIGNED},
    **{dtype: f"F{dtype.bits}" for dtype in (dtypes.float16, dtypes.float32, dtypes.float64)},
}
BY_CODE = {code: dtype for dtype, code in CODES.items()}

_LENGTH_BYTES = 8
# What XLA and vector instructions want of memory that they use in place.
_ALIGNMENT = 64
_OTHER_KINDS = {
    b"PK\x03\x04": "a zip archive, such as a PyTorch checkpoint or an .npz file",
    b"\x93NUMPY": "an .npy file",
    b"version https://git-lfs": "a Git LFS pointer; fetch the real file with: git lfs pull",
}


def stored_bytes(array: NumpyArray) -> NumpyArray:
    """Return the elements' bytes in row-major order. Only an array in another layout is copied."""
    flat = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return np.minimum(flat, 1) if array.dtype == np.bool_ else flat


def write_container(file: BinaryIO, tensors: Mapping[str, NumpyArray], metadata: Mapping[str, str]) -> None:
    # There can be no gaps, so the order alone aligns the tensors.
    names = sorted(tensors, key=lambda name: -math.gcd(tensors[name].nbytes, _ALIGNMENT))
    header: dict[str, Any] = {METADATA: dict(metadata)} if metadata else {}
    offset = 0
    for name in names:
        array = tensors[name]
        code = CODES[dtypes.FROM_NUMPY[array.dtype]]
        header[name] = {"dtype": code, "shape": array.shape, "data_offsets": [offset, offset + array.nbytes]}
        offset += array.nbytes
    text = to_json(header).encode()
    text += b" " * (-(_LENGTH_BYTES + len(text)) % _ALIGNMENT)
    limits.HEADER_BYTES.check(len(text))
    file.write(len(text).to_bytes(_LENGTH_BYTES, "little") + text)
    for name in names:
        file.write(stored_bytes(tensors[name]).data)


def read_header(content: NumpyArray, kind: str = ".vinea") -> tuple[dict[str, Any], NumpyArray]:
    """Return the header of a file's bytes, and the bytes after it."""
    start = content[:64].tobytes()
    if len(start) <= _LENGTH_BYTES:
        raise FormatError(f"it is truncated or is not a {kind} file: it has only {len(start)} bytes")
    if start[_LENGTH_BYTES:][:1] != b"{":
        kinds = [other for magic, other in _OTHER_KINDS.items() if start.startswith(magic)]
        advice = ". Make one with Program.save or vinea convert" if kind == ".vinea" else ""
        raise FormatError(
            f"it is not a {kind} file, but {kinds[0]}"
            if kinds
            else f"it is not a {kind} file, or its start is damaged{advice}"
        )
    length = int.from_bytes(start[:_LENGTH_BYTES], "little")
    end = _LENGTH_BYTES + length
    if end > content.size and length > limits.HEADER_BYTES.most:
        raise FormatError(f"it is not a {kind} file, or its start is damaged")
    limits.HEADER_BYTES.check(length)
    if end > content.size:
        raise _truncated(end - content.size, "its header")
    try:
        return parse(content[_LENGTH_BYTES:end].tobytes().decode()), content[end:]
    except ValueError as error:
        raise damaged(f"its header is not valid JSON ({error})") from None


def read_tensors(header: Mapping[str, Any], data: NumpyArray) -> dict[str, NumpyArray]:
    """Return each tensor as a read-only view of `data`, which they must cover exactly."""
    entries = {name: _entry(name, entry) for name, entry in header.items() if name != METADATA}
    covered = 0
    for start, stop, *_ in sorted(entries.values(), key=lambda entry: entry[:2]):
        if start != covered:
            raise damaged("its tensors overlap or leave gaps")
        covered = stop
    if covered > data.size:
        raise _truncated(covered - data.size, "its weights")
    if covered < data.size:
        raise damaged(f"{data.size - covered:,} bytes follow the last tensor")
    tensors = {}
    for name, (start, stop, dtype, shape) in entries.items():
        array = data[start:stop].view(dtype).reshape(shape)
        # Another writer may have moved a tensor to an odd address, where kernels must not meet it.
        tensors[name] = array if array.flags.aligned else array.copy()
        tensors[name].flags.writeable = False
    return tensors


def _entry(name: str, entry: object) -> tuple[int, int, np.dtype[Any], list[int]]:
    match entry:
        case {"dtype": str(code), "shape": list(shape), "data_offsets": [start, stop]} if code in BY_CODE:
            limits.RANK.check(len(shape) - 1)
            dtype = dtypes.TO_NUMPY[BY_CODE[code]]
            is_whole = all(type(number) is int and 0 <= number < 2**63 for number in (start, stop, *shape))
            if is_whole and stop - start == math.prod(shape) * dtype.itemsize:
                return start, stop, dtype, shape
    raise damaged(f"the header's entry for the tensor {shown(name)} makes no sense")


def _truncated(missing: int, part: str) -> FormatError:
    return FormatError(f"it is truncated: {missing:,} bytes of {part} are missing. Copy or convert it again")
