"""Real runs of one example call, with nothing taken from the declarations that can be left out."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from vinea._core import dtypes, routes
from vinea._core.backend import Framework, NumpyArray
from vinea._core.dtypes import DType
from vinea._core.limits import judged_by
from vinea._core.nest import leaves, map_nest
from vinea._core.op import Op
from vinea._core.registry import backend_of
from vinea._core.samples import Sample
from vinea._core.scope import Scope
from vinea._core.wrapper import unwrap, wrap
from vinea._ops import complex_numbers, reductions
from vinea._ops.casting import cast
from vinea._ops.conversion import to_numpy
from vinea._program.support.attempts import quiet, real_arguments
from vinea._program.support.target import Target
from vinea._program.support.watching import Watch
from vinea.errors import DTypeError, VineaError

# A change that half precision can hold, and that seldom crosses a step of a function such as `floor`.
_NUDGE = 1 + 2**-5


class Trial:
    """A call of `function` on a target. For a route other than "any", its op `subject` must take that route.

    Attributes:
        varying: The arguments that have the dtype being tried.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        sample: Sample,
        dtype: DType,
        target: Target,
        subject: Op | None,
        route: str,
    ) -> None:
        self._function, self._target, self._subject, self._route = function, target, subject, route
        self._framework = framework = target.framework
        stored = framework.dtype_of(framework.from_numpy(np.zeros(1, dtypes.TO_NUMPY[dtype]), target.place))
        if stored is not dtype:
            raise DTypeError(f"{framework.name} stores {dtype} as {stored}")
        self.varying: list[Any] = []
        self._arguments = real_arguments(sample, dtype, target, self._mark)

    def run(self, varying: Sequence[Any] | None = None) -> list[Any]:
        """Return the arrays that the call gives, perhaps with others in place of `varying`."""
        swaps = dict(zip(map(id, self.varying), varying or self.varying, strict=True))
        bare = map_nest(lambda leaf: swaps.get(id(leaf), leaf), self._arguments)
        try:
            return self._call(*map_nest(lambda x: wrap(x) if backend_of(x) is self._framework else x, bare))
        except (TypeError, AttributeError) as error:
            if isinstance(error, VineaError) or self._subject is not None:
                raise
            return self._call(*bare)

    def values(self, varying: Sequence[Any] | None = None) -> list[NumpyArray]:
        """Return the results on the host, which also waits for a framework that computes later."""
        return [to_numpy(x) for x in self.run(varying)]

    def reached_by_gradients(self) -> list[bool]:
        """Say of each varying argument whether the framework's autodiff gives it a gradient other than zero."""
        try:
            return self._reached(lambda real, imag: real + 2 * imag)
        except Exception:
            # An eigenvector's phase is free, and a framework may refuse a loss that depends on it.
            return self._reached(lambda real, imag: real * real + imag * imag)

    def _reached(self, as_real: Callable[[Any, Any], Any]) -> list[bool]:
        generator = np.random.default_rng(0)

        def loss(*arrays: Any) -> Any:
            total: Any = wrap(self._framework.scalar(0.0, dtypes.float32, arrays[0]))
            for result in map(wrap, self.run(arrays)):
                if result.dtype in dtypes.FLOATING:
                    weights = np.asarray(generator.uniform(1, 2, result.shape), np.float32)
                    if result.dtype in dtypes.COMPLEX:
                        result = as_real(complex_numbers.real(result), complex_numbers.imag(result))
                    total = total + reductions.sum(cast(result, dtypes.float32) * weights)
            return total.native

        with quiet():
            found = self._framework.gradients(loss, self.varying)
        return [item is not None and bool((to_numpy(item) != 0).any()) for item in found]

    def depends_smoothly_on(self, place: int) -> bool:
        """Whether nudging one varying argument, by two amounts, moves most floating results by each."""
        start = to_numpy(self.varying[place])
        runs = []
        for steps in range(3):
            with quiet():
                nudged = self._framework.from_numpy(
                    np.asarray(start * _NUDGE**steps, start.dtype), self._target.place
                )
            results = self.values([nudged if at == place else x for at, x in enumerate(self.varying)])
            floating = [
                x.astype(np.complex128).ravel()
                for x in results
                if dtypes.as_dtype(x.dtype) in dtypes.FLOATING
            ]
            runs.append(np.nan_to_num(np.concatenate([np.zeros(0), *floating])))
        if len({run.size for run in runs}) > 1:
            return False
        return bool(2 * ((runs[0] != runs[1]) & (runs[1] != runs[2])).sum() > runs[0].size)

    def _mark(self, array: Any) -> Any:
        self.varying.append(array)
        return array

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        with quiet(), Scope(self._framework, device=self._target.place), self._steered():
            results = self._function(*args, **kwargs)
        if results is NotImplemented:
            raise DTypeError("the operator does not take these operands")
        return [x for x in map(unwrap, leaves(results)) if backend_of(x) is not None]

    @contextlib.contextmanager
    def _steered(self) -> Iterator[None]:
        if self._route != "any":
            with Watch(self._target, self._subject, self._route, lifts_limits=True).running():
                yield
            return
        # Otherwise dispatch is left as it is, so that the usual path is what gets tried.
        op = self._subject
        kernels = self._framework.kernels.of(op) if op is not None and op.is_primitive else []
        is_narrow = op is not None and any(
            not self._framework.kernels.candidates(op, item) for item in op.dtypes & self._target.stored
        )
        with (
            judged_by(lambda *_call: None),
            routes.routed_by(self._widened) if kernels and is_narrow else contextlib.nullcontext(),
        ):
            yield

    def _widened(self, op: Op, dtype: DType, backend: Framework) -> routes.Route:
        """Offer a primitive's kernel a dtype that it does not declare."""
        if op is self._subject and not backend.kernels.candidates(op, dtype):
            kernels = [dataclasses.replace(backend.kernels.of(op)[0], dtypes=op.dtypes)]
        else:
            kernels = routes.candidates(op, dtype, backend)
        return routes.route_through(op, dtype, kernels, backend)
