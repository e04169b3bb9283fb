"""Runs a jaxpr by calling each primitive's row, and checks each result against JAX's own word."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax

from vinea._core import dtypes
from vinea._core.spec import show_type
from vinea._graph.graph import Location
from vinea._graph.tracer import current_builder
from vinea._importers.jax.composites import recognised
from vinea._importers.jax.derivatives import stand_ins
from vinea._importers.jax.jaxprs import is_jaxpr, is_literal
from vinea._importers.jax.locations import Line, jax_function, line_of
from vinea._importers.jax.rows import find_row
from vinea._importers.jax.rows.table import Body
from vinea._importers.jax.sizes import Sizes
from vinea._shapes import require
from vinea.errors import ConstraintError, DTypeError, UnsupportedError, VineaError

_HOST = "It calls back into Python, which a program cannot do; remove the call"
_RANDOM = "JAX's random numbers are not converted; switch dropout off, or pass the draws as an argument"
_ADVICE = {"callback": _HOST, "debug": _HOST, "random": _RANDOM, "threefry": _RANDOM, "rng": _RANDOM}


class Interpreter:
    """Adds the equations of a jaxpr, and of those inside it, to the graph that is being built.

    A random key has no value here, so a model may carry keys that it never draws from.
    """

    def __init__(self, sizes: Sizes, constant: Callable[[Any, Any], Any]) -> None:
        self._sizes = sizes
        self._constant = constant

    def run(
        self,
        jaxpr: Any,
        constants: Sequence[Any],
        arguments: Sequence[Any],
        caller: Line | None = None,
        is_mapped: bool = False,
    ) -> list[Any]:
        """Return the results. With `is_mapped`, a jaxpr on scalars is applied to each element of arrays."""
        values = dict(zip(jaxpr.invars, arguments, strict=True))
        held = dict(zip(jaxpr.constvars, constants, strict=True))
        makers: dict[Any, Any] = {}

        def read(atom: Any) -> Any:
            if not is_literal(atom) and atom not in held:
                return values[atom]
            is_key = jax.dtypes.issubdtype(atom.aval.dtype, jax.dtypes.extended)
            return (
                None
                if is_key
                else self._constant(atom.val if is_literal(atom) else held[atom], atom.aval.dtype)
            )

        # JAX keeps the traces of its own functions, with the lines of whoever called them first.
        is_cached, replaced = jax_function(jaxpr) is not None, stand_ins(jaxpr)
        for equation in jaxpr.eqns:
            line, name = (None if is_cached else line_of(equation)) or caller, equation.primitive.name
            with _located(equation, line):
                if found := recognised(equation, makers):
                    results = [found[0](read(found[1]))]
                else:
                    results = self._call(replaced.get(name, name), equation, read, line, is_mapped)
                for array, variable in zip(results, equation.outvars, strict=True):
                    if array is not None:
                        self._check(array, variable.aval, is_mapped)
                    values[variable], makers[variable] = array, equation
        return [read(atom) for atom in jaxpr.outvars]

    def _call(
        self, name: str, equation: Any, read: Callable[[Any], Any], line: Line | None, is_mapped: bool
    ) -> list[Any]:
        row = find_row(name)
        if row is None:
            advice = next((f". {text}" for word, text in _ADVICE.items() if word in name), "")
            raise UnsupportedError(f"the JAX primitive {name!r} has no conversion{advice}")
        if is_mapped and not row.is_elementwise:
            raise UnsupportedError(f"{name!r} cannot be converted inside the function of a reduction")

        def option(value: Any) -> Any:
            if is_jaxpr(value):
                inner, constants = getattr(value, "jaxpr", value), getattr(value, "consts", ())
                return Body(
                    inner,
                    lambda arrays, mapped: self.run(inner, constants, arrays, line, mapped or is_mapped),
                )
            if isinstance(value, tuple) and any(map(is_jaxpr, value)):
                return tuple([option(item) for item in value])
            return self._sizes.for_vinea(value)

        operands = [read(atom) for atom in equation.invars]
        if not row.takes_keys and any(x is None for x in operands):
            raise UnsupportedError(f"{name!r} is given a random key. {_RANDOM}")
        options = {key: option(value) for key, value in row.options(name, equation.params).items()}
        if "equation" in row.names:
            options["equation"] = equation
        if "result_dtype" in row.names:
            options["result_dtype"] = _dtype_of(equation.outvars[0].aval)
        try:
            results = row.function(*operands, **options)
        except DTypeError as error:
            raise UnsupportedError(f"{name!r} cannot be converted for these dtypes: {error}") from None
        return list(results) if equation.primitive.multiple_results else [results]

    def _check(self, array: Any, aval: Any, is_mapped: bool) -> None:
        shape, dtype = self._sizes.for_vinea(aval.shape), _dtype_of(aval)

        def mismatch() -> str:
            found, wanted = show_type(array.shape, array.dtype), show_type(shape, dtype)
            return f"Vinea would give {found} where JAX gives {wanted}"

        require(array.dtype is dtype and (is_mapped or array.ndim == len(shape)), mismatch, UnsupportedError)
        for ours, theirs in zip(array.shape, shape, strict=False):
            require(ours == theirs, mismatch, UnsupportedError)


@contextlib.contextmanager
def _located(equation: Any, line: Line | None) -> Iterator[None]:
    """Give new nodes, guards and errors the equation's place in the model."""
    builder, name = current_builder(), equation.primitive.name
    outer, outer_line = builder.location, builder.source_line
    module = str(equation.source_info.name_stack) or (outer.module if outer else None)
    builder.location = Location(line.short() if line else None, module, name)
    builder.source_line = str(line) if line else None
    try:
        yield
    except VineaError as error:
        if not isinstance(error, ConstraintError) and "\n  in " not in str(error):
            error.args = (f"{error}\n  in JAX's {name}" + (f", at {line}" if line else ""),)
        raise
    finally:
        builder.location, builder.source_line = outer, outer_line


def _dtype_of(aval: Any) -> dtypes.DType:
    if aval.dtype not in dtypes.FROM_NUMPY:
        raise UnsupportedError(f"Vinea has no dtype {aval.dtype}")
    return dtypes.FROM_NUMPY[aval.dtype]
