"""The tensor: its properties, operators and protocols. Most of its methods are in _methods.py."""

from __future__ import annotations

import builtins
import math
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, overload

from . import _arguments as _a
from . import _array_interface, _devices, _dlpack, _dtypes, _indexing, _lists, _memory, _promotion, _sharing, ops
from ._library import Handle, call
from ._methods import Methods

if TYPE_CHECKING:
    import numpy
    import numpy.typing

    from ._arguments import Operand
    from ._devices import Device
    from ._dtypes import DType

    _Binary = Callable[["Tensor", Operand], "Tensor"]

_IN_PYTHON = {"true": "True", "false": "False", "NaN": "nan", "Inf": "inf", "+Inf": " inf"}  # Of the same widths.


def _operator(function: Callable[[Any, Any], Tensor]) -> _Binary:
    def method(self: Tensor, other: Any) -> Any:
        return function(self, other) if _promotion.is_operand(other) else NotImplemented

    return method


def _reflected(function: Callable[[Any, Any], Tensor]) -> _Binary:
    return _operator(lambda self, other: function(other, self))


def _forms(
    function: Callable[[Any, Any], Tensor], in_place: Callable[[Any, Any], Tensor] | None = None
) -> tuple[_Binary, _Binary, _Binary]:
    """Returns the methods for a + b, b + a and a += b."""

    def compute_and_store(dst: Tensor, other: Any) -> Tensor:
        before = _promotion.before_write(dst)
        return _promotion.store(dst, function(before, before if other is dst else other))

    return _operator(function), _reflected(function), _operator(in_place or compute_and_store)


def _matmul(a: Any, b: Any) -> Tensor:
    return ops.matmul(_sharing.asarray(a), _sharing.asarray(b))


def _unpickle(data: bytes, dtype: DType, shape: tuple[int, ...], device: str, requires_grad: bool) -> Tensor:
    return _memory.from_bytes(data, dtype, shape).to(device).requires_grad_(requires_grad)


