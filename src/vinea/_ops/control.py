"""Control flow that can be traced: `cond`, `while_loop`, `scan` and `check`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from vinea._core import dtypes
from vinea._core.backend import Framework, SymbolicBackend
from vinea._core.dispatch import adopt
from vinea._core.local import CONTROL_DEPTH
from vinea._core.nest import leaves, map_nest
from vinea._core.op import op_of
from vinea._core.parameters import as_size
from vinea._core.region import Region
from vinea._core.registry import creation_backend
from vinea._core.routes import ABSTRACT, DataDependent, DryRun
from vinea._core.scalars import scalar_dtype
from vinea._core.spec import Spec, show_type
from vinea._core.tracking import recording_tapes
from vinea._core.wrapper import Wrapper, unwrap, wrap
from vinea._ops import control_nodes as nodes
from vinea._ops.checks import refuse_where
from vinea._ops.conversion import asarray
from vinea._ops.portable import portable
from vinea._ops.rules import require_rank
from vinea._ops.shaping import with_shape
from vinea._ops.slicing import flip
from vinea._shapes import SymBool, current_env, proved, require, sym_not
from vinea.errors import ArgumentError, ConstraintError, DTypeError, InputError, ShapeError


@portable
def cond(pred: Any, if_true: Callable[..., Any], if_false: Callable[..., Any], operands: Any = ()) -> Any:
    """Return `if_true(*operands)` or `if_false(*operands)`. A trace keeps both, and only one runs.

    `pred` is a boolean array with one element, or a condition on sizes. The branches must return the
    same nest and dtypes, and unless `pred` is a condition on sizes, the same shapes.

    >>> vn.cond(vn.asarray(3) > 0, lambda x: x + 1, lambda x: x - 1, (vn.asarray(10),)).item()
    11
    """
    nests: list[Any] = []

    def flat(function: Callable[..., Any]) -> Callable[[], tuple[Any, ...]]:
        def branch() -> tuple[Any, ...]:
            # New wrappers, so that a branch that assigns to an operand does so whether or not it is traced.
            own = map_nest(lambda leaf: wrap(leaf.native) if isinstance(leaf, Wrapper) else leaf, operands)
            nests.append(_skeleton(result := _call(function, own)))
            _require_same_nest(nests[-1], nests[0], "the two branches return")
            return _flatten(result)

        return branch

    backend = creation_backend()
    if isinstance(pred, SymBool) and isinstance(backend, SymbolicBackend) and not _is_decided(pred):
        results = run(nodes.branch_on_sizes, [pred, flat(if_true), flat(if_false)])
    elif isinstance(pred, (bool, SymBool)):
        results = flat(if_true if pred else if_false)()
    else:
        results = run(nodes.branch, [_predicate(pred), flat(if_true), flat(if_false)])
    return _unflatten(nests[0], results)


@portable
def while_loop(condition: Callable[..., Any], body: Callable[..., Any], carry: Any) -> Any:
    """Replace `carry` by `body(*carry)` while `condition(*carry)` holds, and return it.

    A tuple or list is passed item by item, and anything else as one argument. Python numbers become
    arrays, and the body must keep the nest, the shapes and the dtypes.

    >>> count, x = vn.while_loop(lambda count, x: x < 100, lambda count, x: (count + 1, x * 3), (0, 1))
    >>> count.item(), x.item()
    (5, 243)
    """
    nest, start = _skeleton(carry), _flatten(carry)

    def test(*values: Any) -> tuple[Any, ...]:
        return (_predicate(_call(condition, _unflatten(nest, values))),)

    def step(*values: Any) -> tuple[Any, ...]:
        result = _call(body, _unflatten(nest, values))
        if isinstance(nest, (tuple, list)) and len(nest) == 1 and not isinstance(result, (tuple, list)):
            result = (result,)
        return _next_carry(result, nest, values)

    return _unflatten(nest, run(nodes.loop, [start, test, step]))


@portable
def scan(
    step: Callable[[Any, Any], tuple[Any, Any]],
    init: Any,
    xs: Any,
    *,
    length: Any = None,
    reverse: bool = False,
) -> tuple[Any, Any]:
    """Run `carry, y = step(carry, x)` along the first axis of `xs`. Return the last carry and the stacked `y`.

    `init`, `xs` and `y` may be nests, and `xs` may be None if `length` is given. With `reverse`, the
    loop starts from the end, and each `y` keeps the position of its `x`.

    >>> total, running = vn.scan(lambda total, x: (total + x, total + x), 0, vn.arange(4))
    >>> running.tolist()
    [0, 1, 3, 6]
    """
    nest, start, x_nest = _skeleton(init), _flatten(init), _skeleton(xs)
    columns = _flatten(xs)
    for column in columns:
        require_rank("each array that is scanned", wrap(column), 1)
    if length is None and not columns:
        raise ArgumentError("scan needs arrays in xs, or a length")
    count = wrap(columns[0]).shape[0] if length is None else as_size(length)
    require(count >= 0, lambda: f"scan: the length cannot be {count}")
    for column in columns:
        require(
            wrap(column).shape[0] == count, lambda: f"scan: the arrays in xs must all have length {count}"
        )
    y_nests: list[Any] = []

    def flat_step(*values: Any) -> tuple[Any, ...]:
        carry = values[: len(start)]
        result = _call(step, (_unflatten(nest, carry), _unflatten(x_nest, values[len(start) :])))
        if not isinstance(result, (tuple, list)) or len(result) != 2:
            raise ArgumentError("the step of scan must return a pair: the next carry, and a result or None")
        y_nests.append(_skeleton(result[1]))
        _require_same_nest(y_nests[-1], y_nests[0], "two steps return")
        return (*_next_carry(result[0], nest, carry), *_flatten(result[1]))

    columns = tuple([flip(column, axis=0) for column in columns]) if reverse else columns
    results = run(nodes.scan_rows, [start, columns, count, None, flat_step])
    ys = [flip(y, axis=0) if reverse else y for y in results[len(start) :]]
    return _unflatten(nest, results[: len(start)]), _unflatten(y_nests[0], ys)


@portable
def check(condition: Any, message: str = "a vn.check failed") -> None:
    """Raise InputError unless a condition on sizes, or every element of a boolean array, holds.

    A trace keeps the check for each call, and takes a condition on sizes as a fact from then on.

    >>> vn.check(vn.arange(3) >= 0, "counts cannot be negative")
    """
    if isinstance(condition, Wrapper):
        refuse_where(~_boolean(condition), "input", (str(message),))
    elif isinstance(condition, SymBool):
        env = current_env()
        if env is None:
            raise ConstraintError(f"{condition} can be checked only in a trace")
        env.assume(condition, str(message))
    elif not condition:
        raise InputError(message)


def run(primitive: Any, args: Sequence[Any]) -> Any:
    """Run a primitive of control flow on bare arrays, with a plain function for each region."""
    tapes = recording_tapes()
    return tapes[-1].control(primitive, args) if tapes else run_untracked(primitive, args)


def run_untracked(primitive: Any, args: Sequence[Any]) -> Any:
    """As `run`, where no tape tracks an operand or anything that the functions read."""
    backend, args, op = creation_backend(), list(args), op_of(primitive)
    specs = region_inputs(primitive, args)
    if isinstance(backend, SymbolicBackend):
        places = [item.position for item in op.parameters if callable(args[item.position])]
        for place, fact in zip(places, nodes.region_facts(op, args), strict=False):
            with nodes.assuming(fact):
                args[place] = backend.region(args[place], specs)
    elif primitive is nodes.scan_rows and args[2] == 0:
        args[-1] = _never_run(args[-1], specs)
    if primitive is nodes.scan_rows and isinstance(args[-1], Region):
        rows = args[-1].result_specs[len(args[0]) :]
        args[3] = tuple([(spec.shape, backend.narrow(spec.dtype)) for spec in rows])
    return _enter(primitive, args)


def region_inputs(primitive: Any, args: Sequence[Any]) -> list[Spec]:
    """Return the specs of the arguments that the primitive calls its functions with."""
    if primitive not in (nodes.loop, nodes.scan_rows):
        return []
    columns = map(_spec, args[1] if primitive is nodes.scan_rows else ())
    return [_spec(value) for value in args[0]] + [Spec(x.shape[1:], x.dtype) for x in columns]


def _enter(primitive: Any, args: list[Any]) -> Any:
    """Record a node, or call the kernel: plain functions have no specs for the shape rule to check."""
    backend = creation_backend()
    if isinstance(backend, Framework):
        return backend.kernels.of(op_of(primitive))[0].function(*args)
    return primitive(*args)


def _never_run(step: Callable[..., Any], specs: Sequence[Spec]) -> Region:
    """Find what the step of an eager scan would return, if there were a row."""
    try:
        return ABSTRACT.region(step, specs)
    except DataDependent:
        with DryRun():
            region = ABSTRACT.region(step, specs)
    if not all([isinstance(size, int) for spec in region.result_specs for size in spec.shape]):
        raise ShapeError("scan has no rows, and the shape that its step returns depends on their values")
    return region


def _is_decided(condition: SymBool) -> bool:
    return proved(condition) or proved(sym_not(condition))


def _call(function: Callable[..., Any], arguments: Any) -> Any:
    with CONTROL_DEPTH.holding(CONTROL_DEPTH.get() + 1):
        return function(*arguments) if isinstance(arguments, (tuple, list)) else function(arguments)


def _boolean(value: Any) -> Any:
    array = asarray(value)
    if array.dtype is not dtypes.bool_:
        raise DTypeError(f"a condition must be boolean, not {array.dtype}; compare it with something")
    return array


def _predicate(value: Any) -> Any:
    array = _boolean(value)
    require(
        array.size == 1,
        lambda: f"a condition must have one element, but is {show_type(array.shape, array.dtype)}",
    )
    return _bare(with_shape(array, ()))


def _bare(value: Any, dtype: Any = None) -> Any:
    """Return a leaf as an array of the scope's backend."""
    return adopt(unwrap(asarray(value, dtype=dtype)), creation_backend(), None)


