"""Every forward operator that PyTorch tags as Core ATen is called by its own name, at a free size."""

import functools

import pytest
import torch

import vinea as vn
from tests.importers.agreement import check_at_lengths, export, randn

aten = torch.ops.aten


def _overloads():
    for full_name in sorted(torch._C._dispatch_get_all_op_names()):
        if full_name.startswith("aten::"):
            name, _, overload = full_name.removeprefix("aten::").partition(".")
            yield getattr(getattr(aten, name), overload or "default")


@functools.cache
def forward_core():
    return [item for item in _overloads() if torch.Tag.core in item.tags and "backward" not in item.__name__]


def _statistics(x):
    return torch.arange(4.0), torch.arange(4.0) - 1, x[0, :, 0, 0].clone(), x[0, :, 1, 1].abs()


#: The arguments for `x`, floats of shape (n, 4, 5, 6), and `i`, integers below 4. Others follow from the schema.
ARGUMENTS = {
    "_adaptive_avg_pool2d": lambda x, i: (x, [2, 4]),
    "_adaptive_avg_pool3d": lambda x, i: (x, [3, 2, 4]),
    "_cdist_forward": lambda x, i: (x, x + 1, 3.0, None),
    "_embedding_bag": lambda x, i: (x[0, 0], i.flatten(), torch.arange(3) * 7),
    "_fft_c2c": lambda x, i: (x * 1j, [2], 1, True),
    "_fft_c2r": lambda x, i: (torch.fft.rfft(x), [3], 2, 6),
    "_fft_r2c": lambda x, i: (x, [2, 3], 1, True),
    "_local_scalar_dense": lambda x, i: (i.sum(),),
    "_log_softmax _softmax": lambda x, i: (x, 0, False),
    "_native_batch_norm_legit.default": lambda x, i: (x, *_statistics(x), False, 0.1, 1e-5),
    "_native_batch_norm_legit.no_stats": lambda x, i: (x, None, None, True, 0.1, 1e-5),
    "_native_batch_norm_legit_no_training": lambda x, i: (x, *_statistics(x), 0.1, 1e-5),
    "_pdist_forward": lambda x, i: (x[0].flatten(1),),
    "adaptive_avg_pool1d avg_pool1d": lambda x, i: (x[:, 0], [4]),
    "addmm": lambda x, i: (x[0, 0, 0], x[:, 0, :, 0], x[0, 0]),
    "arange": lambda x, i: (1, 3 * x.shape[0], 2),
    "as_strided": lambda x, i: (x, [x.shape[0], 3], [7, 2], 1),
    "avg_pool2d max_pool2d_with_indices": lambda x, i: (x, [2, 3]),
    "avg_pool3d max_pool3d_with_indices": lambda x, i: (x, [2, 3, 2]),
    "bitwise_and.Tensor bitwise_or.Tensor bitwise_xor.Tensor": lambda x, i: (i, i.flip(1)),
    "bitwise_and.Scalar bitwise_or.Scalar bitwise_xor.Scalar": lambda x, i: (i, 2),
    "bitwise_not": lambda x, i: (i,),
    "bmm": lambda x, i: (x[:, 0], x[:, 1].mT),
    "cat": lambda x, i: ([x, i],),
    "clamp.Tensor": lambda x, i: (x, i - 2, i),
    "clamp.default": lambda x, i: (x, -0.5, 0.3),
    "col2im": lambda x, i: (x[:, :, 0], [3, 4], [2, 2], [1, 1], [0, 0], [1, 1]),
    "constant_pad_nd": lambda x, i: (x, [1, -2, 0, 3], 1.5),
    "convolution": lambda x, i: (x, x[0, :, None, :2, :3], None, [1, 2], [1, 0], [1, 1], False, [0, 0], 4),
    "embedding": lambda x, i: (x[0, 0], i),
    "empty": lambda x, i: ([x.shape[0], 0],),
    "empty_strided": lambda x, i: ([x.shape[0], 0], [1, 1]),
    "expand": lambda x, i: (x[:, :1], [2, -1, 3, 5, 6]),
    "full": lambda x, i: (x.shape, 3),
    "gather": lambda x, i: (x, 2, i),
    "grid_sampler_2d": lambda x, i: (x, x[..., :2], 0, 1, False),
    "index": lambda x, i: (x, [None, i[0, 0], -i[0, 1]]),
    "index_put": lambda x, i: (x, [None, i[0, 0, 0]], x[0, 0], True),
    "index_select": lambda x, i: (x, 3, i[:, 0, 0, 0]),
    "masked_scatter": lambda x, i: (x, i > 1, -x),
    "mm": lambda x, i: (x[:, 0, :, 0], x[0, 0]),
    "native_dropout": lambda x, i: (x, 0.5, False),
    "native_group_norm": lambda x, i: (x, *_statistics(x)[:2], x.shape[0], 4, 30, 2, 1e-5),
    "native_layer_norm": lambda x, i: (x, [5, 6], x[0, 0], x[0, 1], 1e-5),
    "nonzero": lambda x, i: (i,),
    "permute": lambda x, i: (x, [2, 0, -1, 1]),
    "reflection_pad1d": lambda x, i: (x[:, 0], [1, 2]),
    "reflection_pad2d replication_pad2d": lambda x, i: (x, [1, 2, 3, 0]),
    "reflection_pad3d replication_pad3d": lambda x, i: (x, [1, 2, 3, 0, 1, 1]),
    "repeat": lambda x, i: (x, [2, 2, 1, 1, 2]),
    "resize_": lambda x, i: (x[0].clone(), [3, 7]),
    "scatter.src scatter_add": lambda x, i: (x, 1, i[:, :1], -x),
    "scatter.value": lambda x, i: (x, 1, i, 7),
    "scatter_reduce": lambda x, i: (x, 1, i, -x, "mean"),
    "select": lambda x, i: (x, 0, -1),
    "select_scatter": lambda x, i: (x, -x[:, 0], 1, 2),
    "slice": lambda x, i: (x, 2, 1, None, 2),
    "slice_scatter": lambda x, i: (x, -x[:, :2], 1, 1, None, 2),
    "split_with_sizes": lambda x, i: (x, [1, 3], 1),
    "squeeze.dim": lambda x, i: (x[:, :1], 1),
    "squeeze.dims": lambda x, i: (x[:, :1], [1, 2]),
    "upsample_bilinear2d": lambda x, i: (x, [7, 4], False, None),
    "upsample_nearest2d": lambda x, i: (x, None, [1.5, 2.0]),
    "view": lambda x, i: (x, [-1, 10]),
    "where": lambda x, i: (i > 1, x, i),
}
BY_NAME = {name: make for names, make in ARGUMENTS.items() for name in names.split()}
RANDOM = {"rand.default": ([2],), "randn.default": ([2],), "randperm.default": (2,)}
#: Their other results are for the backward pass.
FIRST_RESULT_ONLY = {"_embedding_bag.default"}


