"""What the rows of reductions call."""

import math
from collections.abc import Callable

import torch
from torch import Tensor


def fold(reduce: Callable[..., Tensor], x: Tensor, dims: list[int] | None, keep: bool | None, **more: float) -> Tensor:
    """Reduces any set of dimensions as one, since prod and argmax take no more."""
    folded = sorted(d % x.dim() for d in (range(x.dim()) if dims is None else dims))
    left = [d for d in range(x.dim()) if d not in folded]
    lines = x.permute(left + folded).reshape([x.shape[d] for d in left] + [math.prod(x.shape[d] for d in folded)])
    y = reduce(lines, -1, **more)
    return y.reshape([1 if d in folded else n for d, n in enumerate(x.shape)]) if keep else y


def index_of(extreme: Callable[[Tensor, int], tuple[Tensor, Tensor]]) -> Callable[[Tensor, int], Tensor]:
    """Keeps the second result of max or min along a dimension."""
    return lambda x, dim: extreme(x, dim)[1]


def running(
    scan: Callable[..., Tensor], neutral: int, x: Tensor, dim: int, exclusive: bool | None, reverse: bool | None
) -> Tensor:
    """Scans in the forms that PyTorch lacks, by flipping and shifting."""
    y = scan(x.flip(dim) if reverse else x, dim)
    if exclusive and y.numel() > 0:
        y = y.roll(1, dim) if y.dim() > 0 else y
        y = y.index_fill(dim, torch.tensor(0), neutral)
    return y.flip(dim) if reverse else y


def first_sorted(x: Tensor, k: int, dim: int, largest: bool) -> list[Tensor]:
    """Is topk with ties to the lower index, which PyTorch's own leaves open."""
    return [y.narrow(dim, 0, k) if x.dim() > 0 else y for y in torch.sort(x, dim=dim, descending=largest, stable=True)]
