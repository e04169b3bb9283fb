"""Kernels: functions on one framework's arrays, registered for an op with their limits as data."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from vinea._core import dtypes as groups
from vinea._core.dtypes import DType, DTypes
from vinea._core.limits import kind_of, version_matches
from vinea._core.op import OPS, Op, op_of

Function = TypeVar("Function", bound=Callable[..., Any])

#: The usual `via`: half precision is computed in float32 and rounded once.
VIA_FLOAT32: Mapping[DType, DType] = {groups.float16: groups.float32, groups.bfloat16: groups.float32}


@dataclass(frozen=True)
class Kernel:
    """One way to compute an op on one backend.

    It takes the op's parameters by position, in order: operands promoted to one dtype, scalars as
    0-d arrays, and attributes in canonical form. It returns an array or a plain tuple of arrays.

    Attributes:
        function: The kernel.
        dtypes: The promoted dtypes that it computes directly.
        via: Further dtypes, each mapped to one in `dtypes` that gives the same result when cast back.
        when: A predicate on the arguments, with a `Spec` for each array. Where it is false, or cannot
            be decided for symbolic sizes, the next kernel or the body runs.
        validates: It raises on every input that the op's shape rule refuses, so the rule needs to run
            only to explain a failure.
        compilable: It can run inside the backend's `compile`.
        differentiable: The framework's own autodiff passes through it.
        when_values: A further predicate beside `when`, on the arrays themselves, asked at every eager
            call. Where it is false, or the values cannot be read, the body runs.
        when_traced: Stands in for `when_values` in a graph, judging by the nodes that made the operands.
        versions: A PEP 440 specifier for the versions of the framework that it is right on.
        devices: The kinds of device that it is right on, if not all.
        origin: For a user's kernel, the function as it was written.
    """

    function: Callable[..., Any]
    dtypes: DTypes
    via: Mapping[DType, DType]
    when: Callable[..., Any] | None
    validates: bool
    compilable: bool
    differentiable: bool
    when_values: Callable[..., bool] | None = None
    when_traced: Callable[..., Any] | None = None
    versions: str | None = None
    devices: frozenset[str] | None = None
    origin: Callable[..., Any] | None = None

    def runs_on(self, devices: Iterable[str]) -> bool:
        return self.devices is None or all([kind_of(device) in self.devices for device in devices])


class KernelTable:
    """The kernels of one backend. For each op, the first that applies is used."""

    def __init__(self, version: str) -> None:
        self._version = version
        self._declared: dict[str, list[Kernel]] = {}
        # Those that are right on this version.
        self._kernels: dict[str, list[Kernel]] = {}
        #: Counts the changes, for those who remember what follows from the table.
        self.revision = 0
        #: The ops of Vinea's own that have a user's kernel.
        self.overridden: frozenset[str] = frozenset()

    def register(
        self,
        function: Callable[..., Any],
        *,
        dtypes: DTypes = groups.ALL,
        via: Mapping[DType, DType] | None = None,
        when: Callable[..., Any] | None = None,
        when_values: Callable[..., bool] | None = None,
        when_traced: Callable[..., Any] | None = None,
        versions: str | None = None,
        validates: bool = False,
        compilable: bool = True,
        differentiable: bool = True,
    ) -> Callable[[Function], Function]:
        """Return a decorator that registers a kernel for the op `function`. See `Kernel` for the options.

        A dtype in `via` is taken out of `dtypes`.
        """
        op = op_of(function)
        detours = {source: target for source, target in (via or {}).items() if source in op.dtypes}
        if not op.is_primitive and any(source not in groups.HALF for source in detours):
            raise TypeError(
                f"{op.name} has a body, which serves other dtypes; via is for half precision only"
            )
        if when_values is not None and (op.is_primitive or when is None):
            raise TypeError(f"when_values needs `when` beside it, and a body for {op.name} to fall back on")

        def decorate(kernel: Function) -> Function:
            direct = frozenset((dtypes & op.dtypes) - detours.keys())
            options = (when, validates, compilable, differentiable, when_values, when_traced, versions)
            self.replace(op, [*self.declared(op), Kernel(kernel, direct, detours, *options)])
            return kernel

        return decorate

    def register_each(self, kernels: Mapping[Any, Callable[..., Any]], **options: Any) -> None:
        """Register a table from op to kernel, all with the same options."""
        for function, kernel in kernels.items():
            self.register(function, **options)(kernel)

    def replace(self, op: Op, kernels: list[Kernel]) -> None:
        """Make these the kernels of `op`, and forget the routes that were chosen without them."""
        self._declared[op.key] = kernels
        self._kernels[op.key] = self._current(kernels)
        self.revision += 1
        before = self.overridden
        is_overridden = op.key in OPS and any([kernel.origin is not None for kernel in kernels])
        self.overridden = before | {op.key} if is_overridden else before - {op.key}
        # Any op's bypass may pass by that kernel.
        for form in (op, *op.forms.values(), *(OPS.values() if self.overridden != before else ())):
            form.forget_routes()

    def at(self, version: str, devices: Iterable[str]) -> "KernelTable":
        """Return a copy for a version of the framework, with the kernels that are right on all of `devices`."""
        table = KernelTable(version)
        table._declared = dict(self._declared)
        for key, kernels in table._declared.items():
            table._kernels[key] = [kernel for kernel in table._current(kernels) if kernel.runs_on(devices)]
        return table

    def declared(self, op: Op) -> list[Kernel]:
        """Return the kernels of `op` for every version and device."""
        return self._declared.get(op.key, [])

    def of(self, op: Op) -> list[Kernel]:
        return self._kernels.get(op.key, [])

    def candidates(self, op: Op, dtype: DType) -> list[Kernel]:
        """Return the kernels that take `dtype`, directly or by a detour."""
        return [kernel for kernel in self.of(op) if dtype in kernel.dtypes or dtype in kernel.via]

    def function_type(self, op: Op) -> str:
        """Return `primary`, `compositional`, `mixed` or `partial mixed`."""
        if op.is_primitive:
            return "primary"
        if not self.of(op):
            return "compositional"
        return "mixed" if all(kernel.when is None for kernel in self.of(op)) else "partial mixed"

    def _current(self, kernels: list[Kernel]) -> list[Kernel]:
        return [
            kernel
            for kernel in kernels
            if kernel.versions is None or version_matches(kernel.versions, self._version)
        ]
