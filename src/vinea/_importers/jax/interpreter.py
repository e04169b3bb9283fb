"""Runs a jaxpr by calling each primitive's row, and checks each result against JAX's own word."""

from collections.abc import Callable, Sequence
from typing import Any

import jax

from vinea._core import dtypes
from vinea._core.spec import show_type
from vinea._graph.graph import Location
from vinea._graph.tracer import current_builder
from vinea._importers.jax.composites import recognised
from vinea._importers.jax.locations import Line, jax_function, line_of
from vinea._importers.jax.rows import find_row
from vinea._importers.jax.rows.table import Body, is_jaxpr, is_literal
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

        builder = current_builder()
        outer = builder.location, builder.source_line
        # JAX keeps the traces of its own functions, with the lines of whoever called them first.
        is_cached = jax_function(jaxpr) is not None
        try:
            for equation in jaxpr.eqns:
                line, name = (None if is_cached else line_of(equation)) or caller, equation.primitive.name
                module = str(equation.source_info.name_stack) or (outer[0] and outer[0].module)
                builder.location = Location(line and line.short(), module, name)
                builder.source_line = str(line) if line else None
                try:
                    found = recognised(equation, makers)
                    results = (
                        [found[0](read(found[1]))] if found else self._call(equation, read, line, is_mapped)
                    )
                    self._check(equation, results, is_mapped)
                except VineaError as error:
                    if not isinstance(error, ConstraintError) and "\n  in " not in str(error):
                        error.args = (f"{error}\n  in JAX's {name}" + (f", at {line}" if line else ""),)
                    raise
                values.update(zip(equation.outvars, results, strict=True))
                makers.update(dict.fromkeys(equation.outvars, equation))
        finally:
            builder.location, builder.source_line = outer
        return [read(atom) for atom in jaxpr.outvars]

    def _call(
        self, equation: Any, read: Callable[[Any], Any], line: Line | None, is_mapped: bool
    ) -> list[Any]:
        name = equation.primitive.name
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
        if "result_dtype" in row.names:
            options["result_dtype"] = _dtype_of(equation.outvars[0].aval)
        try:
            results = row.function(*operands, **options)
        except DTypeError as error:
            raise UnsupportedError(f"{name!r} cannot be converted for these dtypes: {error}") from None
        return list(results) if equation.primitive.multiple_results else [results]

    def _check(self, equation: Any, results: Sequence[Any], is_mapped: bool) -> None:
        for array, variable in zip(results, equation.outvars, strict=True):
            if array is None:
                continue
            shape, dtype = self._sizes.for_vinea(variable.aval.shape), _dtype_of(variable.aval)

            def mismatch(array: Any = array, shape: Any = shape, dtype: Any = dtype) -> str:
                return f"Vinea would give {show_type(array.shape, array.dtype)} where JAX gives {show_type(shape, dtype)}"

            require(
                array.dtype is dtype and (is_mapped or array.ndim == len(shape)), mismatch, UnsupportedError
            )
            for ours, theirs in zip(array.shape, shape, strict=False):
                require(ours == theirs, mismatch, UnsupportedError)


def _dtype_of(aval: Any) -> dtypes.DType:
    if aval.dtype not in dtypes.FROM_NUMPY:
        raise UnsupportedError(f"Vinea has no dtype {aval.dtype}")
    return dtypes.FROM_NUMPY[aval.dtype]