def _spec(value: Any) -> Spec:
    return Spec(wrap(value).shape, wrap(value).dtype)


def _skeleton(nest: Any) -> Any:
    return map_nest(lambda leaf: None if leaf is None else "array", nest)


def _flatten(nest: Any) -> tuple[Any, ...]:
    return tuple([_bare(leaf) for leaf in leaves(nest) if leaf is not None])


def _unflatten(skeleton: Any, values: Sequence[Any]) -> Any:
    remaining = list(reversed(values))
    return map_nest(lambda leaf: None if leaf is None else wrap(unwrap(remaining.pop())), skeleton)


def _require_same_nest(found: Any, wanted: Any, who: str) -> None:
    """Tuples and lists stand in for each other, but keys must come in one order, since leaves go by it."""
    if _outline(found) != _outline(wanted):
        raise ShapeError(f"{who} different nests: {wanted} and {found}")


def _outline(nest: Any) -> Any:
    if isinstance(nest, Mapping):
        return [(key, _outline(item)) for key, item in nest.items()]
    return [_outline(item) for item in nest] if isinstance(nest, (tuple, list)) else nest


def _next_carry(result: Any, nest: Any, previous: Sequence[Any]) -> tuple[Any, ...]:
    _require_same_nest(_skeleton(result), nest, "a loop's body is given and returns")
    pairs = zip([leaf for leaf in leaves(result) if leaf is not None], previous, strict=True)
    carry = tuple([_bare(new, _kept_dtype(new, wrap(old).dtype)) for new, old in pairs])
    nodes.require_alike(
        list(map(_spec, carry)), list(map(_spec, previous)), "the body returns", "it was given"
    )
    return carry


def _kept_dtype(value: Any, dtype: dtypes.DType) -> dtypes.DType | None:
    """A Python number takes the dtype of the array that it replaces, within its kind."""
    own = scalar_dtype(value)
    return dtype if own is not None and dtypes.RANK[own] <= dtypes.RANK[dtype] else None
