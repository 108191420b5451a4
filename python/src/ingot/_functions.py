"""The operations whose arguments in PyTorch differ from Go's. One whose first is x or dst is a method too."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal, overload

from . import _arguments as _a
from . import _promotion, _sharing, ops

if TYPE_CHECKING:
    from ._arguments import Ints, Operand, Scalar
    from ._tensor import Tensor

__all__ = [
    "add",
    "add_",
    "allclose",
    "cat",
    "clamp",
    "clip",
    "concat",
    "copy_",
    "div",
    "equal",
    "isclose",
    "max",
    "min",
    "mm",
    "repeat_interleave",
    "split",
    "squeeze",
    "stack",
    "sub",
    "sub_",
    "t",
    "take_along_dim",
    "topk",
    "where",
    "zero_",
]


def _scaled(a: Operand, b: Operand, alpha: Scalar) -> Operand:
    """Returns alpha · b, promoted with a first, since b's own dtype may be too narrow for the product."""
    if alpha == 1:
        return b
    other = _promotion.operand(b, "other")
    if isinstance(other, int | float):
        return other * alpha
    return ops.mul(other.to(_promotion.result_type(a, other)), alpha)


def add(x: Tensor | Operand, other: Operand, *, alpha: Scalar = 1) -> Tensor:
    """Returns x + alpha · other."""
    return ops.add(x, _scaled(x, other, alpha))


def add_(dst: Tensor, other: Operand, *, alpha: Scalar = 1) -> Tensor:
    """Is `add` in place."""
    return ops.add_(dst, _scaled(dst, other, alpha))


def sub(x: Tensor | Operand, other: Operand, *, alpha: Scalar = 1) -> Tensor:
    """Returns x - alpha · other."""
    return ops.sub(x, _scaled(x, other, alpha))


def sub_(dst: Tensor, other: Operand, *, alpha: Scalar = 1) -> Tensor:
    """Is `sub` in place."""
    return ops.sub_(dst, _scaled(dst, other, alpha))


def div(x: Tensor | Operand, other: Operand, *, rounding_mode: Literal["floor", "trunc"] | None = None) -> Tensor:
    """Returns x / other, which is a float unless it is rounded."""
    divide = {None: ops.div, "floor": ops.floor_divide, "trunc": ops.trunc_div}.get(rounding_mode)
    if divide is None:
        raise ValueError(f"{rounding_mode!r} is not a rounding mode; choose among None, 'floor' and 'trunc'")
    return divide(x, other)


def mm(x: Tensor, other: Tensor) -> Tensor:
    """Is `matmul`."""
    return ops.matmul(x, other)


@overload
def max(x: Tensor) -> Tensor: ...
@overload
def max(x: Tensor, dim: Tensor) -> Tensor: ...
@overload
def max(x: Tensor, dim: int, keepdim: bool = False) -> ops.ValuesAndIndices: ...
def max(x: Tensor, dim: Tensor | int | None = None, keepdim: bool = False) -> Tensor | ops.ValuesAndIndices:
    """Returns the largest element; or those along dim, with their indices; or with a tensor, `maximum`."""
    if dim is None:
        return ops.amax(x, None, keepdim)
    return ops.maximum(x, dim) if _a.is_tensor(dim) else ops.max_dim(x, _a.integer(dim, "dim"), keepdim)


@overload
def min(x: Tensor) -> Tensor: ...
@overload
def min(x: Tensor, dim: Tensor) -> Tensor: ...
@overload
def min(x: Tensor, dim: int, keepdim: bool = False) -> ops.ValuesAndIndices: ...
def min(x: Tensor, dim: Tensor | int | None = None, keepdim: bool = False) -> Tensor | ops.ValuesAndIndices:
    """Is the counterpart of `max`."""
    if dim is None:
        return ops.amin(x, None, keepdim)
    return ops.minimum(x, dim) if _a.is_tensor(dim) else ops.min_dim(x, _a.integer(dim, "dim"), keepdim)


