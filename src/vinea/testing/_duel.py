"""One backend against the reference, on one call at a time."""

import functools
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import ml_dtypes
import numpy as np

from vinea._core import dtypes
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import DType
from vinea._core.nest import leaves
from vinea._core.registry import backend_names
from vinea._ops.conversion import to_numpy
from vinea.errors import ArgumentError
from vinea.testing._calls import Call, arrays_of, is_floating, swap_arrays, widened, with_arrays
from vinea.testing._comparison import Comparer, Difference
from vinea.testing._session import Outcome, Session
from vinea.testing._worker import Worker, WorkerError, shared_worker

_NARROWER = {dtypes.float64: dtypes.float32, dtypes.complex128: dtypes.complex64}
_NUDGE = 2**-6
# The ways that differentiate: with the framework's autodiff, and with Vinea's.
_DERIVATIVES = ("gradients", "grad")
_ROUNDINGS, _SHAKES = 4, 4


class Side:
    """A function on a backend, here or in a worker."""

    def __init__(self, given: str | Worker, fn: Any, timeout: float) -> None:
        if not isinstance(given, (str, Worker)):
            raise ArgumentError(f"a backend is a name, requirements, a path or a Worker, not {given!r}")
        self.given = given
        self._request: Callable[..., Any]
        if isinstance(given, str) and given in backend_names():
            session = Session(given)
            self._request = lambda action, *arguments: getattr(session, action)(*arguments)
            self._fn, self.facts = fn, session.facts
        else:
            worker = given if isinstance(given, Worker) else shared_worker(given, timeout)
            self._request, self._fn, self.facts = worker._request, worker._prepare(fn), worker._facts
        self.label = f"{self.facts['backend']} {self.facts['version']}"
        self.stored: Mapping[DType, DType] = self.facts["stored"]

    def ask(self, action: str, *arguments: Any) -> Any:
        """Call a method of the side's `Session`, with the function first."""
        return self._request(action, self._fn, *arguments)

    def function_type(self) -> str:
        return str(self._request("query", "function_type", self._fn, {}))


