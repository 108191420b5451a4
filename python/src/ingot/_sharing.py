"""Tensors that share the memory of other libraries' arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _arguments as _a
from . import _array_interface, _dlpack, _lists

if TYPE_CHECKING:
    from ._devices import Device
    from ._dtypes import DType
    from ._tensor import Tensor

__all__ = ["as_tensor", "asarray", "from_dlpack", "from_numpy"]


def from_dlpack(x: Any, /, *, device: Device | str | None = None, copy: bool | None = None) -> Tensor:
    """Returns a tensor that shares the memory of an array on the CPU, or of a DLPack capsule.

    Negative strides, unaligned elements and a move to another device need a copy. With copy=None it is made,
    and with copy=False that is a BufferError. copy=True always copies.
    """
    if hasattr(x, "__dlpack__"):
        request: dict[str, Any] = {"max_version": _dlpack.VERSION}
        if copy is False:  # A producer is otherwise free to copy.
            request["copy"] = False
        elif device is not None and x.__dlpack_device__()[0] not in _dlpack.HOST_TYPES:
            request["dl_device"] = _dlpack.HOST
        try:
            x = x.__dlpack__(**request)
        except TypeError:  # The producer is older than DLPack 1.0.
            x = x.__dlpack__()
    t = _dlpack.consume(x).tensor(copy)
    return t if device is None else _converted(t, None, device, False if copy is False else None)


def from_numpy(array: Any, /) -> Tensor:
    """Returns a tensor that shares a NumPy array's memory. Where that cannot be, it raises BufferError."""
    if not hasattr(array, "__array_interface__"):
        raise _a.wrong_type(array, "array", "a NumPy array")
    return _array_interface.read(array).tensor(copy=False)


def asarray(
    data: Any, /, dtype: DType | None = None, device: Device | str | None = None, *, copy: bool | None = None
) -> Tensor:
    """Returns data as a tensor, which shares its memory if it can; copy is as in `from_dlpack`.

    It takes tensors, objects with NumPy's array interface or with DLPack, numbers and nested sequences of those.
    """
    if _a.is_tensor(data):
        return _converted(data, dtype, device, copy)
    if hasattr(data, "__array_interface__"):
        t = _array_interface.read(data).tensor(copy)
    elif hasattr(data, "__dlpack__"):
        t = from_dlpack(data, device=None if device is None else "cpu", copy=copy)
    elif copy is False:
        raise BufferError(f"a {type(data).__name__} has no memory that a tensor could share; pass copy=None")
    else:
        t = _lists.to_tensor(data, dtype)
    return _converted(t, dtype, device, False if copy is False else None)


as_tensor = asarray


def _converted(t: Tensor, dtype: DType | None, device: Device | str | None, copy: bool | None) -> Tensor:
    result = t.to(device, dtype, copy=bool(copy))
    if copy is False and result is not t:
        raise BufferError(f"making {t.dtype} on {t.device} into {result.dtype} on {result.device} needs a copy")
    return result
