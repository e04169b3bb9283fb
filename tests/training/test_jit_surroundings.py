"""The less direct ways in which a jitted function reads, or writes, what is around it."""

import dataclasses
import enum
import functools
import types
import typing
import weakref

import numpy as np
import pytest

import vinea as vn
from tests.training.test_jit import counted

X = np.array(1.0)
GAIN = {"value": 1.0}


def gain(_self=None):
    return GAIN["value"]


@dataclasses.dataclass
class Record:
    gain = gain


class Row(typing.NamedTuple):
    def gain(self):
        return gain()


class Mode(enum.Enum):
    PLAIN = 1

    def gain(self):
        return gain()


class Attributed(dict):
    value = 1.0


class Derived(Attributed):
    pass


class Lazy:
    @functools.cached_property
    def value(self):
        return 1.0


def custom(forward, backward):
    function = vn.custom_vjp(forward)
    function.defvjp(lambda x: (x, None), lambda _, gradient: (backward(gradient),))
    return function


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (custom(lambda x: x * gain(), lambda gradient: gradient), ()),
        (vn.grad(custom(lambda x: x, lambda gradient: gradient * gain())), ()),
        (functools.singledispatch(lambda x: x * gain()), ()),
        (lambda x, view=types.MappingProxyType(GAIN): x * view["value"], ()),
        (lambda x, row=Row(): x * row.gain(), ()),  # noqa: B008
        *[(lambda x, given: x * given.gain(), (given,)) for given in (Record(), Row(), Mode.PLAIN)],
    ],
)
def test_code_that_is_reached_indirectly_is_watched(function, args, monkeypatch):
    run = vn.jit(function)
    assert run(X, *args) == 1
    monkeypatch.setitem(GAIN, "value", 2.0)
    assert run(X, *args) == 2


def with_value(holder):
    holder.value = 1.0
    return holder


@pytest.mark.parametrize(
    ("holder", "read"),
    [
        (types.SimpleNamespace(), lambda holder: getattr(holder, "value", 1.0)),
        (types.SimpleNamespace(value=1.0), lambda holder: sum(vars(holder).values())),
        (types.SimpleNamespace(value=1.0), lambda holder: sum(getattr(holder, key) for key in ("value",))),
        (with_value(lambda: None), lambda holder: holder.value),
        (Attributed(), lambda holder: holder.value),
        (Derived, lambda holder: holder.value),
        (Lazy(), lambda holder: holder.value),
    ],
)
def test_attributes_that_are_new_or_unnamed_are_watched(holder, read, monkeypatch):
    run, traces = counted(lambda x: x * read(holder))
    assert run(X) == run(X) == 1
    monkeypatch.setattr(holder, "value", 2.0, raising=False)
    assert run(X) == run(X) == 2 and len(traces) == 2


def test_a_weak_reference_is_followed():
    holder = with_value(Lazy())
    reference = weakref.ref(holder)
    run = vn.jit(lambda x: x * reference().value)
    assert run(X) == 1
    holder.value = 2.0
    assert run(X) == 2


def replacing(state):
    state.count = state.count + 1


def assigning(state):
    state.count[...] += 1


@pytest.mark.parametrize("advance", [replacing, assigning])
@pytest.mark.parametrize("zeros", [np.zeros, vn.zeros])
def test_an_array_that_the_function_advances_does_not_stand_still(advance, zeros):
    state = types.SimpleNamespace(count=zeros(1))
    run = vn.jit(lambda x: advance(state) or x * state.count)
    assert [run(X).item() for _ in range(3)] == [1, 2, 3]


def test_a_counter_causes_no_trace_of_its_own():
    counts = {}

    @vn.jit
    def run(x):
        counts["traces"] = counts.get("traces", 0) + 1
        return x

    for x in [X, X[None]] * 4:
        run(x)
    assert counts == {"traces": 2}


def test_a_global_that_only_shares_a_name_causes_no_trace(monkeypatch):
    run, traces = counted(lambda c: vn.sum(c.step + c["loss"], axis=None))
    for value in range(2):
        for name in ("step", "loss", "axis"):
            monkeypatch.setitem(globals(), name, value)
        run(vn.Container(step=X, loss=X))
    assert len(traces) == 1