class Duel:
    """Counts what it has compared.

    Attributes:
        compared: How many calls gave results on both sides, for each way.
        raised: How many gave the same error on both, by its description.
        skipped: How many could not be compared, by the reason.
    """

    def __init__(self, side: Side, reference: Side, tolerances: Mapping[DType, float]) -> None:
        self.side, self.reference = side, reference
        self.usable = frozenset(
            [dtype for dtype in DType if side.stored.get(dtype) is reference.stored.get(dtype) is dtype]
        )
        self.compared: Counter[str] = Counter()
        self.raised: Counter[tuple[str, str]] = Counter()
        self.skipped: Counter[str] = Counter()
        self._comparer = Comparer(tolerances, side.stored, reference.stored)

    def uncounted(self) -> "Duel":
        return Duel(self.side, self.reference, self._comparer.tolerances)

    def prepare(self, call: Call) -> Call:
        """Return the call in NumPy arrays that both sides can hold. As in JAX, float32 may stand for float64."""

        def fit(array: NumpyArray) -> NumpyArray:
            dtype = dtypes.as_dtype(array.dtype)
            return array.astype(
                dtypes.TO_NUMPY[dtype if dtype in self.usable else _NARROWER.get(dtype, dtype)]
            )

        with np.errstate(all="ignore"):
            return dict(swap_arrays(fit, to_numpy(call)))

    def fight(self, call: Call, ways: list[str]) -> tuple[str, Difference] | None:
        """Return the first way in which the sides differ, and how."""
        way = ways[0]
        try:
            if call.get("init") is not None:
                call = self.prepare(call | {"weights": self.reference.ask("weights", call)})
            used = {dtypes.as_dtype(x.dtype) for x in leaves(call) if isinstance(x, np.ndarray)}
            for side in (self.side, self.reference):
                if lacking := used - side.stored.keys():
                    self.skipped[
                        f"{side.facts['backend']} cannot store {dtypes.listed(frozenset(lacking))}"
                    ] += 1
                    return None
            truth = functools.cache(lambda form: self.reference.ask("run", call, form))
            for way in ways:
                wanted = truth("native" if way == "native" else "array")
                if (difference := self._compare(call, way, wanted)) is not None:
                    return way, difference
        except WorkerError as error:
            if error.kind == "error":
                raise
            return way, Difference(error.kind, str(error))
        return None

    def _compare(self, call: Call, way: str, wanted: Outcome) -> Difference | None:
        if way in _DERIVATIVES and not self._has_gradients(call, way, wanted):
            return None
        found = self.side.ask("run", call, way)
        if "fault" in found or "fault" in wanted:
            return Difference("structure", found.get("fault") or f"on the reference, {wanted['fault']}")
        if "skipped" in found:
            self.skipped[f"{way}: {found['skipped']}"] += 1
            return None
        if "error" in found or "error" in wanted:
            difference = self._comparer.errors(found, wanted)
            if difference is None:
                self.raised[wanted["error"]["kind"], wanted["error"]["message"]] += 1
            elif found.get("declared") or wanted.get("declared"):
                refusal = (found if found.get("declared") else wanted)["error"]["message"]
                self.skipped[f"declared unsupported: {refusal.partition('): ')[2] or refusal}"] += 1
                return None
            return difference
        slack = functools.cache(lambda: self._slack(call, "native" if way == "native" else "array", wanted))
        difference = self._comparer.values(
            found["values"], wanted["values"], lambda path: slack().get(path, 0)
        )
        if difference is None and way in _DERIVATIVES:
            return self._compare_gradients(call, way, found)
        self.compared[way] += 1
        return difference

    def _has_gradients(self, call: Call, way: str, wanted: Outcome) -> bool:
        results = list(filter(is_floating, wanted.get("values", {}).values()))
        return (
            (way == "grad" or self.side.facts["has_gradients"])
            and any(is_floating(x) and x.size for x in arrays_of(call).values())
            and not any(is_floating(x) and np.isnan(x).any() for x in arrays_of(call).values())
            and any(x.size for x in results)
            and all(np.isfinite(x).all() for x in results)
        )

    def _compare_gradients(self, call: Call, way: str, found: Outcome) -> Difference | None:
        arrays = [*arrays_of(call).values(), *found["values"].values()]
        used = [dtypes.as_dtype(x.dtype) for x in arrays if is_floating(x)]
        wanted = self.reference.ask("run", call, "gradients")
        if "gradients" not in wanted:
            self.skipped[f"{way}: {wanted.get('skipped', 'the reference has none')}"] += 1
            return None
        difference = self._comparer.gradients(found, wanted, used)
        if difference is None:
            self.compared[way] += any(np.isfinite(x).any() for x in wanted["gradients"].values())
            return None
        # At a kink or a tie each framework may choose its own slope. A fault shows nearby too.
        nearby = _shaken(call, 0, lambda x: _NUDGE * np.maximum(np.abs(widened(x)), 1))
        found, wanted = self.side.ask("run", nearby, way), self.reference.ask("run", nearby, "gradients")
        if "gradients" in found and "gradients" in wanted and self._comparer.gradients(found, wanted, used):
            return difference
        self.skipped[f"{way}: they differ only at a kink"] += 1
        return None

    def _slack(self, call: Call, way: str, wanted: Outcome) -> dict[str, Any]:
        """Return how far the reference's own results move when its inputs change by a few roundings.

        Where terms cancel, that is more than any share of the result.
        """
        inputs = [x for x in arrays_of(call).values() if is_floating(x)]
        sizes = [np.nan_to_num(np.abs(widened(x)), posinf=0).max(initial=1) for x in inputs]
        # A jump, such as that of `floor`, is no rounding error.
        most = max([_epsilon(x) ** 0.5 * size for x, size in zip(inputs, sizes, strict=True)], default=0)
        slack: dict[str, Any] = {}
        for seed in range(_SHAKES if inputs else 0):
            shaken = _shaken(call, seed, lambda x: _ROUNDINGS * _epsilon(x) * np.abs(widened(x)))
            for path, moved in self.reference.ask("run", shaken, way).get("values", {}).items():
                before = wanted["values"].get(path)
                if is_floating(moved) and is_floating(before) and moved.shape == before.shape:
                    with np.errstate(all="ignore"):
                        change = np.abs(widened(moved) - widened(before))
                    slack[path] = max(slack.get(path, 0), 2 * change[change <= most].max(initial=0))
        return slack


def _epsilon(array: NumpyArray) -> float:
    return float(ml_dtypes.finfo(array.real.dtype).eps)


def _shaken(call: Call, seed: int, reach: Callable[[NumpyArray], Any]) -> Call:
    generator = np.random.default_rng(seed)

    def shake(array: NumpyArray) -> NumpyArray:
        if not is_floating(array):
            return array
        noise = generator.uniform(0.25, 1, (2, *array.shape)) * generator.choice([-1, 1], (2, *array.shape))
        with np.errstate(all="ignore"):
            moved = widened(array) + reach(array) * (
                noise[0] + 1j * noise[1] if array.dtype.kind == "c" else noise[0]
            )
            return np.asarray(np.where(np.isfinite(array), moved, widened(array)), array.dtype)

    return with_arrays(call, [shake(array) for array in arrays_of(call).values()])
