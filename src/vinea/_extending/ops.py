"""`vn.op`: makes an op of a plain function.

An op of Vinea's own says by annotations which parameters hold arrays. A user's need not, so it has one
form for each way that it is called, and all of them share its kernels.
"""

import functools
import inspect
import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast, overload

from vinea._core import dtypes as groups
from vinea._core.dispatch import call_on_leaves
from vinea._core.dtypes import DType, DTypes
from vinea._core.entry import make_entry, unconverted
from vinea._core.limits import as_dtypes
from vinea._core.mapping import first_tree
from vinea._core.nest import leaves, map_nest
from vinea._core.op import Op
from vinea._core.parameters import AnyArray, AnyArrays, Arrays, ArrayT
from vinea._core.registry import backend_of
from vinea._core.wrapper import Wrapper, unwrap
from vinea._extending.limits import name_of
from vinea._modules.calls import without_stand_ins
from vinea._ops.conversion import asarray
from vinea.errors import ArgumentError

Function = TypeVar("Function", bound=Callable[..., Any])

# A form has a letter for each parameter. Leading arrays share the dtype that kernels are chosen by.
_LEADING, _OTHER, _ATTRIBUTE = "a", "b", "-"
_ANNOTATIONS = {"a": ArrayT, "A": Arrays, "b": AnyArray, "B": AnyArrays, "-": inspect.Parameter.empty}
# Ends the form of a call whose floating arrays differ in dtype.
_MIXED = "!"

_SERIALS = itertools.count()
_DEFINED: "weakref.WeakValueDictionary[str, Op]" = weakref.WeakValueDictionary()


@overload
def op(function: Function, /) -> Function: ...
@overload
def op(*, dtypes: Any = None, samples: Sequence[Any] = ()) -> Callable[[Function], Function]: ...
def op(function: Any = None, /, *, dtypes: Any = None, samples: Sequence[Any] = ()) -> Any:
    """Make an op of a function written with Vinea. The function is its body, and `vn.kernel` adds kernels.

    The op takes any framework's arrays, and the body receives them as `vn.Array`. It returns an array or
    a tuple of arrays. A graph holds the op as one node, and a saved file holds its body.

    Args:
        dtypes: The dtypes that it takes, if not all that its body does: a dtype, a group such as
            "real floating", or several.
        samples: Tuples of example arguments, for the queries and `vinea support --probe`.

    >>> @vn.op
    ... def swish(x, beta=1.0):
    ...     return x / (1 + vn.exp(-beta * x))
    >>> swish(np.zeros(2))
    array([0., 0.])
    """
    allowed = groups.ALL if dtypes is None else as_dtypes(dtypes)
    if not isinstance(samples, (list, tuple)):
        raise ArgumentError("samples must be a list, with a tuple of arguments for each example call")

    def decorate(body: Function) -> Function:
        if not callable(body) or inspect.isclass(body):
            raise ArgumentError(f"vn.op decorates a function, not {body!r}; its options are keywords")
        return cast(Function, _define(body, allowed, tuple(samples)))

    return decorate if function is None else decorate(function)


def _define(body: Callable[..., Any], allowed: DTypes, samples: tuple[Any, ...]) -> Callable[..., Any]:
    for item in inspect.signature(body).parameters.values():
        if item.kind in (item.VAR_POSITIONAL, item.VAR_KEYWORD):
            raise ArgumentError(f"an op takes a fixed set of parameters; pass {item.name} as a sequence")
    # No op of Vinea's has a colon in its name, so no pass and no file takes this one for another.
    name = f"{getattr(body, '__module__', None) or 'user'}:{name_of(body)}"
    key = f"{name}#{next(_SERIALS)}"
    whole = _DEFINED[key] = Op(name, body, False, allowed, None, samples, user_key=key)

    def call(args: tuple[Any, ...], out: Any) -> Any:
        if first_tree(args) is not None:
            return call_on_leaves(lambda *found: call(found, None), args, out)
        form = _form_of(args, name)
        _make_form(key, form)
        return whole.forms[form].entry(*args, out=out)

    entry = _with_signature(whole.signature, call)
    functools.update_wrapper(entry, body, updated=())
    entry.__code__ = entry.__code__.replace(co_name=name_of(body))
    entry.op, whole.entry = whole, entry
    unconverted(entry)
    return cast(Callable[..., Any], entry)


