"""Runs calls on one backend, in this process or inside a worker, and says what happened as plain data.

An outcome is a dict. It has `values`, the results' leaves by path, and perhaps `gradients`; or `error`;
or `fault`, for a broken promise that needs no reference; or `skipped`, with the reason.
"""

import contextlib
import platform
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vinea import errors
from vinea._core import dtypes, routes
from vinea._core.dtypes import DType
from vinea._core.mapping import first_tree
from vinea._core.nest import leaves, like_mapping, map_nest
from vinea._core.op import map_results
from vinea._core.registry import backend_of, get_backend
from vinea._core.scope import Scope
from vinea._core.wrapper import unwrap, wrap
from vinea._ops.container import Container
from vinea._ops.conversion import to_backend, to_numpy
from vinea._ops.portable import portable
from vinea._program.export import export
from vinea._program.program import Program
from vinea._program.support import queries
from vinea._program.support.attempts import Attempt, attempt, quiet
from vinea._program.support.examples import leading_dtypes, sample_of
from vinea._program.support.subjects import FunctionSubject
from vinea._program.support.target import target_for
from vinea._program.support.watching import StandIn, Watch
from vinea._program.templates import STATIC_TYPES, is_array, named_leaves
from vinea.errors import ConstraintError, DTypeError, TracingError, UnsupportedError, VineaError
from vinea.testing import _calls, _freedoms, _gradients
from vinea.testing._calls import Call, arrays_of, with_arrays

Outcome = dict[str, Any]

#: The ways in which a call's arrays can arrive.
WAYS = ("array", "native", "strided", "nest", "container", "out", "traced", "bodies", "gradients", "grad")
QUERIES = {name: value for name, value in vars(queries).items() if name.startswith("function_")}


class _Skipped(Exception):
    """This way does not apply to the call."""


class _Fault(Exception):
    """The call broke a promise."""


