"""The `.vinea` file: a safetensors file whose metadata holds the program as JSON."""

import contextlib
import hashlib
import io
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from vinea._core.backend import NumpyArray
from vinea._core.text import printable
from vinea._program.contents import Contents
from vinea._program.file.constants import check_tensors
from vinea._program.file.container import METADATA, read_header, read_tensors, write_container
from vinea._program.file.disk import file_bytes, replacing
from vinea._program.file.fields import damaged, expect, invalid, listed, newer, parse, shown, to_json
from vinea._program.file.reader import read_program
from vinea._program.file.writer import write_program
from vinea._version import __version__
from vinea.errors import FormatError, VineaError

FORMAT = "vinea"
VERSION = 1

_LONGEST_MESSAGE = 1_000


def write_file(contents: Contents, path: str | os.PathLike[str]) -> None:
    """Save a program. A file already at `path` stays whole until the new one is."""
    with refusing(f"cannot save the program to {os.fsdecode(path)!r}"):
        tensors, metadata = _encoded(contents)
        with replacing(os.fsdecode(path)) as file:
            write_container(file, tensors, metadata)


def read_file(path: str | os.PathLike[str]) -> Contents:
    """Load a program. Its weights are views of the mapped file."""
    name = os.fsdecode(path)
    with refusing(f"cannot load {name!r}"):
        return _decoded(file_bytes(name))


def to_bytes(contents: Contents) -> bytes:
    with refusing("cannot pickle the program"), io.BytesIO() as file:
        write_container(file, *_encoded(contents))
        return file.getvalue()


def from_bytes(content: bytes) -> Contents:
    with refusing("cannot unpickle the program"):
        return _decoded(np.frombuffer(content, np.uint8))


def _encoded(contents: Contents) -> tuple[dict[str, NumpyArray], dict[str, str]]:
    program, tensors = write_program(contents)
    text = to_json(program)
    # The reader has the last word on limits, so no file is written that it would refuse.
    read_program(parse(text), tensors)
    return tensors, {
        "format": FORMAT,
        "version": str(VERSION),
        "sha256": text_checksum(text),
        "program": text,
    }


def _decoded(content: NumpyArray) -> Contents:
    header, data = read_header(content)
    program = _program(header.get(METADATA))
    tensors = read_tensors(header, data)
    contents = read_program(program, tensors)
    check_tensors(listed(program, "constants", dict), tensors)
    return contents


def _program(metadata: Any) -> dict[str, Any]:
    """Return the program's JSON data, having checked the format, the version and the checksum."""
    if not isinstance(metadata, dict) or metadata.get("format") != FORMAT:
        raise FormatError(
            "it is not a .vinea file: it may be a safetensors file of weights, but holds no program. "
            "Make one from the model with vinea convert"
        )
    version, text = metadata.get("version"), metadata.get("program")
    if version != str(VERSION):
        if isinstance(version, str) and version.isdecimal() and version[0] in "123456789":
            raise newer(
                f"its format is version {shown(version)}, and Vinea {__version__} reads version {VERSION}"
            )
        raise damaged(f"its format's version is {shown(version)}")
    if not isinstance(text, str) or text_checksum(text) != metadata.get("sha256"):
        raise damaged("its program does not match its checksum")
    return expect(parse(text), dict, "the program")


def text_checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


@contextlib.contextmanager
def refusing(action: str) -> Iterator[None]:
    """Turn whatever a file's contents set off into one FormatError that is safe to print."""
    try:
        if sys.byteorder != "little":
            raise FormatError("the format is little-endian, and this machine is not")
        yield
    except (VineaError, ValueError, TypeError, ArithmeticError, SyntaxError, RecursionError) as error:
        problem = printable(str(error if isinstance(error, FormatError) else invalid(str(error))))
        problem = problem if len(problem) <= _LONGEST_MESSAGE else f"{problem[:_LONGEST_MESSAGE]}..."
        raise FormatError(f"{action}: {problem}") from None
