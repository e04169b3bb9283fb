"""Messages between a worker and its parent: one safetensors container, with JSON in its metadata."""

import io
import json
import math
from collections.abc import Callable
from typing import IO, Any

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import DType
from vinea._ops.container import Container
from vinea._program.file.container import METADATA, read_header, read_tensors, stored_bytes, write_container
from vinea.testing._code import Code, code_of

#: A worker's first bytes. What Python printed while it started comes before them, and is skipped.
GREETING = b"\n\0vinea worker\0\n"
_LENGTH_BYTES = 8


def pack(message: Any) -> bytes:
    tensors: dict[str, NumpyArray] = {}
    text = json.dumps(_encode(message, tensors), allow_nan=False)
    file = io.BytesIO()
    write_container(file, tensors, {"message": text})
    return file.tell().to_bytes(_LENGTH_BYTES, "little") + file.getvalue()


def read_frame(stream: IO[bytes]) -> bytes:
    length = int.from_bytes(_read_exactly(stream, _LENGTH_BYTES), "little")
    return _read_exactly(stream, length)


def unpack(frame: bytes, evaluate: Callable[[Code], Any] | None = None) -> Any:
    """Read a message. Only a worker has `evaluate`: a parent never runs what it is sent."""
    header, data = read_header(np.frombuffer(frame, np.uint8))
    tensors = read_tensors(header, data)

    def decode(item: Any) -> Any:
        match item:
            case list():
                return [decode(part) for part in item]
            case {"tuple": parts}:
                return tuple(decode(parts))
            case {"dict": pairs}:
                return dict(decode(pairs))
            case {"container": pairs}:
                return Container(decode(pairs))
            case {"array": name, "dtype": dtype, "shape": shape, "scalar": is_scalar}:
                array = tensors[name].reshape(-1).view(dtypes.TO_NUMPY[DType[dtype]]).reshape(shape).copy()
                return array[()] if is_scalar else array
            case {"float": text}:
                return float(text)
            case {"complex": parts}:
                return complex(*decode(parts))
            case {"slice": parts}:
                return slice(*decode(parts))
            case {"dtype": name}:
                return DType[name]
            case {"code": [statements, expression, roots]} if evaluate is not None:
                return evaluate(Code(tuple(statements), expression, roots))
            case dict():
                raise ValueError(f"a message holds an unexpected {list(item)}")
        return item

    return decode(json.loads(header[METADATA]["message"]))


def _encode(value: Any, tensors: dict[str, NumpyArray]) -> Any:
    def each(items: Any) -> list[Any]:
        return [_encode(item, tensors) for item in items]

    if isinstance(value, (np.ndarray, np.generic)):
        dtype, name = dtypes.as_dtype(value.dtype), str(len(tensors))
        array = np.asarray(value, dtypes.TO_NUMPY[dtype])
        tensors[name] = stored_bytes(array).view(np.float64) if dtype is dtypes.complex128 else array
        return {
            "array": name,
            "dtype": str(dtype),
            "shape": array.shape,
            "scalar": isinstance(value, np.generic),
        }
    if value is None or type(value) in (bool, int, str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": str(value)}
    if isinstance(value, complex):
        return {"complex": each([value.real, value.imag])}
    if isinstance(value, DType):
        return {"dtype": str(value)}
    if isinstance(value, slice):
        return {"slice": each([value.start, value.stop, value.step])}
    if type(value) is list:
        return each(value)
    if type(value) is tuple:
        return {"tuple": each(value)}
    if type(value) in (dict, Container):
        return {"dict" if type(value) is dict else "container": [each(pair) for pair in value.items()]}
    code = value if isinstance(value, Code) else code_of(value)
    return {"code": [code.statements, code.expression, code.roots]}


def _read_exactly(stream: IO[bytes], count: int) -> bytes:
    data = stream.read(count)
    if len(data) < count:
        raise EOFError
    return data
