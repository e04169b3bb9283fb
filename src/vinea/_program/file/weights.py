"""A Container as a safetensors file: each array under its dotted path, and the nesting in the metadata."""

import os
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.dispatch import native_order
from vinea._core.nest import leaves
from vinea._core.spec import Spec
from vinea._ops.container import Container
from vinea._ops.conversion import to_numpy
from vinea._program.file import refusing, text_checksum
from vinea._program.file.constants import as_pairs, checksum, from_pairs
from vinea._program.file.container import METADATA, read_header, read_tensors, stored_bytes, write_container
from vinea._program.file.disk import file_bytes, replacing
from vinea._program.file.fields import damaged, field, listed, parse, shown, to_json
from vinea._program.file.tagged import read_spec, read_value, write_spec, write_value
from vinea._program.templates import Slot, fill_template, make_template
from vinea.errors import FormatError

_NESTING, _CHECKSUM = "vinea.container", "vinea.sha256"
_KIND = "safetensors"


def write_weights(container: Container, path: str | os.PathLike[str]) -> None:
    name = os.fsdecode(path)
    found: list[tuple[str, Any]] = []
    template = make_template(to_numpy(container), "", found)
    with refusing(f"cannot save the Container to {name!r}"):
        tensors, records = {}, []
        for key, leaf in found:
            if key == METADATA or not key.isprintable():
                raise FormatError(f"a safetensors file cannot hold a tensor named {shown(key)}")
            array = native_order(leaf)
            is_paired = dtypes.as_dtype(array.dtype) is dtypes.complex128
            tensors[key] = as_pairs(array) if is_paired else array
            spec = write_spec(Spec(array.shape, array.dtype))
            records.append({"tensor": key, **spec, "sha256": checksum(stored_bytes(array))})
        text = to_json({"nest": write_value(template), "arrays": records})
        # The reader has the last word on limits.
        _template(parse(text), len(records))
        with replacing(name) as file:
            # Transformers refuses a file whose metadata names no format.
            write_container(file, tensors, {"format": "pt", _NESTING: text, _CHECKSUM: text_checksum(text)})


def read_weights(path: str | os.PathLike[str]) -> Container:
    """Return read-only views of the file. One from another writer is nested by the dots in its names."""
    name = os.fsdecode(path)
    with refusing(f"cannot load {name!r}"):
        header, data = read_header(file_bytes(name, _KIND), _KIND)
        tensors = read_tensors(header, data)
        metadata = header.get(METADATA)
        if not isinstance(metadata, dict) or not metadata.keys() & {_NESTING, _CHECKSUM}:
            return Container(tensors)
        text = metadata.get(_NESTING)
        if not isinstance(text, str) or text_checksum(text) != metadata.get(_CHECKSUM):
            raise damaged("its nesting does not match its checksum")
        nesting = parse(text)
        records = listed(nesting, "arrays", dict)
        if {field(record, "tensor", str) for record in records} != tensors.keys():
            raise damaged("its tensors are not those that were saved")
        arrays = [_array(record, tensors[record["tensor"]]) for record in records]
        return Container(fill_template(_template(nesting, len(arrays)), arrays))


def _template(nesting: Any, count: int) -> Any:
    template = read_value(field(nesting, "nest", dict), {}, template=True)
    if [leaf.index for leaf in leaves(template) if isinstance(leaf, Slot)] != list(range(count)):
        raise damaged("its nesting does not hold each tensor once")
    return template


def _array(record: dict[str, Any], tensor: Any) -> Any:
    spec = read_spec(record, {})
    is_paired = spec.dtype is dtypes.complex128 and tensor.dtype == np.float64
    array = from_pairs(tensor) if is_paired else tensor
    if Spec(array.shape, array.dtype) != spec:
        raise damaged(
            f"the tensor {shown(record['tensor'])} does not match the dtype and shape that were saved"
        )
    if checksum(tensor.reshape(-1).view(np.uint8)) != field(record, "sha256", str):
        raise damaged(f"the tensor {shown(record['tensor'])} does not match its checksum")
    return array
