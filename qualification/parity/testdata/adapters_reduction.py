"""What the rows of reductions call."""

import math
from collections.abc import Callable

from torch import Tensor


def fold(reduce: Callable[..., Tensor], x: Tensor, dims: list[int] | None, keep: bool | None) -> Tensor:
    """Reduces any set of dimensions as one, since prod and argmax take no more."""
    folded = sorted(d % x.dim() for d in (range(x.dim()) if dims is None else dims))
    left = [d for d in range(x.dim()) if d not in folded]
    lines = x.permute(left + folded).reshape([x.shape[d] for d in left] + [math.prod(x.shape[d] for d in folded)])
    y = reduce(lines, -1)
    return y.reshape([1 if d in folded else n for d, n in enumerate(x.shape)]) if keep else y