def _with_signature(signature: inspect.Signature, call: Callable[[tuple[Any, ...], Any], Any]) -> Any:
    """Return a function that binds its arguments as `signature` does, and hands them to `call` in order."""
    declared = list(signature.parameters.values())
    bare = [item.replace(annotation=item.empty, default=item.empty) for item in declared]
    takes_out = "out" not in signature.parameters
    bare += [inspect.Parameter("out", inspect.Parameter.KEYWORD_ONLY, default=None)] * takes_out
    arguments = "".join(f"{item.name}, " for item in declared)
    source = (
        "def make(_vinea_call):\n"
        f"    return lambda {str(inspect.Signature(bare))[1:-1]}: "
        f"_vinea_call(({arguments}), {'out' if takes_out else None})"
    )
    namespace: dict[str, Any] = {}
    exec(compile(source, "<vinea entry>", "exec"), globals(), namespace)
    entry = namespace["make"](call)
    defaults = [item for item in declared if item.default is not item.empty]
    entry.__defaults__ = tuple(item.default for item in defaults if item.kind is not item.KEYWORD_ONLY)
    named = {item.name: item.default for item in defaults if item.kind is item.KEYWORD_ONLY}
    entry.__kwdefaults__ = {**(entry.__kwdefaults__ or {}), **named}
    return entry


def _form_of(args: tuple[Any, ...], name: str) -> str:
    held = [_dtypes_in(value, name) for value in args]
    present = [dtype for found in held for dtype in found]
    floating = [dtype for dtype in present if dtype in groups.FLOATING]
    leading = (floating or present)[0] if present else None
    form = ""
    for value, found in zip(args, held, strict=True):
        letter = _ATTRIBUTE if not found else _LEADING if all([item is leading for item in found]) else _OTHER
        form += letter.upper() if isinstance(value, (tuple, list)) else letter
    uneven = any([dtype is not leading for dtype in floating]) or _LEADING not in form.lower()
    return form + _MIXED if present and uneven else form


def _dtypes_in(value: Any, name: str) -> list[DType]:
    """Return the dtypes of an array or of a sequence of arrays, and none for an attribute."""
    items = value if isinstance(value, (tuple, list)) else [value]
    owners = [(backend_of(unwrap(item)), unwrap(item)) for item in items]
    found = [owner.dtype_of(item) for owner, item in owners if owner is not None]
    if len(found) < len(items) and any([backend_of(unwrap(leaf)) is not None for leaf in leaves(value)]):
        raise ArgumentError(
            f"each argument of the op {name} is an array, a list of arrays, or a value without arrays; "
            "for other nests use vn.portable"
        )
    return found


def _make_form(key: str, form: str) -> None:
    whole = _DEFINED[key]
    if form in whole.forms:
        return

    def body(*args: Any) -> Any:
        return _as_results(without_stand_ins(lambda: whole.call(whole.function, args)), whole.name)

    # The generated entry has `out`, and names of its own that start with an underscore.
    parameters = [
        inspect.Parameter(
            f"arg_{item.name}" if item.name == "out" or item.name.startswith("_") else item.name,
            inspect.Parameter.POSITIONAL_ONLY,
            annotation=_ANNOTATIONS[letter],
        )
        for item, letter in zip(whole.parameters, form, strict=False)
    ]
    body.__signature__ = inspect.Signature(parameters, return_annotation=whole.result_class)  # type: ignore[attr-defined]
    body.__name__ = name_of(whole.function)
    allowed = whole.dtypes if form.strip(_ATTRIBUTE) else groups.ALL
    made = Op(whole.name, body, False, allowed, None, (), user_key=key, mixes_dtypes=form.endswith(_MIXED))
    made.entry = make_entry(made)
    whole.forms[form] = made


# What `torch.compiler.assume_constant_result` sets: Dynamo calls the function instead of tracing it.
_make_form._dynamo_marked_constant = True  # type: ignore[attr-defined]


def _as_results(results: Any, name: str) -> Any:
    items = results if isinstance(results, (tuple, list)) else [results]
    for item in items:
        if backend_of(unwrap(item)) is None:
            raise ArgumentError(
                f"the op {name} must return an array or a tuple of arrays, not {type(item).__name__}; "
                "for other results use vn.portable"
            )
    # A body that went through NumPy may return NumPy's arrays.
    arrays = map_nest(lambda item: item if isinstance(item, Wrapper) else asarray(item), results)
    return tuple(arrays) if isinstance(arrays, list) else arrays
