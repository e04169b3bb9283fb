"""A graph's constants, as named tensors with checksums."""

import hashlib
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import NumpyArray
from vinea._core.memory import release_pages
from vinea._graph.graph import Constant
from vinea._program.file import limits
from vinea._program.file.container import METADATA, stored_bytes
from vinea._program.file.fields import damaged, field, invalid, listed, optional, shown
from vinea._program.file.tagged import read_spec, write_spec


def write_constants(constants: Sequence[Constant]) -> tuple[list[dict[str, Any]], dict[str, NumpyArray]]:
    """Return a record for each constant, and the tensors to store. Shared memory is stored once."""
    limits.CONSTANTS.check(len(constants))
    taken = {METADATA, *(name for constant in constants for name in constant.names)}
    spare = (name for number in itertools.count() if (name := f"constant.{number}") not in taken)
    tensors: dict[str, NumpyArray] = {}
    stored: dict[Any, dict[str, str]] = {}
    records = []
    for constant in constants:
        array = constant.array
        memory = (array.ctypes.data, array.dtype, array.shape, array.strides)
        if memory not in stored:
            # A weight keeps its own name where it can, for other tools that open the file.
            usable = [name for name in constant.names if name.isprintable() and name not in (METADATA, "")]
            key = usable[0] if usable and usable[0] not in tensors else next(spare)
            tensors[key] = as_pairs(array) if constant.dtype is dtypes.complex128 else array
            stored[memory] = {"tensor": key, "sha256": checksum(stored_bytes(array))}
        naming = {"names": list(constant.names), "trainable": bool(constant.trainable)}
        naming |= {"frozen": True} if constant.frozen else {}
        records.append(write_spec(constant.spec) | naming | stored[memory])
    return records, tensors


def read_constants(records: Sequence[object], tensors: Mapping[str, NumpyArray]) -> list[Constant]:
    limits.CONSTANTS.check(len(records))
    if {field(record, "tensor", str) for record in records} != tensors.keys():
        raise damaged("its tensors are not those that its program lists")
    constants = [_constant(record, tensors) for record in records]
    names = [name for constant in constants for name in constant.names]
    if len(set(names)) != len(names):
        raise invalid("two weights have one name")
    return constants


def check_tensors(records: Sequence[object], tensors: Mapping[str, NumpyArray]) -> None:
    """Read every tensor once, and compare it with its checksum."""
    for key, saved in dict.fromkeys(
        (field(record, "tensor", str), field(record, "sha256", str)) for record in records
    ):
        content = tensors[key].reshape(-1).view(np.uint8)
        if checksum(content) != saved:
            raise damaged(f"the tensor {shown(key)} does not match its checksum")
        if tensors[key].dtype == np.bool_ and content.max(initial=0) > 1:
            raise invalid(f"the boolean tensor {shown(key)} holds bytes other than 0 and 1")
        release_pages([content])


def _constant(record: object, tensors: Mapping[str, NumpyArray]) -> Constant:
    key, spec = field(record, "tensor", str), read_spec(record, {})
    array = tensors[key]
    is_paired = spec.dtype is dtypes.complex128
    wanted = (dtypes.float64, (*spec.shape, 2)) if is_paired else (spec.dtype, spec.shape)
    if (dtypes.FROM_NUMPY[array.dtype], array.shape) != wanted:
        raise damaged(f"the tensor {shown(key)} has another dtype or shape than its program says")
    names, trainable = listed(record, "names", str), field(record, "trainable", bool)
    frozen = bool(optional(record, "frozen", bool))
    if trainable and frozen:
        raise invalid("a weight is both trainable and frozen")
    if (trainable or frozen) and not names:
        raise invalid(f"a {'frozen' if frozen else 'trainable'} weight has no name")
    return Constant(from_pairs(array) if is_paired else array, names, trainable, frozen)


def as_pairs(array: NumpyArray) -> NumpyArray:
    return stored_bytes(array).view(np.float64).reshape(*array.shape, 2)


def from_pairs(array: NumpyArray) -> NumpyArray:
    return array.reshape(-1).view(np.complex128).reshape(array.shape[:-1])


def checksum(content: NumpyArray) -> str:
    return hashlib.sha256(content.data).hexdigest()
