"""Keys, and the generator that turns a key into bits: Threefry-2x32 with 20 rounds.

Words are int32, the one 32-bit integer that every backend computes with.
"""

from typing import Any

from vinea._core.declare import fronts, op
from vinea._core.dtypes import int32
from vinea._core.entry import unconverted
from vinea._core.parameters import ArrayT, as_int, as_size
from vinea._core.registry import backend_of
from vinea._core.samples import Given, Sample
from vinea._core.spec import product, show_type
from vinea._core.wrapper import unwrap
from vinea._ops.casting import cast
from vinea._ops.conversion import asarray
from vinea._ops.creation import indices_up_to
from vinea._ops.portable import portable
from vinea._ops.rules import require_shape, require_sizes
from vinea._ops.shaping import flat, stretched, with_shape
from vinea._ops.slicing import narrow, stack
from vinea._shapes import Size, require
from vinea.errors import ArgumentError, DTypeError, ShapeError

#: The distances that the second word is rotated by, in each group of four rounds.
ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24)) * 2 + ((13, 15, 26, 6),)
#: With the key's two words, it makes the third word of the key schedule.
PARITY = 0x1BD11BDA
#: The key of the random ops' samples.
KEY = Given([-20240229, 77], int32)

_INT32 = frozenset({int32})


@op(
    dtypes=_INT32,
    samples=[
        Sample(KEY, Given([0, 1, -1, 2**31 - 1, -(2**31)], int32)),
        Sample(KEY, Given([], int32)),
        Sample(Given([1, 2, 3], int32), Given([0], int32)).raises(ShapeError),
    ],
)
def threefry(key: ArrayT, counters: ArrayT, /) -> ArrayT:
    """Encrypt the block `(0, counter)` for each counter of a vector. Each row of the result has its two words."""
    require_shape("a key", key, (2,))
    require_shape("counters", counters, (counters.size,))
    schedule = [narrow(key, 0, 0, 1), narrow(key, 0, 1, 2)]
    schedule.append(schedule[0] ^ schedule[1] ^ PARITY)
    left, right = stretched(schedule[0], counters.shape), counters + schedule[1]
    for group, distances in enumerate(ROTATIONS, 1):
        for distance in distances:
            left = left + right
            right = (right * 2**distance | top_bits(right, distance)) ^ left
        left, right = left + schedule[group % 3], right + (schedule[(group + 1) % 3] + group)
    return stack([left, right], axis=1)


@unconverted
def key(seed: int, /, *, device: str | None = None, backend: str | None = None) -> ArrayT:
    """Return the key for a seed of up to 64 bits. It is an int32 array of shape `(2,)`.

    >>> vn.random.key(7).tolist()
    [0, 7]
    """
    seed = as_int(seed)
    if not -(2**63) <= seed < 2**64:
        raise ArgumentError(f"the seed {seed} does not fit 64 bits")
    halves = [(half + 2**31) % 2**32 - 2**31 for half in (seed >> 32, seed)]
    return asarray(halves, dtype=int32, device=device, backend=backend)


@fronts(threefry)
@portable
def split(key: ArrayT, num: Size = 2) -> ArrayT:
    """Return `num` new keys, one to a row, whose draws are independent. Asking for more keeps the first ones.

    >>> first, second = vn.random.split(vn.random.key(0))
    >>> first.tolist()
    [1797259609, -1715843330]
    """
    require_key(key)
    require_sizes([num := as_size(num)])
    return threefry(key, cast(indices_up_to(num), int32))


def require_key(key: Any) -> None:
    remedy = "a key is int32[2], from vn.random.key(seed) or a row of vn.random.split(key)"
    if backend_of(unwrap(key)) is None:
        raise DTypeError(f"the key is {type(key).__name__}, but {remedy}")
    key = asarray(key)

    def mismatch() -> str:
        return f"the key is {show_type(key.shape, key.dtype)}, but {remedy}"

    require(key.dtype is int32, mismatch, DTypeError)
    require(key.ndim == 1 and key.shape[0] == 2, mismatch)


def words(key: ArrayT, shape: Any) -> ArrayT:
    """Return the first words of the key's stream, in row-major order. For bodies."""
    require_key(key)
    require_sizes(shape)
    count = product(shape)
    if isinstance(count, int) and count > 2**32:
        raise ShapeError(f"one key gives 2**32 words, not {count}; split it, and draw in parts")
    blocks = threefry(key, cast(indices_up_to((count + 1) // 2), int32))
    return with_shape(narrow(flat(blocks), 0, 0, count), shape)


def top_bits(x: ArrayT, count: int, width: int = 32) -> ArrayT:
    """Return the highest `count` bits of each word as a number that is not negative."""
    return (x >> (width - count)) & (2**count - 1)
