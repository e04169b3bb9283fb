"""Writing once: the `portable` decorator and the `use_backend` block."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar, cast

import numpy as np

from vinea._core.backend import SymbolicBackend
from vinea._core.dispatch import adopt, common_backend
from vinea._core.entry import unconverted
from vinea._core.nest import leaves, map_nest
from vinea._core.preparation import first_array
from vinea._core.registry import backend_of, creation_backend, get_backend
from vinea._core.scope import Scope, compiling
from vinea._core.tracking import unwrap_untracked
from vinea._core.wrapper import Wrapper, unwrap, wrap

Function = TypeVar("Function", bound=Callable[..., Any])


def portable(function: Function) -> Function:
    """Let a function written for `vn.Array` take any framework's arrays, in nests too.

    The arguments are wrapped, arrays are created beside them, and the results are unwrapped unless
    a `vn.Array` came in.

    >>> @vn.portable
    ... def shifted(x):
    ...     y = vn.zeros(x.shape)
    ...     y[1:] = x[:-1]
    ...     return y
    >>> shifted(np.array([1.0, 2.0, 3.0]))
    array([0., 1., 2.], dtype=float32)
    """

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        found = [leaf for leaf in leaves((args, kwargs)) if isinstance(leaf, Wrapper) or _is_bare(leaf)]
        if not found:
            return function(*args, **kwargs)
        bare = [unwrap(leaf) for leaf in found]
        ambient = creation_backend()
        backend = ambient if isinstance(ambient, SymbolicBackend) else common_backend(bare)
        assert backend is not None
        like = first_array(bare, backend)

        def wrapped(argument: Any) -> Any:
            # An argument with nothing to wrap keeps its identity and its class.
            if not any([_is_bare(leaf) for leaf in leaves(argument)]):
                return argument
            return map_nest(
                lambda leaf: wrap(adopt(leaf, backend, like)) if _is_bare(leaf) else leaf, argument
            )

        with Scope(backend, like):
            results = function(
                *[wrapped(item) for item in args], **{key: wrapped(item) for key, item in kwargs.items()}
            )
        if isinstance(backend, SymbolicBackend) or any([isinstance(leaf, Wrapper) for leaf in found]):
            return results
        return map_nest(unwrap_untracked, results)

    if not compiling():
        # Dynamo keeps its graphs, and its verdict on a frame that it gave up on, with the code object.
        plain: Any = wrapper
        plain.__code__ = plain.__code__.replace(co_name=wrapper.__name__)
    return cast(Function, unconverted(wrapper))


@unconverted
def use_backend(name: str, /) -> AbstractContextManager[None]:
    """Create arrays on this backend inside a `with` block, in this thread or task alone.

    Ops still follow their arguments, and a trace in progress goes on.

    >>> with vn.use_backend("numpy"):
    ...     vn.zeros(2).backend
    'numpy'
    """
    backend = get_backend(name)
    return nullcontext() if isinstance(creation_backend(), SymbolicBackend) else Scope(backend)


def _is_bare(leaf: Any) -> bool:
    return backend_of(leaf) is not None and not isinstance(leaf, np.generic)
