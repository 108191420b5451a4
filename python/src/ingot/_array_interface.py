"""NumPy's array interface, version 3."""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING, Any

from . import _dtypes, _memory
from ._errors import Error

if TYPE_CHECKING:
    from ._tensor import Tensor

_DTYPES = {f"{d._numpy_kind}{d.itemsize}": d for d in _dtypes.BY_GO_NAME.values() if d._numpy_kind}


def describe(t: Tensor) -> dict[str, Any]:
    """Returns the interface of t, whose address is valid for as long as t lives."""
    dtype = t._dtype
    if dtype._numpy_kind is None:
        raise TypeError(f"NumPy has no dtype for {dtype}; convert the tensor with float()")
    _memory.check_shareable(t, Error)
    strides = t.stride()
    return {
        "version": 3,
        "shape": t._shape,
        "typestr": f"{'|' if dtype.itemsize == 1 else '<'}{dtype._numpy_kind}{dtype.itemsize}",
        "data": (t.data_ptr(), not _memory.is_writable(t, strides)),
        "strides": tuple(stride * dtype.itemsize for stride in strides),
    }


def read(array: Any) -> _memory.Foreign:
    """Returns the memory of an object that has the interface."""
    interface = array.__array_interface__
    typestr, data = interface["typestr"], interface.get("data")
    if (dtype := _DTYPES.get(typestr[1:])) is None:
        raise TypeError(f"ingot has no dtype for NumPy's {typestr!r}; convert the array first")
    if interface.get("mask") is not None or hasattr(array, "recordmask"):
        raise TypeError("a tensor cannot have a mask; fill the masked elements first")
    shape, strides = list(interface["shape"]), interface.get("strides")
    swapped = typestr[0] == ">" and dtype.itemsize > 1
    if isinstance(data, tuple):  # A NumPy scalar keeps its memory in the dictionary.
        return _memory.Foreign((array, interface), data[0], dtype, shape, strides, bool(data[1]), swapped)

    view = memoryview(array if data is None else data).cast("B")
    steps = [(n - 1) * s for n, s in zip(shape, strides or _memory.row_major(shape, dtype.itemsize), strict=True)]
    offset = interface.get("offset", 0)
    lowest, highest = offset + sum(min(s, 0) for s in steps), offset + sum(max(s, 0) for s in steps)
    if 0 not in shape and (lowest < 0 or highest + dtype.itemsize > len(view)):
        raise ValueError(f"an array of {shape} does not lie within its {len(view)} bytes; check its interface")
    return _memory.Foreign((array, view), _address(view) + offset, dtype, shape, strides, view.readonly, swapped)


_get_buffer = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p, ctypes.c_int)(
    ("PyObject_GetBuffer", ctypes.pythonapi)
)
_release_buffer = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyBuffer_Release", ctypes.pythonapi))


def _address(view: memoryview) -> int:
    """Returns where a view starts, which ctypes tells only of writable ones."""
    buffer = (ctypes.c_size_t * 16)()  # Room for a Py_buffer, whose first field is the address.
    _get_buffer(view, buffer, 0)
    address: int = buffer[0]
    _release_buffer(buffer)
    return address