def topk(x: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> ops.ValuesAndIndices:
    """Returns the k largest or smallest elements along dim, with their indices. They are always sorted."""
    return ops.topk(x, k, dim, smallest=not largest)


def take_along_dim(x: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
    """Is `gather`, but x and indices broadcast in the other dimensions. Without dim, both are flattened."""
    if dim is None:
        x, indices, dim = ops.reshape(x, -1), ops.reshape(indices, -1), 0
    return ops.take_along_dim(x, dim, indices)


def clamp(x: Tensor, min: Tensor | Scalar | None = None, max: Tensor | Scalar | None = None) -> Tensor:
    """Returns x within bounds, of which either may be None."""
    _a.tensor(x, "x")
    bounds = [bound for bound in (min, max) if bound is not None]
    if not any(map(_a.is_tensor, bounds)):
        low, high = _a.optional(_a.scalar, min, "min"), _a.optional(_a.scalar, max, "max")
        return ops.clamp(x.to(_promotion.result_type(x, *bounds)), low, high)
    x, *limits = _promotion.alike(x, *bounds)
    return ops.clamp_tensor(x, None if min is None else limits[0], None if max is None else limits[-1])


def clip(x: Tensor, min: Tensor | Scalar | None = None, max: Tensor | Scalar | None = None) -> Tensor:
    """Is `clamp`."""
    return clamp(x, min, max)


def where(condition: Tensor, a: Operand, b: Operand) -> Tensor:
    """Returns a where condition is true and b elsewhere, broadcast and promoted."""
    _a.tensor(condition, "condition")
    return ops.where(condition, *_promotion.alike(a, b, device=condition._device))


def isclose(x: Tensor, other: Operand, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Tensor:
    """Returns where |x - other| ≤ atol + rtol · |other|."""
    a, b = (operand.detach() for operand in _promotion.alike(x, other))
    distance = abs(_promotion.floating(a) - _promotion.floating(b))
    close = (a == b) | (distance.isfinite() & (distance <= atol + rtol * abs(_promotion.floating(b))))
    return close | (a.isnan() & b.isnan()) if equal_nan else close


def allclose(x: Tensor, other: Operand, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    """Reports whether `isclose` holds everywhere."""
    return bool(isclose(x, other, rtol, atol, equal_nan).all())


def equal(x: Tensor, other: Tensor) -> bool:
    """Reports whether two tensors have one shape and equal elements."""
    return x.shape == other.shape and bool(ops.eq(x, other).all())


def _joinable(tensors: Sequence[Tensor]) -> list[Tensor]:
    if isinstance(tensors, Iterator):  # Checking it would use it up.
        tensors = list(tensors)
    _a.tensors(tensors, "tensors")
    return _promotion.alike(*tensors)


def concat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Joins tensors along one of their dimensions, and promotes them."""
    return ops.concat(_joinable(tensors), dim)


cat = concat


def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Joins tensors along a new dimension, and promotes them."""
    return ops.stack(_joinable(tensors), dim)


def split(x: Tensor, size: Ints, dim: int = 0) -> tuple[Tensor, ...]:
    """Returns views of one size, but for the last, or of the given sizes."""
    return ops.split_with_sizes(x, size, dim) if isinstance(size, Sequence) else ops.split(x, size, dim)


def squeeze(x: Tensor, dim: Ints | None = None) -> Tensor:
    """Returns a view without the dimensions of size 1, or without those of them that are in dim."""
    _a.tensor(x, "x")
    dims = range(x.ndim) if dim is None or x.ndim == 0 else _a.integers(dim, "dim")
    gone = {d % x.ndim for d in dims if x.size(d) == 1}
    return ops.view(x, [n for d, n in enumerate(x.shape) if d not in gone])


def t(x: Tensor) -> Tensor:
    """Returns the transpose of a matrix, and a tensor of fewer dimensions as it is."""
    if x.ndim > 2:
        raise ValueError(f"t() takes at most 2 dimensions, not {x.ndim}; use mT, transpose or permute")
    return x.T


def repeat_interleave(x: Tensor, repeats: int, dim: int | None = None) -> Tensor:
    """Repeats each position of dim, or each element, that many times in a row."""
    return ops.repeat_interleave(ops.reshape(x, -1) if dim is None else x, repeats, dim or 0)


def copy_(dst: Tensor, src: Operand) -> Tensor:
    """Writes src into dst, broadcast, converted and moved as need be."""
    _a.tensor(dst, "dst")
    return ops.copy_(dst, _sharing.asarray(src, dst.dtype, dst._device))


def zero_(dst: Tensor) -> Tensor:
    """Fills dst with zeros."""
    return ops.fill_(dst, 0)