class Tensor(Methods):
    """Elements of one dtype on one device. Make one with `ingot.tensor`, `ingot.asarray` or a factory."""

    __slots__ = ("__weakref__", "_device", "_dtype", "_handle", "_leaf", "_loan", "_shape")

    _handle: Handle
    _dtype: DType
    _device: str
    _shape: tuple[int, ...]
    _leaf: builtins.bool
    _loan: _memory.Loan  # Unset until the address is asked for.

    __array_priority__ = 1000  # So that an array's operators leave a tensor to its reflected ones.

    def __init__(self, *_: object) -> None:
        raise TypeError("make a tensor with ingot.tensor(data), or a factory such as ingot.zeros")

    # What it is.

    @property
    def shape(self) -> tuple[builtins.int, ...]:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def device(self) -> Device:
        return _devices.named(self._device)

    @property
    def ndim(self) -> builtins.int:
        return len(self._shape)

    @property
    def nbytes(self) -> builtins.int:
        return self.numel() * self._dtype.itemsize

    @property
    def is_read_only(self) -> builtins.bool:
        """Whether the tensor shares memory that its owner does not let be written."""
        return bool(call("tensor.ReadOnly", self._handle))

    def dim(self) -> builtins.int:
        return len(self._shape)

    def numel(self) -> builtins.int:
        return math.prod(self._shape)

    @overload
    def size(self) -> tuple[builtins.int, ...]: ...
    @overload
    def size(self, dim: builtins.int) -> builtins.int: ...
    def size(self, dim: builtins.int | None = None) -> tuple[builtins.int, ...] | builtins.int:
        if dim is not None and not -self.ndim <= dim < self.ndim:
            raise IndexError(f"a tensor of shape {self._shape} has no dimension {dim}")
        return self._shape if dim is None else self._shape[dim]

    @overload
    def stride(self) -> tuple[builtins.int, ...]: ...
    @overload
    def stride(self, dim: builtins.int) -> builtins.int: ...
    def stride(self, dim: builtins.int | None = None) -> Any:
        """Returns the step of each dimension, or of one, in elements."""
        strides = call("tensor.Layout", self._handle)[0]
        return strides if dim is None else strides[dim]

    def storage_offset(self) -> builtins.int:
        return int(call("tensor.Layout", self._handle)[1])

    def is_contiguous(self) -> builtins.bool:
        return bool(call("tensor.Layout", self._handle)[2])

    def is_floating_point(self) -> builtins.bool:
        return self._dtype.is_floating_point

    def data_ptr(self) -> builtins.int:
        """Returns the address of the first element of a CPU tensor, which is valid while the tensor lives."""
        if self._device != "cpu" or not self._dtype.itemsize:
            raise TypeError(f"{self._dtype} on {self._device} has no address; use cpu(), or float() if it is quantized")
        if not hasattr(self, "_loan"):
            self._loan = _memory.Loan(self)
        return self._loan.address

    # Views, copies and moves.

    @property
    def T(self) -> Tensor:
        """A view with the dimensions reversed."""
        return ops.permute(self, range(self.ndim)[::-1])

    @property
    def mT(self) -> Tensor:
        """A view with the last two dimensions swapped."""
        return ops.transpose(self, -2, -1)

    def contiguous(self) -> Tensor:
        """Returns the tensor itself if it is row-major, and otherwise a counted copy."""
        return self if self.is_contiguous() else ops.contiguous(self)

    def expand_as(self, other: Tensor) -> Tensor:
        return ops.expand(self, other.shape)

    def view_as(self, other: Tensor) -> Tensor:
        return ops.view(self, other.shape)

    def to(
        self,
        device: Device | str | DType | Tensor | None = None,
        dtype: DType | None = None,
        *,
        copy: builtins.bool = False,
    ) -> Tensor:
        """Returns the tensor on a device, in a dtype, or with both of another's. It is itself if nothing changes."""
        if isinstance(device, Tensor):
            dtype, device = device._dtype, device._device
        elif isinstance(device, _dtypes.DType):
            device, dtype = None, device
        target = self._device if device is None else str(_devices.named(_a.device(device, "device")))
        t = self
        if target == "cpu" != t._device:  # The host converts, whichever end it is, since a GPU may lack a dtype.
            t = ops.transfer(t, target)
        if dtype is not None and dtype is not t._dtype:
            t = ops.cast(t, dtype)
        if target != t._device:
            t = ops.transfer(t, target)
        return ops.clone(t) if copy and t is self else t

    def cpu(self) -> Tensor:
        return self.to("cpu")

    def __getitem__(self, key: Any) -> Tensor:
        return _indexing.get(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        _indexing.put(self, key, value)

    def __len__(self) -> builtins.int:
        if not self._shape:
            raise TypeError("a 0-d tensor has no length; use item()")
        return self._shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (ops.select(self, 0, i) for i in range(len(self)))

    def __contains__(self, value: Operand) -> builtins.bool:
        return bool(ops.eq(self, value).any())

    # Gradients.

    @property
    def requires_grad(self) -> builtins.bool:
        return bool(call("tensor.RequiresGrad", self._handle))

    @requires_grad.setter
    def requires_grad(self, value: builtins.bool) -> None:
        self.requires_grad_(value)

    def requires_grad_(self, requires_grad: builtins.bool = True) -> Tensor:
        """Makes the tensor a leaf whose operations are recorded, or stops it being one."""
        if bool(requires_grad) == self.requires_grad:
            return self
        if requires_grad:
            self._handle, self._leaf = ops.leaf(self)._handle, True
        elif self._leaf:
            self.detach_()
        else:
            raise ValueError("only a leaf can stop requiring a gradient; use detach()")
        return self

    @property
    def is_leaf(self) -> builtins.bool:
        return self._leaf or not self.requires_grad

    def detach_(self) -> Tensor:
        self._leaf = False
        return ops.detach_(self)

    @property
    def data(self) -> Tensor:
        """The same as `detach`."""
        return ops.detach(self)

    @data.setter
    def data(self, value: Tensor) -> None:
        """Writes the elements, unrecorded. The shape and the dtype stay."""
        ops.copy_(ops.detach(self), ops.detach(value))

    @property
    def grad(self) -> Tensor | None:
        """The gradient that has accumulated, which is no copy. Setting it to None drops it."""
        return ops.grad(self)

    @grad.setter
    def grad(self, value: Tensor | None) -> None:
        if value is not None:
            _a.tensor(value, "grad")
            if not (self._leaf and self.requires_grad):
                raise ValueError("only a leaf that requires a gradient can be given one")
            if (value._shape, value._dtype, value._device) != (self._shape, self._dtype, self._device):
                raise ValueError("a gradient must have its tensor's shape, dtype and device; convert it with to()")
        ops.zero_grad(self)
        if value is not None:
            ops.backward(self, gradient=ops.detach(value))

    def retain_grad(self) -> None:
        """Makes `backward` accumulate the gradient of a tensor that is no leaf."""
        ops.retain_grad(self)

    def backward(self, gradient: Tensor | None = None, retain_graph: builtins.bool = False) -> None:
        """Adds to the `grad` of each leaf. Unless the tensor has one element, gradient is its own."""
        ops.backward(self, gradient=gradient, retain_graph=retain_graph)

    # Python's and other libraries' values.

    def tolist(self) -> Any:
        """Returns the elements as nested lists of numbers, or as one number if the tensor is 0-d."""
        return _lists.from_tensor(self)

    def item(self) -> Any:
        """Returns the only element."""
        if self.numel() != 1:
            raise ValueError(f"a tensor of shape {self._shape} is not one number; use tolist(), any() or all()")
        return call("tensor.Item", self._handle)

    def numpy(self, *, force: builtins.bool = False) -> numpy.typing.NDArray[Any]:
        """Returns an array that shares the memory. With force, it first detaches the tensor and moves it to the CPU."""
        import numpy

        return numpy.asarray(self.detach().cpu() if force else self)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return _array_interface.describe(self)

    def __array_function__(self, function: Any, types: object, args: Any, kwargs: dict[str, Any]) -> Any:
        """Gives NumPy's functions arrays. Some, such as np.sum, would otherwise call methods with NumPy's keywords."""
        implementation = getattr(function, "__wrapped__", function)  # It does not come back here.
        return implementation(*(x.numpy() if isinstance(x, Tensor) else x for x in args), **kwargs)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[builtins.int, builtins.int] | None = None,
        dl_device: tuple[builtins.int, builtins.int] | None = None,
        copy: builtins.bool | None = None,
    ) -> Any:
        return _dlpack.export(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[builtins.int, builtins.int]:
        return _dlpack.device_of(self)

    def __bool__(self) -> builtins.bool:
        return bool(self.item())

    def __int__(self) -> builtins.int:
        return int(self.item())

    def __float__(self) -> builtins.float:
        return float(self.item())

    def __index__(self) -> builtins.int:
        if self._dtype.is_floating_point or self.numel() != 1:
            raise TypeError(f"{self._dtype} of shape {self._shape} is not one integer")
        return int(self.item())

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (_memory.to_bytes(self), self._dtype, self._shape, self._device, self.requires_grad)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if not self._shape else object.__format__(self, spec)

    def __repr__(self) -> str:
        title, _, elements = call("tensor.String", self._handle).partition("\n")
        elements = re.sub(r"true|false|NaN|\+?Inf", lambda word: _IN_PYTHON[word[0]], elements)
        elements = re.sub(r"\n(?=.)", "\n" + " " * len("tensor("), elements)
        parts = [elements or f"shape={self._shape}", f"dtype={self._dtype.name}"]
        parts += [f"device={self._device!r}"] * (self._device != "cpu") + ["requires_grad=True"] * self.requires_grad
        return f"tensor({', '.join(parts + title.split(', ', 1)[1:])})"  # The title ends in why it is unreadable.

    # Operators.

    __add__, __radd__, __iadd__ = _forms(ops.add, ops.add_)
    __sub__, __rsub__, __isub__ = _forms(ops.sub, ops.sub_)
    __mul__, __rmul__, __imul__ = _forms(ops.mul, ops.mul_)
    __truediv__, __rtruediv__, __itruediv__ = _forms(ops.div, ops.div_)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _forms(ops.floor_divide)
    __mod__, __rmod__, __imod__ = _forms(ops.remainder)
    __pow__, __rpow__, __ipow__ = _forms(ops.pow)
    __and__, __rand__, __iand__ = _forms(ops.bitwise_and)
    __or__, __ror__, __ior__ = _forms(ops.bitwise_or)
    __xor__, __rxor__, __ixor__ = _forms(ops.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _forms(ops.bitwise_left_shift)
    __rshift__, __rrshift__, __irshift__ = _forms(ops.bitwise_right_shift)
    __matmul__, __rmatmul__ = _operator(_matmul), _reflected(_matmul)
    __lt__, __le__, __gt__, __ge__ = _operator(ops.lt), _operator(ops.le), _operator(ops.gt), _operator(ops.ge)
    __eq__, __ne__ = _operator(ops.eq), _operator(ops.ne)  # type: ignore[assignment]
    __hash__ = object.__hash__
    __neg__, __abs__, __invert__ = ops.neg, ops.abs, ops.bitwise_not

    def __pos__(self) -> Tensor:
        return self

    # Casts.

    def bool(self) -> Tensor:
        return self.to(_dtypes.bool)

    def int(self) -> Tensor:
        return self.to(_dtypes.int32)

    def long(self) -> Tensor:
        return self.to(_dtypes.int64)

    def half(self) -> Tensor:
        return self.to(_dtypes.float16)

    def bfloat16(self) -> Tensor:
        return self.to(_dtypes.bfloat16)

    def float(self) -> Tensor:
        return self.to(_dtypes.float32)

    def double(self) -> Tensor:
        return self.to(_dtypes.float64)
