"""PyTorch's promotion of mixed operands, which Go leaves to the caller."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from . import _arguments as _a
from . import _dtypes, _sharing
from ._errors import DTypeError
from ._library import call

if TYPE_CHECKING:
    from ._arguments import Operand, Scalar
    from ._dtypes import DType
    from ._tensor import Tensor

_ON_BOOLS = {"Add": "LogicalOr", "Maximum": "LogicalOr", "Mul": "LogicalAnd", "Minimum": "LogicalAnd"}


def is_operand(value: object) -> bool:
    return hasattr(value, "__dlpack__") or _a.as_scalar(value) is not None


def operand(value: object, name: str) -> Tensor | Scalar:
    if _a.is_tensor(value):
        return value
    if (number := _a.as_scalar(value)) is not None:
        return number
    if hasattr(value, "__dlpack__"):
        return _sharing.asarray(value)
    raise _a.wrong_type(value, name, "a tensor, an array or a number")


def common_dtype(operands: Sequence[Tensor | Scalar]) -> DType:
    tensors = [x for x in operands if not isinstance(x, int | float)]
    dtype = tensors[0]._dtype if tensors else _dtypes.bool
    for t in tensors:
        if t._dtype is not dtype:
            dtype = _dtypes.BY_GO_NAME[call("tensor.ResultType", [t._handle for t in tensors])]
            break
    for x in operands:
        if isinstance(x, int | float) and (own := _dtypes.of_scalar(x))._category > dtype._category:
            dtype = own
    return dtype


def result_type(*operands: Operand) -> DType:
    """Returns the dtype in which operands are combined. A number counts only if it is of a higher kind."""
    if not operands:
        raise TypeError("result_type needs at least one operand")
    return common_dtype([operand(x, "each operand") for x in operands])


def convert(x: Tensor | Scalar, dtype: DType, device: str) -> Tensor:
    """Returns x in a dtype. A number becomes a 0-d tensor on the device."""
    if isinstance(x, int | float):
        return _a.apply("Full", device, dtype._go_name, x, ())
    return x if x._dtype is dtype else _a.apply("Cast", x._handle, dtype._go_name)


def alike(*values: Operand, device: str | None = None) -> list[Tensor]:
    """Returns the values as tensors of one dtype."""
    operands = [operand(x, "each operand") for x in values]
    device = device or next((x._device for x in operands if not isinstance(x, int | float)), "cpu")
    dtype = common_dtype(operands)
    return [convert(x, dtype, device) for x in operands]


def floating(x: Tensor) -> Tensor:
    """Returns integers and bools as float32."""
    return convert(x, _dtypes.float32, "") if _a.is_tensor(x) and x._dtype._category != _dtypes.FLOAT else x


def binary(
    name: str, left: Operand, right: Operand, *, with_scalar: str = "", of_scalar: str = "", floats: bool = False
) -> Tensor:
    """Runs the operation name, or its twin that takes a number second or first. With floats, it takes only those."""
    if _a.is_tensor(left) and _a.is_tensor(right) and left._dtype is right._dtype and left._dtype.is_floating_point:
        return _a.apply(name, left._handle, right._handle)
    a, b = operand(left, "a"), operand(right, "b")
    dtype = common_dtype((a, b))
    if floats and not dtype.is_floating_point:
        dtype = _dtypes.float32
    if dtype is _dtypes.bool and name in _ON_BOOLS:
        name, with_scalar = _ON_BOOLS[name], ""
    if name in ("Add", "Mul"):
        of_scalar = with_scalar
    if not isinstance(a, int | float):
        device = a._device
        if with_scalar and isinstance(b, int | float):
            return _a.apply(with_scalar, convert(a, dtype, device)._handle, b)
    elif not isinstance(b, int | float):
        device = b._device
        if of_scalar:
            return _a.apply(of_scalar, convert(b, dtype, device)._handle, a)
    else:
        device = "cpu"
    return _a.apply(name, convert(a, dtype, device)._handle, convert(b, dtype, device)._handle)


def in_place(name: str, dst: Tensor, right: Operand, *, with_scalar: str = "", floats: bool = False) -> Tensor:
    handle, b = _a.tensor(dst, "dst"), operand(right, "b")
    dtype = common_dtype((dst, b))
    if dtype is not dst._dtype or dtype is _dtypes.bool or (floats and not dtype.is_floating_point):
        plain, twin = name.removesuffix("InPlace"), with_scalar.removesuffix("InPlace")
        return store(dst, binary(plain, before_write(dst), b, with_scalar=twin, floats=floats))
    if with_scalar and isinstance(b, int | float):
        call(with_scalar, handle, b)
    else:
        call(name, handle, convert(b, dtype, dst._device)._handle)
    return dst


def before_write(dst: Tensor) -> Tensor:
    """Returns dst's values in a form that a gradient can keep when dst is overwritten."""
    return _a.apply("Copy", dst._handle) if dst._dtype.is_floating_point else dst


def store(dst: Tensor, result: Tensor) -> Tensor:
    """Writes the result of an operation on dst into it, unless that is of a higher kind."""
    if result._dtype._category > dst._dtype._category:
        raise DTypeError(f"a result of {result._dtype} cannot be stored in {dst._dtype}; compute it out of place")
    call("CopyInto", dst._handle, convert(result, dst._dtype, dst._device)._handle)
    return dst
