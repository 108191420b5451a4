"""What the rows of package tensormath call.

A destination comes with its indices of rows and of columns, either of which may be None.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "identity": torch.clone,
    "div": lambda x, y: torch.div(x, y, rounding_mode=None if x.is_floating_point() else "trunc"),
    "max": torch.maximum,
    "min": torch.minimum,
    "and": torch.bitwise_and,
    "or": torch.bitwise_or,
    "xor": torch.bitwise_xor,
    "select": lambda x, y, z: torch.where(x >= 0, z, y),
    "muladd": lambda x, y, z: torch.addcmul(z, x, y),
    "product": lambda x: x.prod(-1),
    "largest": lambda x: x.amax(-1),
    "smallest": lambda x: x.amin(-1),
    "squaredmagnitude": lambda x: x.square().sum(-1),
    "magnitude": lambda x: torch.linalg.vector_norm(x, dim=-1),
    "sum": lambda x: x.sum(-1),
    "mean": lambda x: x.mean(-1),
}


def tm_function(name: str) -> Callable[..., Tensor]:
    return FUNCTIONS.get(name) or getattr(torch, name)


def tm_operands(dst: Tensor, given: list[Tensor | None], index: Tensor | None, alpha: Any, value: Any) -> list[Tensor]:
    """Returns the operands. One that is missing is the constant, and the first has the factor and the index."""
    operands = [torch.tensor(value, dtype=dst.dtype) if x is None else x for x in given]
    if index is not None:
        operands[0] = operands[0].index_select(-1, index)
    if alpha is not None:
        operands[0] = operands[0] * alpha
    return operands


def tm_places(dst: Tensor, rows: Tensor | None, columns: Tensor | None, repeat: list[int] | None = None) -> Tensor:
    """Returns the position in dst of each element that is addressed, once dst is expanded to repeat."""
    places = torch.arange(dst.numel()).reshape(dst.shape).expand(repeat or dst.shape)
    for dim, index in enumerate([rows, columns]):
        if index is not None:
            places = places.index_select(dim, index)
    return places


def tm_write(dst: Tensor, rows: Tensor | None, columns: Tensor | None, values: Tensor) -> Tensor:
    places, y = tm_places(dst, rows, columns), dst.reshape(-1).clone()
    for place, value in zip(places.reshape(-1), values.to(dst.dtype).expand(places.shape).reshape(-1), strict=True):
        y[place] = value
    return y.reshape(dst.shape)


def tm_reduce(dst: Tensor, rows: Tensor | None, name: str, x: Tensor) -> Tensor:
    shape = tm_places(dst, rows, None).shape
    padded = [1] * (x.dim() - len(shape)) + list(shape)
    folded = [d for d in range(x.dim()) if padded[d] != x.shape[d]]
    kept = [d for d in range(x.dim()) if d not in folded]
    lines = x.permute(kept + folded).reshape(shape.numel(), torch.Size(x.shape[d] for d in folded).numel())
    return tm_write(dst, rows, None, tm_function(name)(lines).reshape(shape))


def tm_accumulate(dst: Tensor, places: Tensor, beta: Any, name: str, y: Tensor, reverse: bool) -> Tensor:
    values, flat = y.expand(places.shape), dst.reshape(-1).clone()
    for place in torch.unique(places):
        met = values[places == place]
        folds = {"add": "sum", "sub": "sum", "mul": "product", "div": "product", "max": "largest", "min": "smallest"}
        old, new = flat[place] * (1 if beta is None else beta), tm_function(folds.get(name, "sum"))(met)
        flat[place] = tm_function(name)(new, old) if reverse else tm_function(name)(old, new)
    return flat.reshape(dst.shape)
