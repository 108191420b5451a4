"""The DLPack protocol, in its versioned form and the one before it."""

from __future__ import annotations

import ctypes
import functools
from ctypes import (
    POINTER,
    c_char_p,
    c_int,
    c_int32,
    c_int64,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
    py_object,
)
from typing import TYPE_CHECKING, Any

from . import _dtypes, _memory
from ._library import library

if TYPE_CHECKING:
    from ._tensor import Tensor

VERSION = (1, 1)  # 1.1 added the 8-bit floats.
HOST = (1, 0)
_DEVICE_TYPES = {"cpu": 1, "cuda": 2, "vulkan": 7, "metal": 8, "rocm": 10}
HOST_TYPES = (1, 3, 11)  # The CPU's own memory, and that which CUDA or ROCm has pinned.
_READ_ONLY, _IS_COPIED = 1, 2
_DTYPES = {(d._dlpack_code, 8 * d.itemsize, 1): d for d in _dtypes.BY_GO_NAME.values()}


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _Legacy(ctypes.Structure):
    _fields_ = (("tensor", _Tensor), ("owner", c_void_p), ("deleter", c_void_p))


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("owner", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    )


def _python(name: str, result: Any, *parameters: Any) -> Any:
    """Returns a function of Python's C API, leaving alone the one in ctypes.pythonapi that others share."""
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


_new_capsule = _python("PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)
_is_capsule = _python("PyCapsule_IsValid", c_int, py_object, c_char_p)
_capsule_pointer = _python("PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
_rename_capsule = _python("PyCapsule_SetName", c_int, py_object, c_char_p)
_add_reference = _python("Py_IncRef", None, py_object)

_NAMES = {_Versioned: (b"dltensor_versioned", b"used_dltensor_versioned"), _Legacy: (b"dltensor", b"used_dltensor")}
_add_reference(tuple(_NAMES.values()))  # A capsule only points to its name, and may outlive this module.

_PYTHON_FUNCTIONS = (
    "Py_IsInitialized",
    "PyGILState_Ensure",
    "PyGILState_Release",
    "Py_DecRef",
    "PyCapsule_IsValid",
    "PyCapsule_GetPointer",
)


@functools.cache
def _callback(name: str) -> int | None:
    """Returns the address of a function of capsule.c, ready to be called."""
    addresses = [ctypes.cast(ctypes.pythonapi[function], c_void_p) for function in _PYTHON_FUNCTIONS]
    library().ingot_use_python((c_void_p * len(addresses))(*addresses))
    return ctypes.cast(library()[name], c_void_p).value


def device_of(t: Tensor) -> tuple[int, int]:
    return _DEVICE_TYPES[t.device.type], t.device.index or 0


def export(
    t: Tensor, stream: object, max_version: tuple[int, int] | None, device: tuple[int, int] | None, copy: bool | None
) -> Any:
    """Returns a capsule, as `Tensor.__dlpack__` does."""
    if t._dtype._dlpack_code is None:
        raise BufferError(f"DLPack has no type for {t._dtype}; convert the tensor with float()")
    if device is not None and tuple(device) not in (HOST, device_of(t)):
        raise BufferError(f"a tensor cannot be exported to the DLPack device {device}; ask for the CPU, {HOST}")
    if t._device != "cpu" and device is not None and tuple(device) == HOST and copy is not False:
        t, copy = t.cpu(), True
    elif copy:
        t = t.clone()
    _memory.check_shareable(t, BufferError)
    if stream not in (None, -1):
        raise BufferError(f"a tensor on the CPU has no stream {stream}; pass None")

    strides, loan = t.stride(), _memory.Loan(t)
    managed: _Legacy | _Versioned
    if max_version is not None and max_version[0] >= VERSION[0]:
        flags = (0 if _memory.is_writable(t, strides) else _READ_ONLY) | (_IS_COPIED if copy else 0)
        managed = _Versioned(*VERSION, None, _callback("ingot_delete_versioned"), flags)
    elif t.is_read_only:
        raise BufferError("the tensor is read-only, which DLPack before 1.0 cannot say; export a clone of it")
    else:
        managed = _Legacy(deleter=_callback("ingot_delete_legacy"))
    dims = (c_int64 * 64)(*t._shape), (c_int64 * 64)(*strides)  # One size, since ctypes keeps a class for each.
    managed.tensor = _Tensor(loan.address, *HOST, t.ndim, t._dtype._dlpack_code, 8 * t._dtype.itemsize, 1, *dims)

    owner = (managed, dims, loan)
    managed.owner = id(owner)
    _add_reference(owner)  # The deleter drops it.
    return _new_capsule(ctypes.addressof(managed), _NAMES[type(managed)][0], _callback("ingot_destroy_capsule"))


class _Taken:
    """A producer's tensor, whose deleter is called when this goes."""

    __slots__ = ("_address", "_deleter")
    _Deleter = ctypes.PYFUNCTYPE(None, c_void_p)

    def __init__(self, managed: _Legacy | _Versioned) -> None:
        self._address = ctypes.addressof(managed)
        self._deleter = self._Deleter(managed.deleter) if managed.deleter else None

    def __del__(self) -> None:
        if self._deleter:
            self._deleter(self._address)


def consume(capsule: object) -> _memory.Foreign:
    """Takes a capsule's tensor. One that is refused stays the capsule's."""
    for form, (name, _) in _NAMES.items():
        if _is_capsule(capsule, name):
            managed: Any = form.from_address(_capsule_pointer(capsule, name))
            break
    else:
        if type(capsule).__name__ == "PyCapsule":
            raise BufferError("the capsule has been consumed already, or is not DLPack's; make a new one")
        raise TypeError(f"a {type(capsule).__name__} has no __dlpack__ method; ingot.asarray takes other data")
    versioned = isinstance(managed, _Versioned)
    if versioned and managed.major != VERSION[0]:
        raise BufferError(f"the capsule is of DLPack {managed.major}, and ingot reads {VERSION[0]}; update ingot")
    t = managed.tensor
    if t.device_type not in HOST_TYPES:
        raise BufferError(f"memory on a device of DLPack's type {t.device_type} cannot be shared; move it to the CPU")
    if (dtype := _DTYPES.get((t.code, t.bits, t.lanes))) is None:
        raise BufferError(f"ingot has no dtype for DLPack's code {t.code} of {t.bits} bits; convert the array first")
    _rename_capsule(capsule, _NAMES[type(managed)][1])
    return _memory.Foreign(
        _Taken(managed),
        (t.data or 0) + t.byte_offset,
        dtype,
        t.shape[: t.ndim],
        [stride * dtype.itemsize for stride in t.strides[: t.ndim]] if t.strides else None,
        read_only=versioned and bool(managed.flags & _READ_ONLY),
    )
