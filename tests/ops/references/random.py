"""The random streams as docs/random.md defines them, in Python's own integers and SciPy's quantiles."""

import math
from fractions import Fraction

import numpy as np
from scipy import special

from tests.ops.references import reference

_MASK = 2**32 - 1


def encrypt(key, block):
    """Threefry-2x32-20, a round at a time."""
    schedule = [int(word) & _MASK for word in key]
    schedule.append(schedule[0] ^ schedule[1] ^ 0x1BD11BDA)
    left, right = ((int(word) + added) & _MASK for word, added in zip(block, schedule[:2], strict=True))
    for number in range(20):
        distance = (13, 15, 26, 6, 17, 29, 16, 24)[number % 8]
        left = (left + right) & _MASK
        right = ((right << distance | right >> (32 - distance)) & _MASK) ^ left
        if number % 4 == 3:
            done = number // 4 + 1
            left = (left + schedule[done % 3]) & _MASK
            right = (right + schedule[(done + 1) % 3] + done) & _MASK
    return left, right


def stream(key, *shape):
    """Return the key's first words, unsigned, in an int64 array."""
    found = [encrypt(key, (0, place // 2))[place % 2] for place in range(math.prod(shape))]
    return np.array(found, np.int64).reshape(shape)


def fractions(key, shape, dtype):
    if str(dtype) != "float64":
        return ((stream(key, *shape) >> 8) / 2**24).astype("float32")
    pairs = stream(key, *shape, 2)
    return ((pairs[..., 0] >> 5 << 26) + (pairs[..., 1] >> 6)) / 2**53


@reference(exact=True)
def threefry(key, counters):
    return np.array([encrypt(key, (0, count)) for count in counters], np.uint32).reshape(-1, 2).view(np.int32)


@reference(exact=True)
def random_uniform(key, shape, low=0.0, high=1.0, dtype=None):
    dtype = dtype or getattr(low, "dtype", "float32")
    even = fractions(key, shape, dtype)
    low, high = (np.asarray(bound, dtype).astype(even.dtype) for bound in (low, high))
    drawn = (low + even * (high - low)).astype(dtype)
    return np.where(drawn < high, drawn, low).astype(dtype)


@reference(exact=True)
def random_normal(key, shape, dtype="float32"):
    if dtype == "float64":
        return special.erfinv(2 * fractions(key, shape, dtype) - 1 + 2.0**-53) * math.sqrt(2)
    drawn = stream(key, *shape)
    return (special.ndtri((drawn % 2**31 | 1) / 2**32) * np.where(drawn >= 2**31, 1, -1)).astype(dtype)


@reference(exact=True)
def random_integers(key, shape, low, high, dtype="int64"):
    def draw(row):
        fraction = sum(Fraction(word >> 2, 2 ** (30 * place)) for place, word in enumerate(row, 1))
        return low + math.floor(fraction * (high - low))

    return np.array([draw(row) for row in stream(key, math.prod(shape), 4).tolist()], dtype).reshape(shape)


@reference(exact=True)
def random_bernoulli(key, p, shape):
    return fractions(key, shape, p.dtype) < p


@reference()
def random_categorical(key, logits, axis, shape):
    logits = np.moveaxis(logits, axis, -1)
    even = (stream(key, *shape, logits.shape[-1]) >> 8 | 1) / 2**24
    return np.argmax(logits - np.log(-np.log(even)), axis=-1)


@reference(exact=True)
def random_permutation(x, key, axis):
    return np.take(x, np.lexsort(stream(key, x.shape[axis], 2).astype(np.int32).T[::-1]), axis)


@reference()
def dropout(x, key, p, shared):
    kept = stream(key, *x.shape[: x.ndim - shared], *[1] * shared).astype(np.int32) / 2**32 + 0.5 > p
    return np.where(kept, x / (1 - p), 0)
