"""PyTorch's own operator samples. Importing them changes PyTorch's settings, so they need their own process."""

import functools
import inspect
import itertools
import random
import warnings
import zlib
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.testing._internal import common_methods_invocations as catalogue
from torch.testing._internal.opinfo.core import BinaryUfuncInfo, UnaryUfuncInfo
from torch.utils import _pytree as pytree

import vinea as vn
from tests.operators.trials import Case, Outcome, Trial, failure

# This wrapper would hide that an operator draws random numbers.
catalogue.wrapper_set_seed = lambda function, *args, **kwargs: function(*args, **kwargs)

#: A few operators have thousands of samples.
_MOST_TO_DRAW_FROM = 200


class Call(NamedTuple):
    """A sample as a function of its tensors."""

    function: Any
    tensors: list


class DrawsRandomNumbers(Exception):
    pass


@functools.cache
def operators(dtype):
    """Return the dense operators that take a dtype on the CPU, by name."""
    return {
        info.full_name: info
        for info in catalogue.op_db
        if getattr(torch, dtype) in info.supported_dtypes("cpu") and "sparse" not in info.name
    }


def trials(name, choice):
    """Export the chosen samples that PyTorch runs here, or none if any draws random numbers."""
    info = operators(choice.dtype)[name]
    torch.manual_seed(zlib.crc32(name.encode()))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = (
            _trial(info, number, _call(info, sample), choice.free)
            for number, sample in _samples(info, choice)
        )
        try:
            return list(itertools.islice(filter(None, found), choice.count))
        except DrawsRandomNumbers:
            return []


def _samples(info, choice):
    source = info.sample_inputs_func(info, "cpu", getattr(torch, choice.dtype), False)
    is_drawn = choice.seed is not None
    samples = list(enumerate(itertools.islice(source, _MOST_TO_DRAW_FROM if is_drawn else choice.count)))
    if inspect.isgenerator(source):
        # Left to the collector, it may be closed in the middle of a capture.
        source.close()
    if is_drawn:
        random.Random(f"{choice.seed} {info.full_name}").shuffle(samples)
    return samples


def _call(info, sample):
    whole = (sample.input, sample.args, sample.kwargs)
    leaves, nest = pytree.tree_flatten(whole, lambda value: isinstance(value, torch.Size))
    places = [place for place, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]

    def function(*tensors):
        # On copies, since a few operators write to an argument.
        given = dict(zip(places, [tensor.clone() for tensor in tensors], strict=True))
        x, args, kwargs = pytree.tree_unflatten([given.get(*pair) for pair in enumerate(leaves)], nest)
        return [leaf for leaf in pytree.tree_leaves(info(x, *args, **kwargs)) if leaf is not None]

    return Call(function, [leaves[place].detach().resolve_conj() for place in places])


def _eager(function, tensors):
    """Return tensors and PyTorch's results for them, or None if it does not take them."""
    state = torch.get_rng_state()
    try:
        tensors = [x.clone(memory_format=torch.contiguous_format) for x in tensors]
        results = function(*tensors)
    except Exception:
        return None
    if not torch.equal(state, torch.get_rng_state()):
        raise DrawsRandomNumbers
    return Case(tensors, results)


def _shortened(call):
    """Cut all the longest axes together while PyTorch takes that. Return their dims, and the shortest case."""
    longest = max([size for x in call.tensors for size in x.shape], default=0)
    least, shortest = longest, None
    while least > max(1, longest - 20):
        cut = [x[tuple(slice(least - 1 if n == longest else n) for n in x.shape)] for x in call.tensors]
        if (case := _eager(call.function, cut)) is None:
            break
        least, shortest = least - 1, case
    if shortest is None:
        return None, None
    dim = vn.Dim("n", min=least, max=longest)
    return [{axis: dim for axis, n in enumerate(x.shape) if n == longest} for x in call.tensors], shortest


def _trial(info, number, call, is_free):
    cases, dims = [_eager(*call)], None
    if is_free and cases[0]:
        dims, shortest = _shortened(call)
        cases.append(shortest)
    if None in cases:
        return None
    tensors = cases[0].inputs
    try:
        exported = vn.export(call.function, tensors, dynamic_shapes=dims, source="torch")
        cases = [Case(*map(_as_numpy, case)) for case in cases]
    except Exception as error:
        cases, exported = [], failure(error)
        if exported.verdict == "refused" and not _is_captured(call.function, tensors):
            exported = Outcome("not captured", exported.detail)
    is_elementwise = isinstance(info, (UnaryUfuncInfo, BinaryUfuncInfo))
    return Trial(info.full_name, number, is_elementwise, cases, exported)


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
