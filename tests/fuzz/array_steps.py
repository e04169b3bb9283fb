"""Steps that compute with arrays, move their elements, and index them."""

from tests.fuzz.blocks import Rejected, step

NUMBERS = "iuf"


@step(3)
def unary(b):
    x = b.pick(NUMBERS)
    if b.chance(0.15):
        return b.one(f"vn.clip({x}, 0, 2)", f"vn.sqrt(vn.add(vn.abs({x}), 1.0))", f"vn.exp(vn.tanh({x}))")
    return f"vn.{b.one('abs', 'negative', 'square', 'sin', 'cos', 'tanh', 'atan', 'asinh', 'erf')}({x})"


@step(8)
def binary(b):
    x = b.pick(NUMBERS)
    first, second = b.random.sample([x, b.partner(x)], 2)
    if b.chance(0.1):
        return f"vn.divide({b.partner(x)}, vn.add(vn.abs({x}), 1.0))"
    name = b.one("add", "add", "subtract", "multiply", "multiply", "maximum", "minimum", "hypot", "logaddexp")
    return f"vn.{name}({first}, {second})"


@step(3)
def discontinuous(b):
    x = b.pick(NUMBERS, exact=True)
    if b.chance(0.6):
        name = b.one("less", "less_equal", "greater", "equal", "not_equal")
        return f"vn.{name}({x}, {b.partner(x, exact=True)})"
    if b.chance(0.5):
        return f"vn.{b.one('floor_divide', 'remainder')}({x}, {b.one(2, 3, -2)})"
    return f"vn.{b.one('sign', 'floor', 'ceil', 'round')}({x})"


@step(1)
def bits(b):
    x = b.pick("biu")
    name = f"{'logical' if x.kind == 'b' else 'bitwise'}_{b.one('and', 'or', 'xor')}"
    return f"vn.{name}({x}, {b.partner(x, 'b' if x.kind == 'b' else 'iu')})"


@step(2)
def select(b):
    mask = b.pick("b")
    x = b.pick(where=lambda x: b.broadcasts(mask, x))
    return f"vn.where({mask}, {x}, {b.one(0, 1, b.constant((), b.dtype()), f'vn.ones_like({x})')})"


@step(3)
def cast(b):
    dtype = b.dtype()
    return f"vn.astype({b.pick(exact='float' not in dtype)}, '{dtype}')"


@step(2)
def create(b):
    dtype = b.dtype(NUMBERS)
    return b.one(
        b.constant([b.one(1, 2, 3) for _ in range(b.one(0, 1, 2, 3))], dtype),
        b.constant([b.one(1, 2, 3) for _ in range(b.one(2, 3, 4))], "float32"),
        f"vn.arange({b.size()})",
        f"vn.arange({b.one(0, 2, b.size())}, {b.size()}, {b.one(1, 2, -1)})",
        f"vn.full(({b.size()}, 2), {b.one(1, b.size())}, dtype='{dtype}')",
        f"vn.eye({b.size()}, {b.size()}, k={b.one(-1, 0, 2)}, dtype='{dtype}')",
        f"vn.zeros_like({b.pick()})",
    )


def _tuple(items):
    return f"({', '.join(map(str, items))}{',' * (len(items) == 1)})"


@step(5, may_fail=True)
def reshape(b):
    x = b.pick()
    sizes = [f"{x}.shape[{axis}]" for axis in range(x.ndim)]
    place = b.random.randint(0, x.ndim)
    match b.one("merge", "merge", "split", "shuffle", "flat", "one"):
        case "merge" if x.ndim > place + 1:
            sizes[place : place + 2] = [b.one(-1, " * ".join(sizes[place : place + 2]))]
        case "split" if x.ndim > place:
            factor = b.one(2, 2, 3, b.size())
            sizes[place : place + 1] = b.random.sample([factor, b.one(-1, f"{sizes[place]} // {factor}")], 2)
        case "shuffle":
            b.random.shuffle(sizes)
        case "flat":
            sizes = [-1]
        case _:
            sizes.insert(place, 1)
    return f"vn.reshape({x}, {_tuple(sizes)})"


@step(5)
def transpose(b):
    x = b.pick(ranks=range(2, 9))
    return b.one(
        f"vn.permute_dims({x}, {_tuple(b.random.sample(range(x.ndim), x.ndim))})",
        f"vn.moveaxis({x}, {b.one('1, -1', '-1, 1', '-1, 1', '0, -1')})",
    )


