"""Tensors to and from nested lists of Python numbers."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from . import _arguments as _a
from . import _dtypes, _memory, _promotion

if TYPE_CHECKING:
    from ._dtypes import DType
    from ._tensor import Tensor

_MAX_RANK = 32  # Go's, which also ends the walk down a list that holds itself.
_BY_NAME = {d.name: d for d in _dtypes.BY_GO_NAME.values()}  # NumPy's and PyTorch's names are the same.


def _is_sequence(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def _flatten(data: object) -> tuple[list[int], list[Any], set[type]]:
    """Returns the shape, the numbers, and their types."""
    shape: list[int] = []
    level: list[Any] = [data]
    while not (kinds := set(map(type, level))) <= {bool, int, float}:
        level = [x.tolist() if hasattr(x, "tolist") else x for x in level]
        if not any(map(_is_sequence, level)):
            level = [_a.scalar(x, "each element") for x in level]
            continue
        if not all(_is_sequence(x) and len(x) == len(level[0]) for x in level):
            raise ValueError(f"the lists at depth {len(shape)} are not all of one length; pad them first")
        if len(shape) == _MAX_RANK:
            raise ValueError(f"the lists are nested more than {_MAX_RANK} deep; check that none holds itself")
        shape.append(len(level[0]))
        level = [x for row in level for x in row]
    return shape, level, kinds


def _dtypes_in(data: Any) -> set[DType]:
    """Returns the dtypes of the arrays and numbers in data, which `_flatten` has accepted."""
    if own := _BY_NAME.get(str(getattr(data, "dtype", "")).rpartition(".")[2]):
        return {own}
    data = data.tolist() if hasattr(data, "tolist") else data
    if not _is_sequence(data):
        return {_dtypes.of_scalar(_a.scalar(data, "each element"))}
    if (kinds := set(map(type, data))) <= {bool, int, float}:
        return {_dtypes.of_scalar(kind()) for kind in kinds}
    return set().union(*map(_dtypes_in, data))


def _promoted(dtypes: set[DType]) -> DType:
    if len(dtypes) < 2:
        return next(iter(dtypes), _dtypes.float32)
    return _promotion.common_dtype([_a.apply("Empty", "cpu", d._go_name, [0]) for d in dtypes])


def to_tensor(data: object, dtype: DType | None) -> Tensor:
    """Without a dtype, promotes those of the elements. Python's floats are float32, and its integers int64."""
    shape, values, kinds = _flatten(data)
    if dtype is None:
        dtype = _promoted(_dtypes_in(data))
    _a.dtype(dtype, "dtype")
    carrier = _dtypes.float64 if dtype.is_floating_point else dtype
    try:
        if dtype._category == _dtypes.INTEGER and float in kinds:
            values = [int(value) for value in values]
        packed = struct.pack(f"<{len(values)}{carrier._struct_code}", *values)
    except struct.error:
        raise OverflowError(f"{dtype} cannot hold values from {min(values)} to {max(values)}; widen it") from None
    return _memory.from_bytes(packed, carrier, shape).to(dtype)


def from_tensor(t: Tensor) -> Any:
    if t._dtype._struct_code is None:
        t = t.detach().to(_dtypes.float32)
    values: list[Any] = list(struct.unpack(f"<{t.numel()}{t._dtype._struct_code}", _memory.to_bytes(t)))
    counts = _memory.row_major(t._shape[::-1], 1)[::-1]  # How many lists each dimension has.
    for n, count in reversed(list(zip(t._shape, counts, strict=True))):
        values = [values[i * n : (i + 1) * n] for i in range(count)]
    return values[0]
