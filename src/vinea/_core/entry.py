"""Generates each op's public function: its exact signature, one cache look-up, one call."""

import functools
import inspect
import types
from collections.abc import Callable
from typing import Any, TypeVar

from vinea._core import dispatch
from vinea._core.op import Op, map_results
from vinea._core.scope import ACTIVE_TRACES, compiling
from vinea._core.wrapper import WRAPPER_CLASSES, unwrap, wrap

Function = TypeVar("Function", bound=Callable[..., Any])

# Names start with an underscore, since parameters may be called `type` or `key`.
_TEMPLATE = """
def make(_op, _routes):
    def entry{signature}:
        if _compiling() or _traces or out is not None:
            return _call(_op, ({arguments}), out){recall}
        _wrapped = False{unwrapping}
        try:
            if not ({is_recent}):
                _route = None
                _key = ({key})
                _route = _routes.get(_key)
                if _route is None:
                    _route = _routes[_key] = _resolve(_op, ({bare})){remember}
            if _route is not _call:
                if not _wrapped:
                    return _route({bare})
                _result = _route({bare})
                return _map_results(_wrap, _result) if _isinstance(_result, _tuple) else _wrap(_result)
        except Exception as _error:
            _fail(_error, _op, _route, ({arguments}))
            raise
        return _call(_op, ({arguments}))
    return entry
"""
# Comparing with the last key by identity halves the cost of a look-up, and Paddle's dtypes are slow to hash.
_RECALL = """
        {parts}_route = _op.recent
        if {is_recent}:
            try:
                return _route({arguments})
            except Exception as _error:
                _fail(_error, _op, _route, ({arguments}))
                raise"""
_REMEMBER = """
                if _route is not _call:
                    _op.recent = (*_key, _route)"""
_UNWRAP = """
        {bare} = {name}
        {bare}_type = _type({name})
        if {bare}_type in _wrappers:
            {bare} = {name}._payload if {name}._view is None else {name}.native
            {bare}_type = _type({bare})
            _wrapped = True"""
_UNWRAP_EACH = """
        {bare} = _unwrap_each({name})
        _wrapped = _wrapped or {bare} is not {name}"""


def _unwrap_each(values: Any) -> Any:
    is_wrapped = isinstance(values, (tuple, list)) and not WRAPPER_CLASSES.isdisjoint(map(type, values))
    return tuple(map(unwrap, values)) if is_wrapped else values


def _sequence_key(values: Any) -> Any:
    if not isinstance(values, (tuple, list)):
        return type(values)
    return frozenset([(type(value), getattr(value, "dtype", None)) for value in values])


# The template's globals. They are this module's, since Dynamo looks a function's globals up by module.
_compiling, _traces, _wrappers = compiling, ACTIVE_TRACES, WRAPPER_CLASSES
_type, _getattr, _isinstance, _tuple = type, getattr, isinstance, tuple
_call, _resolve, _fail = dispatch.call, dispatch.resolve, dispatch.fail
_wrap, _map_results = wrap, map_results


def make_entry(op: Op) -> Callable[..., Any]:
    """Return the public function of `op`. It also takes `out=`."""
    out = inspect.Parameter("out", inspect.Parameter.KEYWORD_ONLY, default=None)
    bare = [item.replace(annotation=item.empty, default=item.empty) for item in public_parameters(op)]
    names = [item.name for item in bare]
    shared = _factory(_source(op, inspect.Signature([*bare, out]), names))(op, op.routes)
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


def _source(op: Op, signature: inspect.Signature, names: list[str]) -> str:
    passed, unwrapping, key = list(names), "", []
    for item in op.operands:
        name = names[item.position]
        local = passed[item.position] = f"_operand{item.position}"
        if item.operand and item.operand.sequence:
            unwrapping += _UNWRAP_EACH.format(name=name, bare=local)
            key.append(f"_sequence_key({local})")
        else:
            unwrapping += _UNWRAP.format(name=name, bare=local)
            key.append(f"{local}_type, _getattr({local}, 'dtype', None)")
    if op.dtype_position is not None:
        key.append(names[op.dtype_position])
    recalls = bool(op.operands) and not op.has_sequence
    parts = _listed([f"_part{place}" for place in range(len(op.recent) - 1)])
    recall = _RECALL.format(parts=parts, is_recent=_is_recent(op, names), arguments=_listed(names))
    return _TEMPLATE.format(
        signature=signature,
        arguments=_listed(names),
        recall=recall if recalls else "",
        is_recent=_is_recent(op, passed) if recalls else False,
        unwrapping=unwrapping,
        key=_listed(key),
        bare=_listed(passed),
        remember=_REMEMBER if recalls else "",
    )


def _is_recent(op: Op, names: list[str]) -> str:
    """Return the test that these arguments have the key in `op.recent`. A scalar has no dtype to ask for."""
    tests = []
    for place, item in enumerate(op.operands):
        name, kind, dtype = names[item.position], f"_part{2 * place}", f"_part{2 * place + 1}"
        tests.append(f"_type({name}) is {kind} and ({dtype} is None or {name}.dtype is {dtype})")
    if op.dtype_position is not None:
        tests.append(f"{names[op.dtype_position]} is _part{2 * len(op.operands)}")
    return " and ".join(tests)


def _listed(items: list[str]) -> str:
    return "".join([f"{item}, " for item in items])


def ask_directly(is_compiling: Callable[[], bool]) -> None:
    """Give the entries PyTorch's own form of `compiling`, which need not look for PyTorch first."""
    global _compiling
    _compiling = is_compiling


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
