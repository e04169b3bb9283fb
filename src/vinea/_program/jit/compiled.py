"""One trace of a jitted function, lowered to one backend."""

from collections.abc import Callable
from typing import Any

from vinea._core import dtypes
from vinea._core.backend import Framework
from vinea._core.dispatch import adopt
from vinea._core.preparation import first_array
from vinea._core.registry import backend_of
from vinea._core.spec import Spec
from vinea._core.wrapper import wrap
from vinea._importers.source import VineaSource
from vinea._program.export import export_source
from vinea._program.jit.nests import Call, builder_of
from vinea._program.jit.surroundings import Surroundings
from vinea._program.lowering import generate
from vinea._program.templates import fill_template
from vinea._program.uploading import upload
from vinea.errors import UnsupportedError


def can_compile(call: Call, backend: Framework) -> bool:
    """Not under the framework's own compiler, which takes the ops as they come and owns what is made there."""
    like = first_array(call.arrays, backend)
    own = [x for x in call.arrays if backend_of(x) is backend]
    return all(map(backend.is_concrete, own)) and backend.is_concrete(backend.scalar(0, dtypes.int32, like))


class Compiled:
    """Runs the calls that have the key of the one that it was made from."""

    def __init__(
        self, function: Callable[..., Any], call: Call, backend: Framework, surroundings: Surroundings
    ) -> None:
        self.surroundings = surroundings
        self.last_used = 0
        self._backend = backend
        # The key has their ids, which must stay theirs.
        self._objects = call.objects
        self._foreign = [at for at, x in enumerate(call.arrays) if first_array([x], backend) is None]
        #: The positions of the arguments that the function assigns to.
        self._written: list[int] = []
        like = first_array(call.arrays, backend)
        # A compiler puts the constants where the arguments are.
        device = None if backend.compiles or like is None else backend.device_of(like)
        specs = [Spec(backend.shape_of(x), backend.dtype_of(x)) for x in self._adopted(call.arrays)]
        source = VineaSource(self._flat(function, call))
        try:
            contents = export_source(source, (specs,), {}, None)._contents
        finally:
            surroundings.settle()
        code = generate(contents, backend, device, trainable=False, optimize=True)
        self._run, self._from_data = code.run, code.from_data
        self._weights = [upload(value, backend, device) for value in code.weights]
        self._results = contents.results
        self._has_sizes = bool(code.from_data) or len(contents.results) != len(contents.graph.outputs)

    def suits(self, call: Call) -> bool:
        """Not if autodiff follows an array that is a constant here, or if a write may reach two arguments."""
        if self._written and call.wrappers:
            given = call.wrappers.values()
            if len(set(map(id, given))) < len(given) or any([x._view is not None for x in given]):
                return False
        return not self.surroundings.is_tracked()

    def __call__(self, call: Call) -> Any:
        with self._backend.quiet():
            outputs = self._run(*self._weights, *self._adopted(call.arrays))
        split = len(outputs) - len(self._from_data)
        values: Any = [wrap(x) for x in outputs[:split]] if call.wrappers else outputs
        if self._has_sizes:
            sizes = dict(zip(self._from_data, outputs[split:], strict=True))
            values = fill_template(self._results, values, sizes)
        for position, array in zip(self._written, outputs[split - len(self._written) :], strict=False):
            if position in call.wrappers:
                call.wrappers[position]._rebind(array)
        return self._build(values)

    def _adopted(self, arrays: list[Any]) -> list[Any]:
        if not self._foreign:
            return arrays
        like, adopted = first_array(arrays, self._backend), list(arrays)
        for position in self._foreign:
            adopted[position] = adopt(arrays[position], self._backend, like)
        return adopted

    def _flat(self, function: Callable[..., Any], call: Call) -> Callable[[list[Any]], list[Any]]:
        """Return `function` from a list of arrays to a list of its results, and then of what it assigned."""
        arguments = builder_of((call.args, call.kwargs), [])

        def refuse(leaf: Any) -> None:
            # It would be one object for every call, and might hide traced arrays.
            if not any([leaf is given for given in call.objects]):
                raise UnsupportedError(
                    f"a jitted function cannot return a {type(leaf).__name__}; return arrays, numbers, "
                    "strings and None, in tuples, lists, dicts, Containers and dataclasses"
                )

        def flat(arrays: list[Any]) -> list[Any]:
            before = [x.native for x in arrays]
            args, kwargs = arguments(arrays)
            found: list[Any] = []
            self._build = builder_of(function(*args, **kwargs), found, refuse)
            self._written = [at for at in call.wrappers if arrays[at].native is not before[at]]
            return found + [arrays[at] for at in self._written]

        return flat
