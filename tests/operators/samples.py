"""PyTorch's own operator samples. Importing them changes PyTorch's settings, so they need their own process."""

import functools
import itertools
import warnings
import zlib

import numpy as np
import torch
from torch.testing._internal import common_methods_invocations as catalogue
from torch.testing._internal.opinfo.core import BinaryUfuncInfo, UnaryUfuncInfo
from torch.utils import _pytree as pytree

import vinea as vn
from tests.operators.trials import Outcome, Trial, failure

# This wrapper would hide that an operator draws random numbers.
catalogue.wrapper_set_seed = lambda function, *args, **kwargs: function(*args, **kwargs)


@functools.cache
def operators(dtype):
    """Return the dense operators that take a dtype on the CPU, by name."""
    return {
        info.full_name: info
        for info in catalogue.op_db
        if getattr(torch, dtype) in info.supported_dtypes("cpu") and "sparse" not in info.name
    }


def trials(info, dtype, first, count):
    """Export an operator's samples, but for those that are random or that PyTorch itself cannot run here."""
    torch.manual_seed(zlib.crc32(info.full_name.encode()))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        samples = info.sample_inputs("cpu", getattr(torch, dtype), set_seed=False)
        found = [_trial(info, *pair) for pair in list(itertools.islice(enumerate(samples), first, first + count))]
    return [trial for trial in found if trial is not None]


def _trial(info, number, sample):
    leaves, nest = pytree.tree_flatten((sample.input, sample.args, sample.kwargs), _is_size)
    places = [place for place, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]

    def function(*tensors):
        # On copies, since a few operators write to an argument.
        given = dict(zip(places, [tensor.clone() for tensor in tensors], strict=True))
        x, args, kwargs = pytree.tree_unflatten([given.get(*pair) for pair in enumerate(leaves)], nest)
        return [leaf for leaf in pytree.tree_leaves(info(x, *args, **kwargs)) if leaf is not None]

    tensors = [leaves[place].detach().resolve_conj().clone(memory_format=torch.contiguous_format) for place in places]
    state = torch.get_rng_state()
    try:
        results = function(*tensors)
    except Exception:
        return None
    if not torch.equal(state, torch.get_rng_state()):
        return None
    try:
        exported = vn.export(function, tensors, source="torch")
        inputs, expected = _as_numpy(tensors), _as_numpy(results)
    except Exception as error:
        inputs, expected, exported = [], [], failure(error)
        if not _is_captured(function, tensors):
            exported = Outcome("not captured", exported.detail) if exported.verdict == "refused" else exported
    is_elementwise = isinstance(info, (UnaryUfuncInfo, BinaryUfuncInfo))
    return Trial(info.full_name, number, is_elementwise, inputs, expected, exported)


def _is_size(value):
    return isinstance(value, torch.Size)


def _as_numpy(values):
    return [np.array(vn.to_numpy(x)) if isinstance(x, torch.Tensor) else x for x in values]


def _is_captured(function, tensors):
    class Model(torch.nn.Module):
        def forward(self, *tensors):
            return function(*tensors)

    try:
        torch.export.export(Model(), tuple(tensors), strict=False)
    except Exception:
        return False
    return True
