"""Tensors as addresses: what DLPack and NumPy's array interface have in common."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _arguments as _a
from . import _dtypes, _library
from ._library import Handle, call

if TYPE_CHECKING:
    from ._dtypes import DType
    from ._tensor import Tensor


def row_major(shape: Sequence[int], itemsize: int) -> list[int]:
    return [itemsize * math.prod(shape[d + 1 :]) for d in range(len(shape))]


@dataclass(slots=True)
class Foreign:
    """An array in the host's memory, which is valid while its owner lives."""

    owner: object
    address: int
    dtype: DType
    shape: Sequence[int]
    strides: Sequence[int] | None = None  # In bytes.
    read_only: bool = False
    swapped: bool = False  # Big-endian.

    def tensor(self, copy: bool | None) -> Tensor:
        """Shares the memory. As in NumPy, copy=None copies if it must, and copy=False raises instead."""
        size, shape = self.dtype.itemsize, self.shape
        if 0 in shape:
            return _a.apply("Empty", "cpu", self.dtype._go_name, shape)
        if not self.address:
            raise BufferError("the array has elements and no memory; check that its storage has not been freed")
        packed = row_major(shape, size)
        strides = [given if n > 1 else p for n, given, p in zip(shape, self.strides or packed, packed, strict=True)]
        if any(stride < 0 for stride in strides):
            obstacle = "has a negative stride"
        elif self.address % size or any(stride % size for stride in strides):
            obstacle = "is not aligned"
        elif self.swapped:
            obstacle = "is big-endian"
        else:
            shared = self._borrow(self.address, self.dtype, shape, [stride // size for stride in strides])
            return _a.apply("Copy", shared._handle) if copy else shared
        if copy is False:
            raise BufferError(f"the array {obstacle}, which a tensor cannot share; pass copy=None or copy=True")
        return self._repack(strides)

    def _borrow(self, address: int, dtype: DType, shape: Sequence[int], strides: Sequence[int]) -> Tensor:
        size = dtype.itemsize * (1 + sum((n - 1) * stride for n, stride in zip(shape, strides, strict=True)))
        return _a.new_tensor(_library.borrow(self.owner, address, size, self.read_only, dtype._go_name, shape, strides))

    def _repack(self, strides: Sequence[int]) -> Tensor:
        """Copies the array as bytes, which have no alignment, reversing those that run backwards."""
        shape, size = [*self.shape, self.dtype.itemsize], self.dtype.itemsize
        backwards = [d for d, stride in enumerate(strides) if stride < 0]
        lowest = self.address + sum((shape[d] - 1) * strides[d] for d in backwards)
        source = self._borrow(lowest, _dtypes.uint8, shape, [*map(abs, strides), 1])
        if flips := backwards + [len(strides)] * self.swapped:
            source = _a.apply("Flip", source._handle, flips)
        result = _a.apply("Empty", "cpu", self.dtype._go_name, self.shape)
        loan = Loan(result)
        as_bytes = Foreign(loan, loan.address, _dtypes.uint8, shape, [*row_major(self.shape, size), 1]).tensor(False)
        call("CopyInto", as_bytes._handle, source._handle)
        return result


class Loan:
    """Keeps a CPU tensor's memory at its address."""

    __slots__ = ("_handle", "address")

    def __init__(self, t: Tensor) -> None:
        handle, address = call("tensor.Lend", t._handle)
        self._handle = Handle(handle)
        self.address: int = address


def check_shareable(t: Tensor, error: type[Exception]) -> None:
    if t._device != "cpu":
        raise error(f"the memory of a tensor on {t._device} cannot be shared; copy it to the host with cpu()")
    if t.requires_grad:
        raise error("a tensor that requires a gradient cannot be shared, since writes would go unseen; use detach()")


def is_writable(t: Tensor, strides: Sequence[int]) -> bool:
    """Reports whether ingot itself would write t."""
    return not t.is_read_only and not any(n > 1 and stride == 0 for n, stride in zip(t._shape, strides, strict=True))


def to_bytes(t: Tensor) -> bytes:
    """Returns t's elements in row-major order."""
    if not t._dtype.itemsize:
        raise TypeError(f"the blocks of {t._dtype} cannot be read; convert the tensor with float()")
    t = _a.apply("To", t.detach()._handle, "cpu")
    loan = Loan(t if t.is_contiguous() else _a.apply("Copy", t._handle))
    return bytes((ctypes.c_char * t.nbytes).from_address(loan.address))


def from_bytes(data: bytes, dtype: DType, shape: Sequence[int]) -> Tensor:
    """Copies what `to_bytes` returned."""
    if len(data) != (size := math.prod(shape) * dtype.itemsize):
        raise ValueError(f"{dtype} {list(shape)} takes {size} bytes, not {len(data)}; check the data's source")
    address = ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value or 0
    return Foreign(data, address, dtype, shape, read_only=True).tensor(copy=True)
