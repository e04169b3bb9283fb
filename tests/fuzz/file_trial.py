"""Spoils a good `.vinea` file, and demands a `FormatError` or a program that is well formed."""

import contextlib
import functools
import math
import random
import tempfile
import traceback
from pathlib import Path

import numpy as np

import vinea as vn
from tests.file.editing import FIXTURE, join, program_of, split, with_program
from tests.fuzz import mutations
from tests.fuzz.blocks import draw
from tests.fuzz.programs import generate
from tests.fuzz.watchdog import Hang, at_most
from tests.ops.runner import as_function, one_for_each_sample, op_names, quiet
from tests.ops.test_traced import export_dynamic
from vinea._core.nest import leaves
from vinea._graph.verifier import verify_graph
from vinea._ops import OPS
from vinea._shapes import evaluate, roots

#: This many seeds in a row spoil the same file.
SEEDS_PER_FILE = 200

_MOST_SECONDS = 20
_LOOP_SECONDS = 0.2
_MOST_ELEMENTS = 1_000_000
_OP_NAMES = [name for name in op_names() if OPS[name].user_key is None]


@functools.cache
def _folder():
    return tempfile.TemporaryDirectory()


def _saved(program):
    program.save(path := Path(_folder().name, "saved.vinea"))
    return path.read_bytes()


def _loaded(content):
    (path := Path(_folder().name, "spoiled.vinea")).write_bytes(content)
    return vn.load(path)


@functools.lru_cache(maxsize=1)
def good_file(number):
    """Return the file of a random program, or of one op's sample. Each op has its turn."""
    if number % 50 == 0:
        return FIXTURE.read_bytes()
    if number % 3 == 0:
        try:
            return _saved(generate(number).export())
        except vn.ConstraintError:
            return FIXTURE.read_bytes()
    op = OPS[_OP_NAMES[(number - number // 3) * 101 % len(_OP_NAMES)]]
    case = random.Random(number).choice([case for case in one_for_each_sample(op) if not case.sample.error])
    return _saved(export_dynamic(*as_function(case)))


@functools.lru_cache(maxsize=1)
def _spellings(good):
    """Return the file as each kind of mutation writes it if it happens to change nothing."""
    return good, join(*split(good)), with_program(good, program_of(good))


def failure_of(seed, tally):
    """Return None, or the seed and what went wrong."""
    chooser, good = random.Random(seed), good_file(seed // SEEDS_PER_FILE)
    content = good
    while content in _spellings(good):
        mutation = chooser.choice(mutations.ACCIDENTS + mutations.FORGERIES)
        content = mutation(chooser, good)
    try:
        with at_most(_MOST_SECONDS), quiet():
            tally[_outcome(content, good, mutation in mutations.ACCIDENTS)] += 1
    except (Exception, Hang):
        changes = "" if mutation in mutations.ACCIDENTS else _changes(program_of(good), program_of(content))
        return f"File {seed} fails after {mutation.__name__}:\n{changes}{traceback.format_exc(limit=-4)}"
    return None


def _changes(old, new, path="program"):
    if repr(old) == repr(new):
        return ""
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        return "".join(_changes(old[key], new[key], f"{old.get('op', path)}.{key}") for key in old)
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return "".join(
            _changes(*pair, f"{path}[{place}]") for place, pair in enumerate(zip(old, new, strict=True))
        )
    return f"{path}: {old!r:.200} became {new!r:.200}\n"


def _outcome(content, good, is_accident):
    try:
        program = _loaded(content)
    except vn.FormatError as error:
        assert str(error).isprintable(), repr(error)
        return "refused"
    if is_accident:
        assert _saved(program) == _saved(_loaded(good)), "it loads as another program"
        return "unchanged"
    assert all(line.isprintable() for line in f"{program!r}\n{program}".split("\n")), repr(str(program))
    with program._contents.environment():
        verify_graph(program._contents.graph)
    try:
        return _run(program)
    except vn.VineaError:
        return "valid, and refused a call"


def _run(program):
    """Run it at its example's sizes, and demand the shapes and dtypes that it declares."""
    sizes = {name: program._contents.example_sizes.get(name, dim.min) for name, dim in program.dims.items()}
    graph = program.decompose()._contents.graph
    values = [*graph.inputs, *[value for node in graph.walk() for value in node.results]]
    if any(_extent(value.shape, sizes) > _MOST_ELEMENTS for value in values):
        return "valid, and too large to run"
    arrays = [_input(value, sizes) for value in graph.inputs]
    run = program.to("numpy")
    args, kwargs = program._contents.signature.unflatten(arrays)
    has_loop = any(node.op.name == "while_loop" for node in graph.walk())
    try:
        with at_most(_LOOP_SECONDS) if has_loop else contextlib.nullcontext():
            results = [leaf for leaf in leaves(run(*args, **kwargs)) if isinstance(leaf, np.ndarray)]
    except Hang:
        # A changed loop is a valid program, and may be one that never ends.
        if has_loop:
            return "valid, and loops"
        raise
    except MemoryError:
        # So is one whose data ask for a huge array.
        if any(node.op.data_dependent for node in graph.walk()):
            return "valid, and too large to run"
        raise
    except IndexError:
        # A file may hand these indices that no node has checked.
        if any(node.op.name in ("gather", "scatter") for node in graph.walk()):
            return "valid, and refused a call"
        raise
    for found, value in zip(results, graph.outputs, strict=True):
        assert (found.dtype.name, found.ndim) == (value.dtype.name, value.ndim), f"{found!r} for {value.spec}"
        for size, declared in zip(found.shape, value.shape, strict=True):
            is_known = all(root.name in sizes for root in roots(declared))
            assert not is_known or size == evaluate(declared, sizes), f"{found.shape} for {value.spec}"
    return "valid, and ran"


def _extent(shape, sizes):
    """Count an empty axis as 1, and a size that depends on data as small."""
    known = {root.name: 2 for size in shape for root in roots(size)} | sizes
    return math.prod(max(evaluate(size, known), 1) for size in shape)


def _input(value, sizes):
    shape, dtype = [evaluate(size, sizes) for size in value.shape], np.dtype(value.dtype.name)
    if min(shape, default=0) < 0:
        raise vn.InputError("no array has this shape")
    # Integers are 0 and 1, which most ops take as indices.
    return draw(0, shape, "bool" if dtype.kind in "biu" else "float32").astype(dtype)
