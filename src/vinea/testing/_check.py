"""`check`: compares a function on each backend with a reference."""

import importlib.util
import inspect
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from vinea._core import dtypes
from vinea._core.registry import BACKEND_NAMES
from vinea._ops.array import Array
from vinea._program.program import Program
from vinea._program.support.examples import split_example
from vinea._program.support.queries import function_supported_dtypes
from vinea._program.support.subjects import FunctionSubject, is_torch_module
from vinea.errors import ArgumentError
from vinea.testing import _examples
from vinea.testing._calls import Call
from vinea.testing._comparison import tolerances_from
from vinea.testing._duel import Duel, Side
from vinea.testing._freedoms import has_freedom
from vinea.testing._report import CheckError, CheckReport, Failure, Row, script_for
from vinea.testing._search import Search
from vinea.testing._session import WAYS
from vinea.testing._worker import DEFAULT_SECONDS, Worker

DEFAULT_EXAMPLES = 20
# Errors that are more often a slip in the test than what it is about.
_SLIPS = ("TypeError", "AttributeError", "NameError", "ImportError", "ModuleNotFoundError")


def check(
    fn: Any,
    /,
    *inputs: Any,
    kwargs: Mapping[str, Any] | None = None,
    backends: Sequence[str | Worker] | str | Worker | None = None,
    reference: str | Worker = "numpy",
    init: Any = None,
    method: str | None = None,
    ways: Sequence[str] | None = None,
    examples: int = DEFAULT_EXAMPLES,
    seed: int = 0,
    tolerance: float | Mapping[Any, float] | None = None,
) -> CheckReport:
    """Compare `fn`'s values, shapes, dtypes, errors and gradients on each backend with those on a reference.

    Args:
        fn: A function written with Vinea, a class, or a `vn.Program`.
        inputs: Its arguments: arrays, Hypothesis strategies, or any other values, in nests too. With none,
            an op's own samples are used, or simple arguments that `fn` takes.
        kwargs: Its keyword arguments, likewise.
        backends: Each is a backend's name, a `Worker`, or what names one. By default, all that are installed.
        reference: The ground truth, given in the same way.
        init: For a class, the constructor's arguments, as a tuple or a dict. The arrays that an instance
            holds on the reference are copied to the other side.
        method: For a class, the method to call, if not `__call__`.
        ways: How the arrays arrive, if not in all of these ways that apply: "array", "native", "strided",
            "nest", "container", "out", "traced", "bodies", "gradients" and "grad".
        examples: How many to draw for each backend.
        seed: The seed of the drawing.
        tolerance: The error allowed in an element, as a share of its array's largest; or a dict by dtype.

    Returns:
        A report with `ok`, `rows` and `to_dict()`, which prints as a table.

    Raises:
        CheckError: If a backend differs. The message has a script that reproduces it.

    >>> from vinea.testing import arrays, check
    >>> check(vn.nn.softmax, arrays(shape=(2, 3)), kwargs={"axis": 0}, backends=["numpy"]).ok
    True
    """
    __tracebackhide__ = True
    call = _given_call(fn, inputs, kwargs, init, method)
    report = Check(fn, call, reference, ways, examples, seed, tolerance).run(backends)
    if not report.ok:
        raise CheckError(f"\n{report}", report=report)
    return report


