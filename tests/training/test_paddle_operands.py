"""On Paddle, an operand's gradient is the same whether or not those of the others are wanted.

Some of Paddle's own operators give another, so its kernels must see to that.
"""

from functools import partial

import numpy as np
import pytest

import vinea as vn
from tests.ops import runner
from vinea._core.nest import leaves
from vinea._core.op import OPS


def slopes(function, arrays, tracked, asked):
    import paddle

    tensors = vn.to_backend(arrays, "paddle", copy=True)
    for place in tracked:
        tensors[place].stop_gradient = False
    results = [x for x in leaves(function(*tensors)) if not x.stop_gradient and x.is_floating_point()]
    if not results:
        return [0] * len(asked)
    loss = sum([vn.sum(x * np.cos(np.arange(x.size)).reshape(x.shape)) for x in results])
    found = paddle.grad(loss, [tensors[place] for place in asked], allow_unused=True)
    return [0 if item is None else vn.to_numpy(item) for item in found]


def check(case):
    function, arrays = runner.as_function(case)
    floats = [place for place, array in enumerate(arrays) if array.dtype == "float32" and array.size]
    if len(floats) < 2:
        return
    for place, wanted in zip(floats, slopes(function, arrays, floats, floats), strict=True):
        for tracked in floats, [place]:
            (found,) = slopes(function, arrays, tracked, [place])
            np.testing.assert_allclose(*np.broadcast_arrays(found, wanted), rtol=1e-4, atol=1e-4)


@pytest.mark.sweep
def test_each_operand_alone():
    cases = [
        case
        for name in runner.op_names()
        if name != "nextafter"  # It has no gradient here.
        for case in runner.one_for_each_sample(OPS[name])
        if case.dtype is vn.float32 and case.sample.error is None
    ]
    with runner.quiet():
        runner.run_all([(str(case), partial(check, case)) for case in cases])
