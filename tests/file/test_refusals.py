"""A bad file gives a FormatError that says what is wrong with it."""

import os
import random

import numpy as np
import pytest
from safetensors.numpy import save

import vinea as vn
from tests.file.editing import FIXTURE, join, node_named, program_of, split, with_program
from vinea._program.file import limits

GOOD = FIXTURE.read_bytes()


@pytest.fixture
def load(tmp_path):
    def load_bytes(content):
        (path := tmp_path / "model.vinea").write_bytes(content)
        return vn.load(path)

    return load_bytes


def with_metadata(**changes):
    header, data = split(GOOD)
    header["__metadata__"] |= changes
    return join(header, data)


def with_tensor(name, **changes):
    header, data = split(GOOD)
    header[name] = header.get(name, {}) | changes
    return join(header, data)


BAD_FILES = {
    "empty": (b"", "truncated"),
    "text": (b"hello, this is not a model", "not a .vinea file"),
    "zip": (b"PK\x03\x04" + bytes(99), "PyTorch checkpoint"),
    "pointer": (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "weights": (save({"w": np.ones(2)}), "safetensors file of weights"),
    "weights with metadata": (save({"w": np.ones(2)}, {"format": "pt"}), "safetensors file of weights"),
    "huge length": (b"\xff" * 8 + GOOD[8:], "start is damaged"),
    "newer": (with_metadata(version="2", program=None), "newer Vinea: its format is version '2'"),
    "no version": (with_metadata(version=None), "damaged"),
    "edited program": (GOOD.replace(b"subtract", b"multiply"), "program does not match its checksum"),
    "edited weight": (GOOD[:-1] + bytes([GOOD[-1] ^ 1]), "tensor .* does not match its checksum"),
    "longer": (GOOD + b"\0", "follow the last tensor"),
    "other dtype": (with_tensor("mix.weight", dtype="I32"), "another dtype or shape"),
    "other shape": (with_tensor("mix.weight", shape=[2, 8]), "another dtype or shape"),
    "overlap": (with_tensor("mix.bias", data_offsets=[0, 16]), "overlap"),
    "extra tensor": (with_tensor("x", dtype="U8", shape=[0], data_offsets=[0, 0]), "not those that"),
    "deep header": (join('{"a":' + "[" * 10**5, b""), "nested too deeply"),
    "repeated key": (join('{"a":1,"a":2}', b""), "repeated"),
    "deep program": (with_program(GOOD, "[" * 10**5), "nested too deeply"),
    "no program": (with_program(GOOD, "[]"), "must be an object"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_files(name, load):
    content, message = BAD_FILES[name]
    with pytest.raises(vn.FormatError, match=f"model.vinea.*{message}"):
        load(content)


def test_what_is_not_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path, tmp_path / "pipe"):
        with pytest.raises(vn.FormatError, match="a folder, a pipe or a device"):
            vn.load(path)
    with pytest.raises(FileNotFoundError):
        vn.load(tmp_path / "absent.vinea")


def test_truncated_anywhere(load):
    for length in [*range(12), *range(12, len(GOOD), 97), len(GOOD) - 1]:
        with pytest.raises(vn.FormatError, match="truncated"):
            load(GOOD[:length])


def test_any_flipped_bit_is_noticed(load):
    generator = random.Random(0)
    for place in [*range(130), *generator.sample(range(len(GOOD)), 500)]:
        content = bytearray(GOOD)
        content[place] ^= 1 << generator.randrange(8)
        with pytest.raises(vn.FormatError):
            load(content)


def argument(op, **changes):
    return lambda program: node_named(program, op)["args"].update(changes)


def node(name, **changes):
    return lambda program: node_named(program, name).update(changes)


def inner_value(program):
    program["outputs"][0] = node_named(program, "cond")["args"]["if_true"]["region"]["outputs"][0]


BAD_PROGRAMS = {
    "unknown op": (node("relu", op="teleport\n\x1b"), r"newer Vinea: it uses the op 'teleport\\n\\x1b'"),
    "unknown parameter": (argument("relu", leak=1), "newer Vinea: it gives relu the parameter 'leak'"),
    "unknown tag": (argument("gelu", approximate={"pickle": ""}), "newer Vinea: .* 'pickle'"),
    "unknown dtype": (lambda program: program["inputs"][0].update(dtype="int4"), "newer Vinea: .* 'int4'"),
    "missing operand": (node("relu", args={}), "not given its x"),
    "null operand": (argument("relu", x=None), "must be an integer"),
    "later operand": (lambda program: program["nodes"].reverse(), "before it is defined"),
    "value of a region": (inner_value, "outside the trace, branch or loop"),
    "defined twice": (lambda program: program["constants"][0].update(id=0), "defined twice"),
    "axis": (argument("softmax", axis=3), "axis 3 is out of range"),
    "choice": (argument("gelu", approximate="os.system"), "expected one of"),
    "flag": (argument("max_pool2d", ceil_mode="yes"), "must be true or false"),
    "dtype for a flag": (argument("max_pool2d", ceil_mode={"dtype": "int8"}), "must be true or false"),
    "text for a number": (argument("layer_norm", eps="small"), "layer_norm, is refused"),
    "text to fill with": (argument("fill", value="1"), "must be a number"),
    "float indices": (argument("gather", indices=1), "indices cannot be float32"),
    "unpromoted": (argument("divide", x2=0), "do not have the dtype"),
    "slice past the end": (argument("slice_axis", stop=99), "slice_axis"),
    "wrong result": (node("relu", results=[{"id": 99, "dtype": "float32", "shape": [1]}]), "the file says"),
    "right at the example only": (argument("reshape", shape={"tuple": [6]}), "reshape, needs .* fails at"),
    "fact outside its branch": (
        argument("cond_on_sizes", condition={"size": [">", "batch", 1]}),
        "fails at batch",
    ),
    "region's inputs": (argument("while_loop", carry=[0]), "a region takes 2 arrays, but is given 1"),
    "region for a number": (argument("layer_norm", eps={"region": {}}), "'region'"),
    "unnamed size": (node("true_positions", new_sizes=[]), "has no name"),
    "size named as a dim": (node("true_positions", new_sizes=["batch"]), "two sizes have one name"),
    "size that is not the length": (
        lambda program: node_named(program, "true_positions")["results"][0].update(shape=[0]),
        "must be the size that it defines",
    ),
    "size from nowhere": (node("reshape", new_sizes=["v"]), "does not define the size"),
    "size before its node": (argument("reshape", shape={"size": "u0"}), "unknown dim 'u0'"),
    "code for a dim": (lambda program: program["dims"][0].update(name="__import__('os')"), "identifier"),
    "dim of no input": (lambda program: program["dims"].append({"name": "k", "min": 1}), "no input gives"),
    "example out of range": (lambda program: program["dims"][0].update(example=99), "outside its range"),
    "slots": (lambda program: program.update(results={"slot": 0}), "each output once"),
    "code for a class": (
        lambda program: program.update(results={"namedtuple": {"name": "a()", "fields": [], "items": []}}),
        "identifiers",
    ),
    "one name": (lambda program: program["constants"][1].update(names=["head.weight"]), "one name"),
    "too many nodes": (lambda program: program.update(nodes=[0] * 250_001), "limit of 250,000 nodes"),
    "rank": (lambda program: program["inputs"][0].update(shape=[1] * 33), "limit of 32 axes"),
}


@pytest.mark.parametrize("name", BAD_PROGRAMS)
def test_bad_programs_with_a_good_checksum(name, load):
    edit, message = BAD_PROGRAMS[name]
    edit(program := program_of(GOOD))
    with pytest.raises(vn.FormatError, match=message) as caught:
        load(with_program(GOOD, program))
    assert str(caught.value).isprintable()


def test_the_work_of_checking_one_op_is_limited(load, monkeypatch):
    monkeypatch.setattr(limits, "BODY_STEPS", limits.BODY_STEPS._replace(most=5))
    with pytest.raises(vn.FormatError, match="limit of 5 primitive steps"):
        load(GOOD)
