"""Sequences of layers, dense layers, embeddings and dropout."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

from vinea._core.parameters import as_axis, as_int
from vinea._core.spec import product
from vinea._modules.initializers import Factory, counted
from vinea._modules.members import require_array
from vinea._modules.module import Module
from vinea._ops.nn import dense, dropout, embeddings
from vinea._ops.shaping import with_shape
from vinea.errors import ArgumentError, IndexingError


class Sequential(Module):
    """Calls layers in turn, each on the result of the last. A function may stand for a layer.

    They are named by position, or by the keys of a dict that holds them all.

    >>> model = vn.nn.Sequential(vn.nn.Linear(4, 8), vn.nn.ReLU(), vn.nn.Linear(8, 2))
    >>> list(model.params.flat())
    ['0.weight', '0.bias', '2.weight', '2.bias']
    """

    def __init__(self, *layers: Any) -> None:
        self._order: tuple[str, ...] = ()
        is_named = len(layers) == 1 and isinstance(layers[0], Mapping)
        for name, layer in layers[0].items() if is_named else enumerate(layers):
            self._add(str(name), layer)

    def forward(self, input: Any) -> Any:
        for name in self._order:
            input = getattr(self, name)(input)
        return input

    def append(self, module: Callable[[Any], Any]) -> Self:
        """Add a layer at the end, and return the sequence."""
        self._add(str(len(self)), module)
        return self

    def __len__(self) -> int:
        return len(self._order)

    def __iter__(self) -> Iterator[Any]:
        return iter([getattr(self, name) for name in self._order])

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return Sequential({name: getattr(self, name) for name in self._order[index]})
        return getattr(self, self._name_at(index))

    def __setitem__(self, index: int, module: Callable[[Any], Any]) -> None:
        setattr(self, self._name_at(index), _as_layer(module))

    def _name_at(self, index: int) -> str:
        if not -len(self) <= as_int(index) < len(self):
            raise IndexingError(f"there is no layer {index} in a sequence of {len(self)}")
        return self._order[index]

    def _add(self, name: str, layer: Any) -> None:
        if not name or "." in name or hasattr(self, name):
            raise ArgumentError(f"{name!r} cannot name a layer: it is empty, taken, or has a dot")
        setattr(self, name, _as_layer(layer))
        self._order += (name,)


def _as_layer(layer: Any) -> Any:
    if isinstance(layer, type) or not callable(layer):
        raise ArgumentError(f"a layer must be an instance of a module, or a function, not {layer!r}")
    return layer


class Identity(Module):
    """Returns its input. It takes any arguments, so that it can stand in for another layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def forward(self, input: Any) -> Any:
        return input


class Flatten(Module):
    """Merges the axes from `start_axis` to `end_axis`, both included."""

    def __init__(self, start_axis: int = 1, end_axis: int = -1) -> None:
        self.start_axis, self.end_axis = start_axis, end_axis

    def forward(self, input: Any) -> Any:
        require_array("input", input)
        shape = input.shape or (1,)
        start, end = as_axis(self.start_axis, len(shape)), as_axis(self.end_axis, len(shape))
        if start > end:
            raise ArgumentError(f"start_axis {self.start_axis} comes after end_axis {self.end_axis}")
        return with_shape(input, (*shape[:start], product(shape[start : end + 1]), *shape[end + 1 :]))


class Linear(Module):
    """`linear` with a `weight` of shape `(out_features, in_features)`."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: str | None = None,
        dtype: Any = None,
        *,
        key: Any = None,
    ) -> None:
        self.in_features = counted("in_features", in_features)
        self.out_features = counted("out_features", out_features)
        make = Factory(device, dtype, key, 2)
        self.weight = make.uniform((out_features, in_features), in_features)
        self.bias = make.uniform((out_features,), in_features) if bias else None

    def forward(self, input: Any) -> Any:
        return dense.linear(input, self.weight, self.bias)


class Embedding(Module):
    """`embedding` with a `weight` of shape `(num_embeddings, embedding_dim)`. The row `padding_idx` starts as zeros."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        *,
        device: str | None = None,
        dtype: Any = None,
        key: Any = None,
    ) -> None:
        self.num_embeddings = counted("num_embeddings", num_embeddings)
        self.embedding_dim = counted("embedding_dim", embedding_dim)
        if padding_idx is not None and not -num_embeddings <= as_int(padding_idx) < num_embeddings:
            raise ArgumentError(f"padding_idx {padding_idx} is not one of {num_embeddings} rows")
        self.padding_idx = None if padding_idx is None else padding_idx % num_embeddings
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse
        self.weight = Factory(device, dtype, key, 1).normal(
            (num_embeddings, embedding_dim), 1, self.padding_idx
        )

    def forward(self, input: Any) -> Any:
        options = (self.max_norm, self.norm_type, self.scale_grad_by_freq, self.sparse)
        return embeddings.embedding(input, self.weight, self.padding_idx, *options)


class Dropout(Module):
    """`dropout` while `training`, with the key that it is given, or else the next of the model's call."""

    _function = staticmethod(dropout.dropout)

    def __init__(self, p: float = 0.5) -> None:
        self.p = dropout.as_probability(p)

    def forward(self, input: Any, *, key: Any = None) -> Any:
        if key is None and self.training and self.p:
            key = self.next_key()
        return self._function(input, self.p, self.training, key=key)


class Dropout1d(Dropout):
    """`Dropout` of whole channels, by `dropout1d`."""

    _function = staticmethod(dropout.dropout1d)


class Dropout2d(Dropout):
    """`Dropout` of whole channels, by `dropout2d`."""

    _function = staticmethod(dropout.dropout2d)


class Dropout3d(Dropout):
    """`Dropout` of whole channels, by `dropout3d`."""

    _function = staticmethod(dropout.dropout3d)