class Session:
    def __init__(self, backend: str) -> None:
        self._framework = get_backend(backend)
        self._lowered: weakref.WeakKeyDictionary[Program, Any] = weakref.WeakKeyDictionary()

    @property
    def facts(self) -> dict[str, Any]:
        """`stored` maps each dtype that the backend takes to the one that it keeps such values in."""
        framework, stored = self._framework, {}
        for dtype in DType:
            with contextlib.suppress(DTypeError):
                stored[dtype] = framework.narrow(dtype)
        return {
            "backend": framework.name,
            "version": str(framework.version),
            "numpy": np.__version__,
            "python": platform.python_version(),
            "has_gradients": framework.has_gradients,
            "stored": stored,
        }

    def call(self, fn: Any, args: Any, kwargs: Any) -> Any:
        args, kwargs = _calls.swap_arrays(self._place, (args, kwargs))
        with Scope(self._framework):
            return _portable_results(self._runnable(fn)(*args, **kwargs))

    def query(self, name: str, fn: Any, options: dict[str, Any]) -> Any:
        return _answer_as_data(QUERIES[name](fn, **{**options, "backend": self._framework.name}))

    def weights(self, kind: Any, call: Call) -> dict[str, Any] | None:
        """Return the arrays that a new instance holds, or None if there can be no instance."""
        with contextlib.suppress(Exception), Scope(self._framework), quiet():
            held = _calls.held_arrays(_calls.construct(kind, call, self._framework))
            return {path: np.array(to_numpy(x)) for path, x in held.items()}
        return None

    def routes(self, fn: Any, calls: Sequence[Call]) -> list[str | None]:
        """Return the route that an op takes in each call, or None if it refuses it. Nothing is computed."""
        target, op = target_for(self._framework), FunctionSubject(fn).op
        assert op is not None
        found = []
        for call in calls:
            watch = Watch(target, explains=True)
            # The route is chosen before a body runs, which may need values.
            with contextlib.suppress(Exception), watch.rehearsing():
                specs = [
                    (x.shape, target.received(dtypes.as_dtype(x.dtype))) for x in arrays_of(call).values()
                ]
                self._invoke(fn, call, [wrap(StandIn(*spec)) for spec in specs])
            found.append(next((step.route for step in watch.steps if step.op == op.name), None))
        return found

    def run(self, fn: Any, call: Call, way: str, keeps_freedom: bool = False) -> Outcome:
        if _freedoms.has_freedom(fn) and not keeps_freedom:
            fn = _freedoms.invariant(fn)
        try:
            with Scope(self._framework), quiet():
                return self._run(self._runnable(fn), call, way)
        except _Skipped as reason:
            return {"skipped": str(reason)}
        except _Fault as fault:
            return {"fault": str(fault)}
        except Exception as error:
            is_refusal = isinstance(error, (DTypeError, UnsupportedError))
            declared = is_refusal and (isinstance(fn, Program) or self._foresee(fn, call).was_refused)
            return {"error": describe_error(error), "declared": declared}

    def _run(self, fn: Any, call: Call, way: str) -> Outcome:
        arrays = list(arrays_of(call).values())
        if way in ("gradients", "grad"):
            return self._differentiate(fn, call, way)
        if way == "traced":
            return {"values": self._values(self._traced(fn, call, arrays))}
        name = self._framework.name
        bare = [_calls.strided(x, name) if way == "strided" else self._place(x) for x in arrays]
        if way == "native":
            results = self._invoke(fn, call, bare)
        elif way == "nest":
            results = portable(lambda nest: self._invoke(fn, call, nest["arrays"][0]))({"arrays": [bare]})
        elif way == "container":
            results = self._mapped(fn, call, bare)
        else:
            with routes.force_bodies() if way == "bodies" else contextlib.nullcontext():
                results = self._invoke(fn, call, list(map(wrap, bare)))
        if way == "out":
            results = self._into_out(fn, call, arrays, results)
        return {"values": self._values(results)}

    def _invoke(self, fn: Any, call: Call, arrays: Sequence[Any], **more: Any) -> Any:
        call = with_arrays(call, arrays)
        return _calls.bound(fn, call, self._framework)(*call["args"], **call["kwargs"], **more)

    def _mapped(self, fn: Any, call: Call, arrays: Sequence[Any]) -> Any:
        """Put a Container in place of each array, and return the results at one of its paths."""
        if not arrays or first_tree([*call["args"], *call["kwargs"].values()]) is not None:
            raise _Skipped("it has no arrays, or has Containers already")
        results = self._invoke(fn, call, [Container(a=wrap(x), b={"c": wrap(x)}) for x in arrays])

        def picked(result: Any) -> Any:
            if not isinstance(result, Container) or list(result.flat()) != ["a", "b.c"]:
                raise _Fault("given Containers, it does not return a Container with their paths")
            return result["b.c"]

        return map_results(picked, results)

    def _into_out(self, fn: Any, call: Call, arrays: Sequence[Any], results: Any) -> Any:
        if not all(map(is_array, leaves(results))) or isinstance(results, (list, Mapping)):
            raise _Skipped("its results do not fit an out=")
        # Values that a result seldom has, so that an `out` that was left alone shows.
        out = map_nest(lambda x: wrap(self._place(np.full(x.shape, 77).astype(to_numpy(x).dtype))), results)
        returned = self._invoke(fn, call, [wrap(self._place(x)) for x in arrays], out=out)
        if list(map(id, leaves(returned))) != list(map(id, leaves(out))):
            raise _Fault("it does not return the array that it was given as out")
        return out

    def _traced(self, fn: Any, call: Call, arrays: Sequence[Any]) -> Any:
        try:
            program = export(lambda inputs: self._invoke(fn, call, inputs), (list(arrays),))
        except (TypeError, AttributeError, ConstraintError, UnsupportedError) as error:
            if isinstance(error, VineaError) and not isinstance(
                error, (TracingError, ConstraintError, UnsupportedError)
            ):
                raise
            raise _Skipped(f"it cannot be traced ({type(error).__name__})") from None
        return program.to(self._framework.name)([self._place(x) for x in arrays])

    def _differentiate(self, fn: Any, call: Call, way: str) -> Outcome:
        """For "gradients", a framework without autodiff takes differences, and `vn.grad` where they do not apply."""
        native = way == "gradients" and self._framework.has_gradients
        if way == "gradients" and not native and (estimate := self._estimate(fn, call)) is not None:
            return {"gradients": estimate, "estimated": True}
        if native and self._foresee(fn, call).loses_gradient:
            raise _Skipped("it is declared not to be differentiable")
        outcome: Outcome = {}
        try:
            outcome["gradients"] = _gradients.by_autodiff(
                lambda given: self._invoke(fn, call, given),
                arrays_of(call),
                self._framework,
                lambda results: outcome.update(values=self._values(results)),
                native=native,
            )
        except (TypeError, AttributeError, UnsupportedError) as error:
            is_refusal = isinstance(error, (TracingError, UnsupportedError)) or not isinstance(
                error, VineaError
            )
            if native or not is_refusal:
                raise
            raise _Skipped(f"vn.grad cannot follow it ({type(error).__name__})") from None
        return outcome

    def _estimate(self, fn: Any, call: Call) -> dict[str, Any] | None:
        arrays, watch = arrays_of(call), Watch(target_for(self._framework), explains=True)
        wide = [_calls.widened(x) if _calls.is_floating(x) else x for x in arrays.values()]
        try:
            with watch.running():
                results = self._invoke(fn, call, [wrap(self._place(x)) for x in wide])
            own = [step for step in watch.steps if step.depth == 0]
            types = [item for step in own for item in step.operands]
            types += [str(x.dtype) for x in leaves(results) if is_array(x)]
            # Differences see through the first, and cannot see through the second.
            if not any(step.op == "stop_gradient" for step in watch.steps) and "float16" not in " ".join(
                types
            ):
                return _gradients.by_differences(
                    lambda given: self._invoke(fn, call, given), arrays, self._framework
                )
        except Exception:
            pass
        return None

    def _foresee(self, fn: Any, call: Call) -> Attempt:
        """Return what the declarations say of the call."""
        arrays = list(arrays_of(call).values())
        found = leading_dtypes([dtypes.as_dtype(x.dtype) for x in arrays]) or [dtypes.float32]
        target = target_for(self._framework)
        try:
            dtype = self._framework.narrow(found[0])
        except DTypeError as error:
            return Attempt(error)
        with contextlib.suppress(Exception):
            return attempt(lambda *given: self._invoke(fn, call, given), sample_of(arrays, {}), dtype, target)
        return Attempt()

    def _values(self, results: Any) -> dict[str, Any]:
        found = dict(named_leaves(results, "result"))
        for path, leaf in found.items():
            owner = backend_of(unwrap(leaf))
            if owner is not None and owner is not self._framework and not isinstance(leaf, np.generic):
                raise _Fault(f"{path} is an array of {owner.name}, not of {self._framework.name}")
        return {path: _plain(leaf) for path, leaf in found.items()}

    def _place(self, array: Any) -> Any:
        return to_backend(array, self._framework.name, copy=True)

    def _runnable(self, fn: Any) -> Any:
        if not isinstance(fn, Program):
            return fn
        if fn not in self._lowered:
            self._lowered[fn] = fn.to(self._framework.name)
        return self._lowered[fn]