@dataclass
class Check:
    """`call` is None if the examples are to come from `fn` itself. `file` is where a program is saved."""

    fn: Any
    call: Call | None
    reference: str | Worker = "numpy"
    ways: Sequence[str] | None = None
    examples: int = DEFAULT_EXAMPLES
    seed: int = 0
    tolerance: Any = None
    timeout: float = DEFAULT_SECONDS
    name: str | None = None
    file: str | None = None

    def __post_init__(self) -> None:
        if is_torch_module(self.fn) or not (callable(self.fn) or isinstance(self.fn, Program)):
            raise ArgumentError(
                f"check takes a function written with Vinea, a class or a vn.Program, not {type(self.fn).__name__}; "
                "to check a PyTorch model, export it first"
            )
        if type(self.examples) is not int or self.examples < 1 or type(self.seed) is not int:
            raise ArgumentError("examples must be a positive integer, and seed an integer")
        self._tolerances = tolerances_from(self.tolerance)
        is_function = not (isinstance(self.fn, Program) or inspect.isclass(self.fn))
        self._op = FunctionSubject(self.fn).op if is_function else None
        if self.call is None and self._op is not None and self._op.user_key is None:
            # The samples are for the op, and a function in front of it may have other parameters.
            self.fn = self._op.entry
        self._ways = self._chosen_ways()

    def run(self, backends: Any, on_step: Callable[[str], None] = lambda step: None) -> CheckReport:
        if backends is None:
            backends = [name for name in BACKEND_NAMES if importlib.util.find_spec(name)]
        chosen = list(backends) if isinstance(backends, (list, tuple)) else [backends]
        if not chosen:
            raise ArgumentError("there must be at least one backend to check")
        sides = []
        for given in (self.reference, *chosen):
            on_step(f"Starting {given}")
            sides.append(Side(given, self.fn, self.timeout))
        rows = []
        for side in sides[1:]:
            on_step(f"Checking {side.label}")
            rows.append(self._row(Duel(side, sides[0], self._tolerances)))
        name = self.name or getattr(self.fn, "__qualname__", None) or type(self.fn).__name__
        return CheckReport(name, sides[0].label, tuple(rows))

    def _row(self, duel: Duel) -> Row:
        started, search, call = time.perf_counter(), Search(duel, self._ways, self.seed), self.call
        by_route = self._op is not None and duel.side.function_type() == "partial mixed"
        is_drawn = call is not None and _examples.has_strategies(call)
        if call is not None and is_drawn and not by_route:
            search.draw_from(_examples.whole_calls(call, duel.usable), self.examples)
        else:
            search.follow(self._plans(duel), self.examples, by_route=by_route)
        return Row(
            duel.side.facts["backend"],
            duel.side.facts["version"],
            search.examples,
            dict(+duel.compared),
            dict(search.routes),
            duel.raised.total(),
            dict(duel.skipped),
            round(time.perf_counter() - started, 3),
            self._failure(duel, search, is_fixed=call is not None and not is_drawn),
        )

    def _plans(self, duel: Duel) -> list[_examples.Plan]:
        if self.call is not None and _examples.has_strategies(self.call):
            return _examples.plans_from_strategies(self.call, duel.usable, self.examples, self.seed)
        if self.call is not None:
            return [_examples.Plan(self.call)]
        if isinstance(self.fn, Program):
            return _examples.plans_from_program(self.fn)
        taken = function_supported_dtypes(self.fn, backend="numpy", route="any")
        return _examples.plans_from_samples(self.fn, frozenset(map(dtypes.as_dtype, taken)) & duel.usable)

    def _failure(self, duel: Duel, search: Search, *, is_fixed: bool) -> Failure | None:
        if (found := search.found) is not None:
            options = {"backends": [duel.side.given], "reference": duel.reference.given, "ways": [found.way]}
            options |= {} if self.tolerance is None else {"tolerance": self.tolerance}
            script = script_for(self.fn, found.call, options, self.file)
            return Failure(found.difference.kind, found.difference.message, found.way, search.route, script)
        if duel.compared.total() or (is_fixed and any(kind not in _SLIPS for kind, _ in duel.raised)):
            return None
        # A check that compared nothing must not pass.
        reasons = [f"both sides raise {kind}: {message}" for kind, message in duel.raised] + list(
            duel.skipped
        )
        return Failure("nothing compared", reasons[0] if reasons else "none of the ways applies")

    def _chosen_ways(self) -> list[str]:
        if self.ways is not None:
            chosen = [self.ways] if isinstance(self.ways, str) else list(self.ways)
            if not chosen or not all(way in WAYS for way in chosen):
                raise ArgumentError(f"ways must be some of {', '.join(WAYS)}, not {self.ways!r}")
            return chosen
        if isinstance(self.fn, Program):
            return ["native", "strided", "gradients", "grad"]
        call, left_out = self.call or {}, set()
        called = getattr(self.fn, call["method"]) if call.get("init") is not None else self.fn
        if not _takes_out(called) or "out" in call.get("kwargs", ()) or has_freedom(called):
            left_out.add("out")
        if self._op is None or not self._op.operands or self.fn is not self._op.entry or has_freedom(called):
            left_out.add("container")
        if self._op is None or self._op.is_primitive:
            left_out.add("bodies")
        if self._op is None and any(called in vars(kind).values() for kind in Array.__mro__):
            left_out.add("native")
        return [way for way in WAYS if way not in left_out]


def _given_call(fn: Any, inputs: tuple[Any, ...], kwargs: Any, init: Any, method: str | None) -> Call | None:
    if kwargs is not None and not (
        isinstance(kwargs, Mapping) and all(isinstance(key, str) for key in kwargs)
    ):
        raise ArgumentError(f"kwargs must be a dict of arguments by name, not {type(kwargs).__name__}")
    call = {"args": inputs, "kwargs": dict(kwargs or {})}
    if not inspect.isclass(fn):
        if init is not None or method is not None:
            raise ArgumentError(
                "init and method go with a class; pass the class, not an instance or its method"
            )
        return call if inputs or kwargs else None
    method = method or "__call__"
    if not any(method in vars(base) for base in fn.__mro__):
        raise ArgumentError(f"{fn.__name__} has no method {method!r}; name one with method=")
    return call | {"init": split_example(() if init is None else init), "method": method}


def _takes_out(function: Any) -> bool:
    try:
        return "out" in inspect.signature(function, follow_wrapped=not hasattr(function, "op")).parameters
    except (TypeError, ValueError):
        return False
