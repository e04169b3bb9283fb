"""Fully connected layers."""

from torch.nn import functional

from vinea._backends.torch.backend import kernel
from vinea._core.dtypes import FLOATING
from vinea._ops.nn import dense

kernel(dense.linear, dtypes=FLOATING, when=dense.is_plain_layer)(functional.linear)
