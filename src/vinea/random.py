"""Random numbers from explicit keys. The same key gives the same values on every backend.

A draw is computed on its key's backend. Use each key once, and `split` it for more.
"""

from vinea._ops.random.continuous import normal, uniform
from vinea._ops.random.discrete import bernoulli, categorical, integers, permutation
from vinea._ops.random.keys import key, split

__all__ = ["bernoulli", "categorical", "integers", "key", "normal", "permutation", "split", "uniform"]
