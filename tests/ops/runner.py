"""Takes an op's samples through a backend and compares each result with the op's reference."""

import contextlib
import functools
import warnings
from dataclasses import dataclass

import numpy as np
import pytest

import vinea as vn
from tests.ops.references import reference_for
from vinea._core import dtypes
from vinea._core.nest import leaves, map_nest
from vinea._core.op import OPS, Op
from vinea._core.registry import backend_of, get_backend
from vinea._core.routes import force_bodies
from vinea._core.samples import Sample
from vinea._core.wrapper import unwrap
from vinea.testing._calls import strided

#: Relative error allowed in a result of each dtype: some tens of roundings, and two for half precision.
TOLERANCE = {"float16": 2e-3, "bfloat16": 1.6e-2, "float32": 4e-6, "float64": 1e-13}
_PREFERRED = [vn.float32, vn.int32, vn.complex64, vn.bool, vn.int64, *vn.DType]


@dataclass(frozen=True)
class Case:
    op: Op
    number: int
    dtype: vn.DType

    def __str__(self):
        return f"{self.op.name} sample {self.number} in {self.dtype}"

    @property
    def sample(self) -> Sample:
        return self.op.samples[self.number]

    @property
    def computed_in(self):
        return self.op.lift(self.dtype) if self.op.lift else self.dtype

    def draw(self):
        return self.sample.draw(self.dtype, seed=self.number)


def cases(op, *, every):
    """Each sample in one dtype, and with `every` in all. Without, each dtype still gets one sample."""
    native = [dtype for dtype in dict.fromkeys(_PREFERRED) if dtype in op.dtypes]
    lifted = [
        dtype for dtype in vn.DType if dtype not in op.dtypes and op.lift and op.lift(dtype) in op.dtypes
    ]
    # Integers that only become floats are worth one look, and not with the samples that go near poles.
    lifted = [dtype for dtype in lifted if op.lift is not dtypes.floating_of]
    found = [
        Case(op, number, dtype)
        for number, sample in enumerate(op.samples)
        for dtype in native + lifted
        if dtype in sample.dtypes
    ]
    if every:
        return found
    first_of_sample = {case.number: case for case in reversed(found)}
    first_of_dtype = {case.dtype: case for case in reversed(found)}
    return [case for case in found if case in (first_of_sample[case.number], first_of_dtype[case.dtype])]


def one_for_each_sample(op):
    return list({case.number: case for case in reversed(cases(op, every=False))}.values())[::-1]


def is_array(value):
    return isinstance(value, np.ndarray)


def dtypes_used(case):
    """Return the name of every dtype that the case takes and gives."""
    used = [case.dtype, case.computed_in, *leaves(case.draw())]
    if case.sample.error is None:
        used += expected(case)
    return {
        str(getattr(value, "dtype", value))
        for value in used
        if is_array(value) or isinstance(value, vn.DType)
    }


def as_function(case):
    """Return a function of the sample's arrays alone, and those arrays."""
    drawn = case.draw()

    def function(*arrays):
        remaining = list(reversed(arrays))
        args, kwargs = map_nest(lambda value: remaining.pop() if is_array(value) else value, drawn)
        return case.op.entry(*args, **kwargs)

    return function, [value for value in leaves(drawn) if is_array(value)]


def storable(case, backend):
    """Whether the backend can hold every dtype that the case takes and gives."""
    names, framework = dtypes_used(case), get_backend(backend)
    try:
        narrowed = {name for name in names if framework.narrow(vn.DType[name]) is not vn.DType[name]}
    except vn.DTypeError:
        return False
    # With 32-bit integers standing in, only indices may be 64-bit.
    return not narrowed or (narrowed == {"int64"} and case.dtype.bits <= 32 and case.computed_in.bits <= 32)


