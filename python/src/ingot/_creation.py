"""The factories whose arguments in PyTorch differ from Go's."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from . import _arguments as _a
from . import _dtypes, _promotion, _sharing, ops

if TYPE_CHECKING:
    from ._arguments import Ints, Scalar
    from ._devices import Device
    from ._dtypes import DType
    from ._random import Generator
    from ._tensor import Tensor

__all__ = [
    "arange",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "normal",
    "ones_like",
    "rand_like",
    "randint",
    "randn_like",
    "tensor",
    "zeros_like",
]


class Placement(TypedDict, total=False):
    """The keywords that every factory takes."""

    dtype: DType | None
    device: Device | str | None
    requires_grad: bool


def _or(given: Placement, dtype: DType, device: str = "cpu") -> Placement:
    return given | {"dtype": given.get("dtype") or dtype, "device": given.get("device") or device}


def _like(x: Tensor, given: Placement) -> Placement:
    _a.tensor(x, "x")
    return _or(given, x.dtype, x._device)


def tensor(
    data: Any, dtype: DType | None = None, *, device: Device | str | None = None, requires_grad: bool = False
) -> Tensor:
    """Copies a number, nested sequences, an array or a tensor. Python's floats give float32, and its integers int64."""
    t = _sharing.asarray(data.detach() if _a.is_tensor(data) else data, dtype, device, copy=True)
    return t.requires_grad_(requires_grad)


def full(shape: Ints, fill_value: Scalar, **placement: Unpack[Placement]) -> Tensor:
    """Returns a tensor of one value, whose type decides the dtype unless one is given."""
    value = _a.scalar(fill_value, "fill_value")
    return ops.full(value, shape, **_or(placement, _dtypes.of_scalar(value)))


def arange(start: Scalar, end: Scalar | None = None, step: Scalar = 1, **placement: Unpack[Placement]) -> Tensor:
    """Returns start, start + step and so on, short of end. arange(n) counts from 0."""
    if end is None:
        start, end = 0, start
    bounds = [_a.scalar(start, "start"), _a.scalar(end, "end"), _a.scalar(step, "step")]
    return ops.arange(*bounds, **_or(placement, _promotion.common_dtype([0, *bounds])))


def eye(n: int, m: int | None = None, **placement: Unpack[Placement]) -> Tensor:
    """Returns n rows of m columns, or of n, with ones on the diagonal."""
    return ops.eye(n, n if m is None else m, **placement)


def randint(
    low: int,
    high: Ints | None = None,
    size: Ints | None = None,
    *,
    generator: Generator | None = None,
    **placement: Unpack[Placement],
) -> Tensor:
    """Draws integers from low up to but not including high. randint(high, size) starts from 0."""
    if size is None:
        low, high, size = 0, low, high
    elif high is None:
        low, high = 0, low
    if size is None:
        raise TypeError("randint needs a size, such as (3,)")
    return ops.randint(low, _a.integer(high, "high"), size, generator=generator, **placement)


def normal(
    mean: float, std: float, size: Ints, *, generator: Generator | None = None, **placement: Unpack[Placement]
) -> Tensor:
    """Draws from a normal distribution."""
    return ops.normal(mean, std, size, generator=generator, **placement)


def empty_like(x: Tensor, **placement: Unpack[Placement]) -> Tensor:
    """Returns undefined elements in x's shape and, unless others are given, its dtype and device."""
    placement = _like(x, placement)
    return ops.empty(x.shape, **placement)


def full_like(x: Tensor, fill_value: Scalar, **placement: Unpack[Placement]) -> Tensor:
    """Is `empty_like`, filled with a value."""
    placement = _like(x, placement)
    return ops.full(fill_value, x.shape, **placement)


def zeros_like(x: Tensor, **placement: Unpack[Placement]) -> Tensor:
    """Is `empty_like`, filled with zeros."""
    return full_like(x, 0, **placement)


def ones_like(x: Tensor, **placement: Unpack[Placement]) -> Tensor:
    """Is `empty_like`, filled with ones."""
    return full_like(x, 1, **placement)


def rand_like(x: Tensor, *, generator: Generator | None = None, **placement: Unpack[Placement]) -> Tensor:
    """Is `empty_like`, filled as by `rand`."""
    placement = _like(x, placement)
    return ops.rand(x.shape, generator=generator, **placement)


def randn_like(x: Tensor, *, generator: Generator | None = None, **placement: Unpack[Placement]) -> Tensor:
    """Is `empty_like`, filled as by `randn`."""
    placement = _like(x, placement)
    return ops.randn(x.shape, generator=generator, **placement)