@step(3)
def moved_twice(b):
    """Two moves that the passes merge, or find to be none."""
    x, axis = b.with_axis()
    first, second = [_tuple(b.random.sample(range(x.ndim), x.ndim)) for _ in range(2)]
    return b.one(
        f"vn.permute_dims(vn.permute_dims({x}, {first}), {second})",
        f"vn.reshape(vn.reshape({x}, (-1,)), {x}.shape[::{b.one(1, -1)}])",
        f"vn.broadcast_to(vn.concat([{x}], axis={axis}), {x}.shape)",
        f"vn.concat([{x}, vn.flip({x})], axis=0)[{b.one(0, 1)} : {x}.shape[0] + {b.one(0, 1)}]",
    )


@step(5)
def rearrange(b):
    x, axis = b.with_axis()
    return b.one(
        f"vn.flip({x}, axis={b.one(axis, axis, None)})",
        f"vn.roll({x}, {b.one(1, -2, 7, b.size())}, axis={b.one(axis, axis, None)})",
        f"vn.expand_dims({x}, axis={axis})",
        f"vn.squeeze({x}, axis={axis})",
        f"vn.tile({x}, {_tuple([b.one(1, 2, b.size()) for _ in range(b.one(1, 2))])})",
        f"vn.repeat({x}, {b.one(0, 1, 2, 3)}, axis={b.one(axis, axis, None)})",
        f"vn.broadcast_to({x}, ({b.one(1, 2, b.size())}, *{x}.shape))",
        f"vn.array_split({x}, {b.one(2, 3)}, axis={axis})[{b.one(0, 1, -1)}]",
        f"vn.{b.one('tril', 'triu')}({b.pick(ranks=range(2, 9))}, k={b.one(-1, 0, 1)})",
    )


@step(2, may_fail=True)
def pad(b):
    x, _ = b.with_axis(NUMBERS)
    widths = _tuple([_tuple([b.one(0, 0, 1), b.one(0, 0, 0, 2, f"{b.size()} % 2")]) for _ in range(x.ndim)])
    mode = b.one("'constant'", "'constant', constant_values=1", "'edge'", "'reflect'", "'wrap'")
    return f"vn.pad({x}, {widths}, mode={mode})"


@step(4)
def join(b):
    x, axis = b.with_axis()
    name = b.one("concat", "concat", "stack")
    shared = [place for place in range(x.ndim) if name == "stack" or place != axis % x.ndim]

    def fits(y):
        return all(b.sizes(y)[place] == b.sizes(x)[place] for place in shared)

    others = [b.pick(ranks=[x.ndim], where=fits) for _ in range(b.one(0, 1, 1, 2))]
    return f"vn.{name}({_tuple([x, *others])}, axis={axis})"


def _slice(b):
    def end():
        return b.one("", "", "", 0, 1, 2, 4, -1, -2, -5, b.size(), f"{b.size()} // 2", f"2 - {b.size()}")

    return b.one(":", f"{end()}:", f":{end()}", f"{end()}:{end()}:{b.one(1, 2, 3, -1, -2)}", "::-1", "::2")


def _positions(b, x, axis):
    """Return integers that are in range for an axis that is not empty."""
    if b.chance(0.5):
        return f"vn.asarray({[b.one(0, 0, -1, -1, 1) for _ in range(b.one(1, 2, 2))]})"
    if b.chance(0.5):
        return f"vn.arange({x}.shape[{axis}])[::{b.one(-1, 2)}]"
    source = b.pick("i", ranks=range(3))
    return f"vn.remainder(vn.astype({source}, 'int64'), vn.maximum(vn.asarray({x}.shape[{axis}]), 1))"


def _index(b, x, *, basic=False):
    count = b.random.randint(1, x.ndim)
    from_end = b.chance(0.3)
    parts, arrays = [], None
    for axis in range(-count, 0) if from_end else range(count):
        if b.chance(0.2):
            parts.append(b.one(0, -1, 1, f"{x}.shape[{axis}] // 2"))
        elif not basic and b.chance(0.25):
            parts.append("vn.asarray([0])" if arrays else (arrays := _positions(b, x, axis)))
        else:
            parts += [None] * b.chance(0.08) + [_slice(b)]
    return ", ".join(map(str, ["..."] * from_end + parts))


@step(8, may_fail=True)
def index(b):
    x, _ = b.with_axis()
    return f"{x}[{_index(b, x)}]"


@step(2)
def gather(b):
    x, axis = b.with_axis()
    if b.chance(0.5):
        return f"vn.take({x}, vn.reshape({_positions(b, x, axis)}, (-1,)), axis={axis})"
    y = b.pick(NUMBERS, exact=True, where=lambda y: b.sizes(y) == b.sizes(x))
    return f"vn.take_along_axis({x}, vn.argsort({y}, axis={axis}), axis={axis})"


