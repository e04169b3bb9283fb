"""First derivatives, mostly of factorisations, where Paddle's operators get them wrong or fail.

Each is written as the change that a change of the matrices makes. That is linear, so Paddle transposes it.
All tensors are stacks with one leading axis.
"""

from typing import Any

import paddle
from paddle import _C_ops as native

from vinea._backends.paddle.tensors import Tensor, compact, constant, select


class _Attach(paddle.autograd.PyLayer):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, change: Tensor, value: Tensor) -> Tensor:
        return native.assign(value)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient, None


class _Together(paddle.autograd.PyLayer):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, *factors: Tensor) -> tuple[Tensor, ...]:
        return tuple([native.assign(factor) for factor in factors])

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, ...]:
        return gradients


def together(*factors: Tensor) -> tuple[Tensor, ...]:
    """Give a factor that goes unused a gradient of zeros. Without one, Paddle ends the process."""
    return factors if factors[0].stop_gradient else tuple(_Together.apply(*factors))


def dependent(x: Tensor, other: Tensor) -> Tensor:
    """Return `x` as a function of `other` too, so that its gradient is taken whenever that of `other` is."""
    if other.stop_gradient:
        return x
    never = native.full([1, 1, 1], False, paddle.bool, x.place)
    return select(never, compact(other[:1, :1, :1]), x)


def attached(value: Tensor, change: Tensor) -> Tensor:
    """Return `value`, with the gradient of `change`."""
    return _Attach.apply(change, value.detach())


def adjoint(x: Tensor) -> Tensor:
    return compact(native.transpose(native.conj(x) if x.is_complex() else x, [0, 2, 1]))


def _diagonal(x: Tensor, like: Tensor) -> Tensor:
    diagonal = compact(native.diagonal(x, 0, 1, 2))
    return diagonal if diagonal.dtype == like.dtype else native.real(diagonal)


def of_eigenvalues(x: Tensor, values: Tensor, basis: Tensor, inverse: Tensor) -> Tensor:
    """Attach the gradient to eigenvalues, given the eigenvectors and their inverse."""
    if basis.is_complex() and not x.is_complex():
        x = native.complex(x, constant(0, x, x.shape))
    return attached(values, _diagonal(inverse @ x @ basis, values))


def of_singular_factors(x: Tensor, left: Tensor, values: Tensor, right: Tensor) -> tuple[Tensor, ...]:
    """Attach the gradients to U, S and Vh. As in PyTorch, vectors that only complete a basis get none."""
    count = values.shape[1]
    u, v = compact(left[:, :, :count]), adjoint(right[:, :count])
    core = adjoint(u) @ x @ v
    across = native.cast(values, x.dtype)[:, None, :]
    down = native.cast(values, x.dtype)[:, :, None]
    gaps = native.square(values)[:, None, :] - native.square(values)[:, :, None]
    on_diagonal = native.cast(native.eye(count, count, paddle.float32, x.place), paddle.bool)
    weights = native.cast(select(on_diagonal, constant(0, gaps), native.reciprocal(gaps)), x.dtype)
    turn_u = weights * (core * across + down * adjoint(core))
    turn_v = weights * (down * core + adjoint(core) * across)
    if x.is_complex():
        # Either side could take the change of phase.
        phases = select(on_diagonal, native.reciprocal(2 * values)[:, None, :], constant(0, values))
        turn_u = turn_u + (core - adjoint(core)) * native.cast(phases, x.dtype)
    change_u, change_v = u @ turn_u, v @ turn_v
    if x.shape[1] > count:
        change_u = change_u + (x @ v - u @ core) / across
    if x.shape[2] > count:
        change_v = change_v + (adjoint(x) @ u - v @ adjoint(core)) / across
    return (
        attached(left, _widened(change_u, left.shape[2])),
        attached(values, _diagonal(core, values)),
        attached(right, adjoint(_widened(change_v, right.shape[1]))),
    )


def _widened(x: Tensor, columns: int) -> Tensor:
    missing = columns - x.shape[2]
    return native.concat([x, constant(0, x, [*x.shape[:2], missing])], 2) if missing else x
