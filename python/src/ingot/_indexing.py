"""x[...] as in PyTorch: integers, slices, None and ... make a view, to which any index tensors then apply."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

from . import _arguments as _a
from . import _dtypes, _sharing, ops

if TYPE_CHECKING:
    from ._tensor import Tensor


def _entry(key: Any, x: Tensor) -> Any:
    """Returns None, Ellipsis, a slice, a bool, an int, or a tensor with dimensions on x's device."""
    if key is None or key is Ellipsis or type(key) in (slice, int, bool):
        return key
    if not isinstance(key, list | tuple | range) and not hasattr(key, "shape"):
        try:
            return operator.index(key)
        except TypeError:
            raise IndexError(
                f"an index is an integer, a slice, None, ..., a bool, a list or a tensor, not a {type(key).__name__}"
            ) from None
    index = _sharing.asarray(key)
    if index.numel() == 0 and isinstance(key, list | tuple | range):
        index = index.to(_dtypes.int64)
    if index.dtype.is_floating_point:
        raise IndexError(f"an index tensor holds integers or bools, not {index.dtype}; convert it with long()")
    if index.ndim == 0:
        return index.item()
    if index.dtype is _dtypes.uint8:
        raise IndexError("a uint8 index is a mask to PyTorch and positions to NumPy; convert it with bool() or long()")
    if index.dtype not in (_dtypes.bool, _dtypes.int32):
        index = index.to(_dtypes.int64)
    return index.to(x._device) if index._device == "cpu" else index


def _width(entry: Any) -> int:
    """Returns how many of the tensor's dimensions an entry stands for."""
    if _a.is_tensor(entry):
        return entry.ndim if entry.dtype is _dtypes.bool else 1
    return int(type(entry) in (slice, int))


def _resolve(x: Tensor, key: Any) -> tuple[Tensor, list[Tensor | None]]:
    """Returns the view, and its index tensors if there are any."""
    entries = [_entry(k, x) for k in (key if isinstance(key, tuple) else (key,))]
    unnamed = x.ndim - sum(map(_width, entries))
    if unnamed < 0:
        raise IndexError(f"too many indices for a tensor of shape {x.shape}")
    if sum(entry is Ellipsis for entry in entries) > 1:
        raise IndexError("an index can have only one ...")
    view, dim = x, 0
    indices: list[Tensor | None] = []
    for entry in entries:
        if type(entry) is int:
            if not -view.shape[dim] <= entry < view.shape[dim]:
                raise IndexError(f"index {entry} is out of range for a dimension of size {view.shape[dim]}")
            view = ops.select(view, dim, entry)
        elif entry is Ellipsis:
            indices += [None] * unnamed
            dim += unnamed
        elif entry is None or type(entry) is bool:
            view = ops.unsqueeze(view, dim)
            indices.append(None if entry is None else _sharing.asarray([entry], device=x._device))
            dim += 1
        elif type(entry) is slice:
            start, stop, step = entry.indices(view.shape[dim])
            if step < 0:
                raise ValueError("a slice's step must be positive, since strides are; use flip, which copies")
            if (start, stop, step) != (0, view.shape[dim], 1):
                view = ops.slice(view, dim, start, stop, min(step, max(view.shape[dim], 1)))
            indices.append(None)
            dim += 1
        else:
            width = _width(entry)
            if entry.dtype is _dtypes.bool and entry.shape != view.shape[dim : dim + width]:
                raise IndexError(f"a mask of shape {entry.shape} does not match {view.shape[dim : dim + width]}")
            indices.append(entry)
            dim += width
    while indices and indices[-1] is None:
        indices.pop()
    return view, indices


def get(x: Tensor, key: Any) -> Tensor:
    view, indices = _resolve(x, key)
    if indices:
        return ops.index(view, *indices)
    return ops.permute(x, range(x.ndim)) if view is x else view


def put(x: Tensor, key: Any, value: Any) -> None:
    view, indices = _resolve(x, key)
    values = _sharing.asarray(value, x.dtype, x._device)
    while values.ndim and values.shape[0] == 1:  # It may have more dimensions than its place, if they are of size 1.
        values = ops.squeeze(values, 0)
    if indices:
        ops.index_put_(view, indices, values)
    else:
        ops.copy_(view, values)
