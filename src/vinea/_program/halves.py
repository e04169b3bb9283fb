"""Runs the two halves of a large batch at once. That keeps cores busier than sharing out each op does."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from vinea._core.backend import Framework
from vinea._core.cores import usable_cores
from vinea._ops.slicing import concatenate

#: The fewest multiplications worth a thread.
LEAST_WORK = 1 << 32
#: And the fewest for each weight, since both halves read them all.
LEAST_REUSE = 128
_REMEMBERED_SHAPES = 1024


class Halves:
    """Calls the tail of a `Split` on each half of its inputs, and joins the results.

    Args:
        least: The smallest batch for which the kernels were chosen.
        weights: How many the tail reads.
        inputs: For each input, whether its first axis counts items.
        outputs: The same for each output.
    """

    def __init__(
        self, backend: Framework, least: int, weights: int, inputs: list[bool], outputs: list[bool]
    ) -> None:
        self._backend = backend
        self._least, self._weights = max(least, 1), weights
        self._inputs, self._outputs = inputs, outputs
        self._split = backend.compile(_split, 0, frozenset())
        self._join = backend.compile(_join, 0, frozenset())
        self._seen: set[Any] = set()

    def pay(self, batch: Any, work: Any, *arrays: Any) -> bool:
        """Whether to halve this call. An odd batch would need compiling twice."""
        if type(batch) is not int or type(work) is not int or batch % 2 or batch // 2 < self._least:
            return False
        is_large = work >= max(LEAST_WORK, LEAST_REUSE * self._weights)
        return is_large and usable_cores() > 1 and self._backend.allows_threads(arrays)

    def run(self, function: Callable[..., Any], sizes: tuple[int, ...], *arrays: Any) -> tuple[Any, ...]:
        parts = self._split(*[x for x, is_split in zip(arrays, self._inputs, strict=True) if is_split])
        first, second = [(*sizes, *_replaced(arrays, self._inputs, parts[start::2])) for start in (0, 1)]
        key = sizes, tuple([self._backend.shape_of(x) for x in parts])
        # A first call compiles, which one thread should do. A caller's trace may show only in the parts.
        if (key in self._seen or not self._backend.compiles) and self._backend.allows_threads(parts):
            half = self._backend.for_threads(function)
            with ThreadPoolExecutor(1, "vinea") as pool:
                pending = pool.submit(half, *second)
                results = half(*first), pending.result()
        else:
            results = function(*first), function(*second)
            if len(self._seen) >= _REMEMBERED_SHAPES:
                self._seen.clear()
            self._seen.add(key)
        pairs = [pair for *pair, is_split in zip(*results, self._outputs, strict=True) if is_split]
        return _replaced(results[0], self._outputs, self._join(*[x for pair in pairs for x in pair]))


def _split(*arrays: Any) -> tuple[Any, ...]:
    return tuple([part for x in arrays for part in (x[: x.shape[0] // 2], x[x.shape[0] // 2 :])])


def _join(*parts: Any) -> tuple[Any, ...]:
    return tuple([concatenate(parts[at : at + 2], 0) for at in range(0, len(parts), 2)])


def _replaced(items: Sequence[Any], chosen: Sequence[bool], others: Sequence[Any]) -> tuple[Any, ...]:
    rest = iter(others)
    return tuple([next(rest) if is_chosen else x for x, is_chosen in zip(items, chosen, strict=True)])
