"""The random generator, on arrays of its own that it changes in place."""

import torch

from vinea._backends.torch.backend import kernel
from vinea._backends.torch.tensors import Tensor
from vinea._ops.random import keys


@kernel(keys.threefry)
def threefry(key: Tensor, counters: Tensor) -> Tensor:
    first, second = key.unbind()
    schedule = (first, second, first ^ second ^ keys.PARITY)
    left, right = torch.zeros_like(counters) + first, counters + second
    for group, distances in enumerate(keys.ROTATIONS, 1):
        for distance in distances:
            left += right
            # The shift drags the sign along, which the mask removes. The scaled sum is the shift left.
            wrapped = (right >> (32 - distance)).bitwise_and_(2**distance - 1)
            right = wrapped.add_(right, alpha=2**distance).bitwise_xor_(left)
        left += schedule[group % 3]
        right += schedule[(group + 1) % 3] + group
    return torch.stack([left, right], 1)