@functools.cache
def expected(case):
    reference = reference_for(case.op.name)

    def prepare(value):
        if isinstance(value, vn.DType):
            wide = {"real floating": "float64", "complex floating": "complex128"}
            return str(value) if reference.exact else wide.get(value.kind, str(value))
        if is_array(value) and not reference.exact and vn.DType[value.dtype.name] in dtypes.FLOATING:
            return value.astype("complex128" if value.dtype.kind == "c" else "float64")
        return value

    def finish(value):
        value = np.asarray(value)
        if reference.exact or value.dtype.kind not in "fc":
            return value
        working = dtypes.floating_of(case.computed_in)
        return value.astype(
            str(dtypes.complex_of(working) if value.dtype.kind == "c" else dtypes.real_of(working))
        )

    args, kwargs = map_nest(prepare, case.draw())
    with quiet():
        return [finish(value) for value in leaves(reference.function(*args, **kwargs))]


@contextlib.contextmanager
def quiet():
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


def check_results(case, results, backend):
    reference = reference_for(case.op.name)
    natives = [unwrap(value) for value in leaves(results)]
    assert all(backend_of(value) is get_backend(backend) for value in natives), [
        type(item) for item in natives
    ]
    assert not any(isinstance(value, np.generic) for value in natives), (
        "a NumPy scalar instead of a 0-d array"
    )
    found, wanted = [np.asarray(vn.to_numpy(value)) for value in natives], expected(case)
    assert [(str(value.dtype), value.shape) for value in found] == [
        (str(get_backend(backend).narrow(vn.DType[value.dtype.name])), value.shape) for value in wanted
    ]
    if reference.canonical:
        found, wanted = reference.canonical(*found), reference.canonical(*wanted)
    for mine, theirs in zip(found, wanted, strict=True):
        assert_close(
            mine, theirs, elementwise=case.op.elementwise, exact=reference.exact and case.op.elementwise
        )
        if case.op.elementwise and not reference.free_zeros and theirs.dtype.kind in "fV":
            zeros = theirs == 0
            assert (np.signbit(mine[zeros]) == np.signbit(theirs[zeros])).all(), f"signs of zeros: {mine}"


def assert_close(found, wanted, *, elementwise=False, exact=False):
    """Compare elementwise results each on its own scale, and others on the scale of the largest."""
    dtype = vn.DType[wanted.dtype.name]
    if dtype not in dtypes.FLOATING:
        np.testing.assert_array_equal(found, wanted)
        return
    tolerance = 0 if exact else TOLERANCE[str(dtypes.real_of(dtype))]
    wide = "complex128" if dtype in dtypes.COMPLEX else "float64"
    found, wanted = found.astype(wide), wanted.astype(wide)
    largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    # Results that JAX and TensorFlow flush to zero are below this floor.
    floor = max(
        tolerance * (min(largest, 1) / 8 if elementwise else largest), 2e-38 if dtype.bits <= 32 else 3e-308
    )
    np.testing.assert_allclose(found, wanted, rtol=tolerance, atol=floor)


def check_eager(case, backend, *, by_body=False, views=False):
    drawn = case.draw()
    place = strided if views else vn.to_backend
    args, kwargs = map_nest(lambda value: place(value, backend) if is_array(value) else value, drawn)
    with vn.use_backend(backend), force_bodies() if by_body else contextlib.nullcontext(), quiet():
        if case.sample.error:
            with pytest.raises(case.sample.error) as caught:
                case.op.entry(*args, **kwargs)
            assert isinstance(caught.value, vn.VineaError)
            return
        results = case.op.entry(*args, **kwargs)
    check_results(case, results, backend)
    for given, original in zip(leaves((args, kwargs)), leaves(case.draw()), strict=True):
        if is_array(original):
            assert vn.to_numpy(given).astype(original.dtype).tobytes() == original.tobytes(), (
                "an input was changed"
            )


def run_all(checks):
    """Run every (label, check), and fail once with all that went wrong."""
    failures = []
    for label, check in checks:
        try:
            check()
        except (Exception, pytest.fail.Exception) as error:
            failures.append((f"{label}: {type(error).__name__}: {str(error).strip()[:500]}", error))
    if failures:
        shown = "\n".join(text for text, _ in failures[:6])
        others = ", ".join(text.partition(":")[0] for text, _ in failures[6:40])
        raise AssertionError(f"{len(failures)} cases failed\n{shown}\n{others}") from failures[0][1]


def op_names():
    return sorted(name for name, op in OPS.items() if op.samples)