@step(4)
def assign(b):
    x, _ = b.with_axis(NUMBERS)
    basic = b.chance(0.5)
    where = _index(b, x, basic=basic)
    value = b.one(2, b.constant((), x.dtype), f"vn.flip({x}[{where}])", f"vn.negative({x})[{where}]")
    if b.chance(0.25):
        return f"vn.at({x})[{where}].{b.one('add', 'max')}({value})"
    lines = [f"$[{where}] = {value}", f"$[::-1][{where}] = {value}", f"$[vn.equal({x}, {x})] = 1"]
    if not x.tolerance:
        lines[-1] = f"$[vn.greater({x}, 0)] = 1"
    return f"$ = vn.asarray({x}, copy=True)\n{b.one(lines[0], *lines)}"


@step(6, may_fail=True)
def reduce(b):
    name = b.one("sum", "sum", "mean", "mean", "max", "min", "var", "logsumexp", "median")
    x = b.pick(NUMBERS)
    axes = b.random.sample(range(x.ndim), b.random.randint(min(x.ndim, 1), min(x.ndim, 2)))
    axis = b.one(None, *[tuple(axes)] * 3, *[axis - x.ndim for axis in axes])
    if name in ("mean", "var", "logsumexp", "median") and any(0 in sizes for sizes in b.sizes(x)):
        raise Rejected
    return f"vn.{name}({x}, axis={axis}, keepdims={b.chance(0.5)})"


@step(3)
def order(b):
    x, axis = b.with_axis(NUMBERS, exact=True)
    return b.one(
        f"vn.{b.one('argmax', 'argmin', 'any', 'all', 'count_nonzero')}({x}, axis={axis}, keepdims={b.chance(0.5)})",
        f"vn.{b.one('sort', 'argsort')}({x}, axis={axis})",
        f"vn.top_k({x}, {b.one(1, 2)})[0]",
        f"vn.searchsorted(vn.sort(vn.reshape({x}, (-1,))), {b.pick(NUMBERS, exact=True)})",
        f"vn.isin({x}, {b.pick(NUMBERS, exact=True)})",
    )


@step(2)
def along(b):
    x, axis = b.with_axis(NUMBERS)
    return b.one(
        f"vn.cumulative_sum({x}, axis={axis}, include_initial={b.chance(0.3)})",
        f"vn.diff({x}, axis={axis}, n={b.one(1, 2)})",
        f"vn.prod(vn.clip({x}, 0, 1), axis={axis})",
        f"vn.view_as_real(vn.fft.rfft(vn.astype({x}, 'float32'), axis={axis}))",
    )


@step(4)
def product(b):
    x, axis = b.with_axis(NUMBERS)
    if (inner := b.fixed(x, -1)) and b.chance(0.4):
        return f"vn.matmul({x}, {b.constant((inner, b.one(1, 2, 3)), x.dtype)})"
    if b.chance(0.3):
        return f"vn.matmul({x}, {f'vn.moveaxis({x}, -1, -2)' if x.ndim > 1 else x})"
    y = b.pick(NUMBERS, where=lambda y: b.sizes(x)[axis] in b.sizes(y))
    other = b.sizes(y).index(b.sizes(x)[axis])
    if b.chance(0.5):
        return f"vn.tensordot({x}, {y}, axes=(({axis},), ({other},)))"
    first, second = list("abcdef"[: x.ndim]), list("ghijkl"[: y.ndim])
    second[other] = first[axis]
    letters = sorted({*first, *second})
    kept = b.random.sample(letters, b.random.randint(0, min(len(letters), 3)))
    return f"vn.einsum('{''.join(first)},{''.join(second)}->{''.join(kept)}', {x}, {y})"


@step(3)
def sized_by_data(b):
    x, axis = b.with_axis(NUMBERS, exact=True)
    y = b.pick(where=lambda y: b.sizes(y)[: x.ndim] == b.sizes(x))
    line = f"vn.sum(vn.astype(vn.greater({x}, 0), 'int64'), axis={tuple(range(1, x.ndim))})"
    text = b.one(
        f"{y}[vn.greater({x}, {b.one(0, 1)})]",
        f"{y}[vn.greater({line}, {b.one(0, 1)})]",
        f"vn.nonzero({x})[{axis}]",
        f"vn.sort(vn.unique_values({x}))",
        f"vn.repeat({y}, vn.remainder({line}, 3), axis=0)",
    )
    return f"{text}  # sized by data"
