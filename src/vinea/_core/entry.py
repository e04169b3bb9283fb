"""Generates each op's public function: its exact signature, one cache look-up, one call."""

import functools
import inspect
import types
from collections.abc import Callable
from typing import Any, TypeVar

from vinea._core import dispatch
from vinea._core.op import Op
from vinea._core.scope import ACTIVE_TRACES, compiling

Function = TypeVar("Function", bound=Callable[..., Any])

# Names start with an underscore, since parameters may be called `type` or `key`.
_TEMPLATE = """
def make(_op, _routes):
    def entry{signature}:
        if _compiling() or _traces or out is not None:
            return _call(_op, ({arguments}), out)
        _key = ({key})
        _route = _routes.get(_key)
        if _route is None:
            _route = _routes[_key] = _resolve(_op, ({arguments}))
        try:
            return _route({arguments})
        except Exception as _error:
            _explain(_error, _op, ({arguments}))
            raise
    return entry
"""


def _sequence_key(values: Any) -> Any:
    if not isinstance(values, (tuple, list)):
        return None
    return frozenset([(type(value), getattr(value, "dtype", None)) for value in values])


# The template's globals. They are this module's, since Dynamo looks a function's globals up by module.
_compiling, _traces, _type, _getattr = compiling, ACTIVE_TRACES, type, getattr
_call, _resolve, _explain = dispatch.call, dispatch.resolve, dispatch.explain_failure


def make_entry(op: Op) -> Callable[..., Any]:
    """Return the public function of `op`. It also takes `out=`."""
    out = inspect.Parameter("out", inspect.Parameter.KEYWORD_ONLY, default=None)
    bare = [item.replace(annotation=item.empty, default=item.empty) for item in public_parameters(op)]
    names = [item.name for item in bare]
    key = [
        f"_sequence_key({names[item.position]})"
        if item.operand and item.operand.sequence
        else f"_type({names[item.position]}), _getattr({names[item.position]}, 'dtype', None)"
        for item in op.operands
    ]
    if op.dtype_position is not None:
        key.append(op.parameters[op.dtype_position].name)
    source = _TEMPLATE.format(
        signature=inspect.Signature([*bare, out]),
        arguments="".join(f"{name}, " for name in names),
        key="".join(f"{part}, " for part in key),
    )
    shared = _factory(source)(op, op.routes)
    # A code object for each op names it in tracebacks, and keeps Dynamo's caches apart.
    code = shared.__code__.replace(co_name=op.function.__name__, co_qualname=op.function.__name__)
    entry: Any = types.FunctionType(code, globals(), None, op.function.__defaults__, shared.__closure__)
    entry.__kwdefaults__ = {**(op.function.__kwdefaults__ or {}), "out": None}
    entry.__doc__ = op.function.__doc__
    entry.__module__ = op.function.__module__
    public = dict(zip(op.signature.parameters, names, strict=True))
    entry.__annotations__ = {
        public.get(name, name): hint for name, hint in op.function.__annotations__.items()
    }
    entry.op = op
    return unconverted(entry)  # type: ignore[no-any-return]


def public_parameters(op: Op) -> list[inspect.Parameter]:
    """A neural-network function also takes its `x` by PyTorch's keyword, `input`."""
    parameters = list(op.signature.parameters.values())
    if op.function.__module__.startswith("vinea._ops.nn.") and parameters[0].name == "x":
        named = [item.replace(kind=max(item.kind, item.POSITIONAL_OR_KEYWORD)) for item in parameters]
        return [named[0].replace(name="input"), *named[1:]]
    return parameters


@functools.cache
def _factory(source: str) -> Callable[..., Any]:
    """Compile each signature once: most ops share theirs with many others."""
    namespace: dict[str, Any] = {}
    exec(compile(source, "<vinea entry>", "exec"), globals(), namespace)
    return namespace["make"]  # type: ignore[no-any-return]


def unconverted(function: Function) -> Function:
    """Keep `tf.function` from rewriting the source of `function` and of everything that it calls."""
    function.autograph_info__ = None  # type: ignore[attr-defined]
    return function