def describe_error(error: BaseException) -> dict[str, Any]:
    """`kind` is the nearest of Vinea's classes and Python's, which a framework's own class derives from."""
    known = (
        base.__name__ for base in type(error).__mro__ if base.__module__ in ("builtins", errors.__name__)
    )
    return {
        "type": type(error).__name__,
        "kind": next(known),
        "bases": [base.__name__ for base in type(error).__mro__],
        "message": str(error).strip()[:1000],
    }


def _plain(leaf: Any) -> Any:
    if is_array(leaf):
        return np.array(to_numpy(leaf))
    return leaf if type(leaf) in STATIC_TYPES else leaf.item() if isinstance(leaf, np.generic) else repr(leaf)


def _portable_results(results: Any) -> Any:
    """The parent may lack the class of a named tuple, and never imports what a worker names."""
    if isinstance(results, (tuple, list)):
        return (list if isinstance(results, list) else tuple)(map(_portable_results, results))
    if isinstance(results, Mapping):
        return like_mapping(results, {key: _portable_results(item) for key, item in results.items()})
    return _plain(results)


def _answer_as_data(answer: Any) -> Any:
    if isinstance(answer, str):
        return answer
    items = (
        {key: _answer_as_data(item) for key, item in answer.items()}
        if isinstance(answer, dict)
        else list(answer)
    )
    return [type(answer).__name__, items, tuple(answer.unmeasured)]