def call(operator, x, i):
    name, parameters = operator.__name__, operator._schema.arguments
    if make := BY_NAME.get(name) or BY_NAME.get(name.partition(".")[0]):
        results = operator(*make(x, i))
        return results[0] if name in FIRST_RESULT_ONLY else results
    tensors = iter([x, i + 0.5])
    plain = {"number": 2, "int": 1, "List[int]": [0, 2], "Optional[List[int]]": [0, 2]}
    named = {"out": x.clone(), "rounding_mode": "floor"}
    required = [item for item in parameters if not item.has_default_value()]
    args = [plain.get(str(item.type)) or next(tensors) for item in required if not item.kwarg_only]
    return operator(*args, **{item.name: named[item.name] for item in required if item.kwarg_only})


def test_each_converts():
    operators = [item for item in forward_core() if item.__name__ not in RANDOM]
    assert len(operators) > 170

    def make(n):
        return randn(n, 4, 5, 6), (randn(n, 4, 5, 6, seed=1) * 100).long() % 4

    check_at_lengths(lambda x, i: {item.__name__: call(item, x, i) for item in operators}, make, (2, 7))


def test_the_random_ones_are_refused_by_name():
    operators = [item for item in forward_core() if item.__name__ in RANDOM]
    with pytest.raises(vn.UnsupportedError, match=r"(?s)aten\.rand:.*aten\.randn:.*aten\.randperm:"):
        export(lambda x: [x + item(*RANDOM[item.__name__]) for item in operators], randn(2))
