"""Checks arguments and reduces them to the built-in types that a call can carry, and wraps results."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeGuard, TypeVar

from . import _devices, _dtypes, _tensor
from ._library import Handle, call

if TYPE_CHECKING:
    from ._tensor import Tensor


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


Scalar: TypeAlias = bool | int | float
Ints: TypeAlias = int | Sequence[int]
Operand: TypeAlias = "Tensor | Scalar | SupportsDLPack"

_T = TypeVar("_T")


def wrong_type(value: object, name: str, wanted: str) -> TypeError:
    kind = type(value)
    module = "" if kind.__module__ == "builtins" else kind.__module__.partition(".")[0] + "."
    return TypeError(f"{name} must be {wanted}, not {module}{kind.__name__}")


def optional(check: Callable[[Any, str], _T], value: object, name: str) -> _T | None:
    return None if value is None else check(value, name)


def is_tensor(value: object) -> TypeGuard[Tensor]:
    return isinstance(value, _tensor.Tensor)


def tensor(value: object, name: str) -> Handle:
    if isinstance(value, _tensor.Tensor):
        return value._handle
    raise wrong_type(value, name, "an ingot.Tensor (ingot.asarray makes one)")


def _each(values: object, name: str, wanted: str) -> Iterable[Any]:
    if isinstance(values, str | bytes) or is_tensor(values) or not isinstance(values, Iterable):
        raise wrong_type(values, name, wanted)
    return values


def tensors(values: object, name: str) -> list[Handle]:
    return [tensor(value, f"each of {name}") for value in _each(values, name, "a sequence of tensors")]


def optional_tensors(values: object, name: str) -> list[Handle | None]:
    return [optional(tensor, value, f"each of {name}") for value in _each(values, name, "a sequence of tensors")]


def as_scalar(value: Any) -> Scalar | None:
    """Returns the Python number that value is or, like one of NumPy's, stands for."""
    if type(value) in (float, int, bool):
        return value  # type: ignore[no-any-return]
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if type(value).__module__ == "numpy" and type(value).__name__ in ("bool", "bool_"):
        return bool(value)
    return None


def scalar(value: object, name: str) -> Scalar:
    if is_tensor(value) and value.ndim == 0 and not value.requires_grad:
        value = value.item()
    if (number := as_scalar(value)) is None:
        raise wrong_type(value, name, "a number")
    return number


def tensor_or_scalar(value: object, name: str) -> Handle | Scalar:
    return value._handle if is_tensor(value) else scalar(value, name)


def boolean(value: object, name: str) -> bool:
    if (number := as_scalar(value)) not in (0, 1):
        raise wrong_type(value, name, "a bool")
    return bool(number)


def integer(value: Any, name: str) -> int:
    try:
        return int(operator.index(value))
    except TypeError:
        raise wrong_type(value, name, "an integer") from None


def real(value: object, name: str) -> float:
    return float(scalar(value, name))


def integers(values: Any, name: str) -> list[int]:
    """Takes one integer or several."""
    if isinstance(values, Iterable) and getattr(values, "ndim", 1) != 0:
        return [integer(value, f"each of {name}") for value in values]
    return [integer(values, name)]


def sizes(values: Sequence[object], name: str) -> list[int]:
    """Takes the arguments of either f(2, 3) or f((2, 3))."""
    return integers(values[0] if len(values) == 1 else values, name)


def reals(values: object, name: str) -> list[float]:
    return [real(value, name) for value in (values if isinstance(values, Sequence) else [values])]


def text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise wrong_type(value, name, "a string")
    return str.__str__(value)  # Not of a subclass.


def dtype(value: object, name: str) -> str:
    if not isinstance(value, _dtypes.DType):
        raise wrong_type(value, name, "one of ingot's dtypes, such as ingot.float32")
    return value._go_name


def device(value: object, name: str) -> str:
    if not isinstance(value, _devices.Device | str):
        raise wrong_type(value, name, 'a device or its name, such as "cuda:0"')
    return str(value)


def axes(dim: object, keepdim: object) -> tuple[list[int] | None, bool]:
    if isinstance(dim, bool):  # To PyTorch, std(False) gives the correction.
        raise wrong_type(dim, "dim", "an integer or several")
    return optional(integers, dim, "dim"), boolean(keepdim, "keepdim")


def new_tensor(description: tuple[bytes, str, str, tuple[int, ...]]) -> Tensor:
    t = object.__new__(_tensor.Tensor)
    handle, dtype, t._device, t._shape = description
    t._handle, t._dtype, t._leaf = Handle(handle), _dtypes.BY_GO_NAME[dtype], False
    return t


def optional_new_tensor(description: Any) -> Tensor | None:
    return None if description is None else new_tensor(description)


def new_leaf(description: Any, requires_grad: bool) -> Tensor:
    t = new_tensor(description)
    return t.requires_grad_() if requires_grad else t


def apply(name: str, *arguments: object) -> Tensor:
    """Calls an operation that has one result."""
    return new_tensor(call(name, *arguments))
