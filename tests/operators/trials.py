"""One of PyTorch's samples, exported, and what becomes of it on a backend."""

import re
from typing import Any, NamedTuple

import numpy as np

import vinea as vn
from tests.operators.freedoms import FREEDOMS
from tests.support.backends import activated

#: From the best to the worst. An operator gets the worst of its samples.
VERDICTS = ("matches", "not captured", "refused", "crashes", "differs")


class Outcome(NamedTuple):
    verdict: str
    detail: str = ""


class Choice(NamedTuple):
    """Which samples of each operator to take, and how to export them."""

    dtype: str
    count: int
    #: Draws the samples at random. Without it they are the first.
    seed: int | None
    #: The longest axes are left free, and the program also runs with them cut short.
    free: bool


class Case(NamedTuple):
    inputs: list
    expected: list


class Trial(NamedTuple):
    operator: str
    number: int
    is_elementwise: bool
    cases: list[Case]
    #: The program, or why there is none.
    exported: Any


def failure(error):
    detail = f"{type(error).__name__}: " + re.sub(r"\s+", " ", str(error))[:400]
    return Outcome("refused" if isinstance(error, vn.VineaError) else "crashes", detail)


def run(trial, setting):
    if isinstance(trial.exported, Outcome):
        return trial.exported
    try:
        with activated(setting) as backend:
            model = trial.exported.to(backend)
            results = [model(*case.inputs) for case in trial.cases]
    except Exception as error:
        return failure(error)
    for case, found in zip(trial.cases, results, strict=True):
        if difference := _difference(trial, _narrowed(case) if setting == "x32" else case, found):
            return Outcome("differs", difference)
    return Outcome("matches")


def _narrowed(case):
    """With JAX's 64-bit switch off, int64 runs as int32."""
    expected = [x.astype("int32") if getattr(x, "dtype", None) == "int64" else x for x in case.expected]
    return case._replace(expected=expected)


def _difference(trial, case, results):
    found = [np.asarray(x if isinstance(x, (int, float, complex)) else vn.to_numpy(x)) for x in results]
    expected = [np.asarray(x) for x in case.expected]
    if len(found) != len(expected):
        return f"{len(found)} results, not {len(expected)}"
    for place, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
        # A Python number has no width.
        is_typed = isinstance(case.expected[place], np.ndarray)
        if ours.shape != theirs.shape or (is_typed and ours.dtype != theirs.dtype):
            return f"result {place} is {ours.dtype}{ours.shape}, not {theirs.dtype}{theirs.shape}"
    if invariants := FREEDOMS.get(trial.operator):
        found, expected = invariants(*found), invariants(*expected)
    for place, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
        wrong = ~_is_close(ours, theirs, trial.is_elementwise)
        if wrong.any():
            return (
                f"result {place} has {ours[wrong][:4]} for {theirs[wrong][:4]}, {wrong.sum()} of {wrong.size}"
            )
    return None


def _is_close(ours, theirs, is_elementwise):
    if theirs.dtype.kind in "biu":
        return np.asarray(ours == theirs)
    share = 1e-2 if theirs.dtype.itemsize == 2 else 5e-5
    ours, theirs = ours.astype(np.complex128), theirs.astype(np.complex128)
    scale = abs(theirs) if is_elementwise else abs(theirs[np.isfinite(theirs)]).max(initial=0)
    with np.errstate(invalid="ignore"):
        is_near = np.isfinite(theirs) & (abs(ours - theirs) <= share * scale + 1e-5)
    return np.asarray(is_near | (ours == theirs) | (np.isnan(ours) & np.isnan(theirs)))
