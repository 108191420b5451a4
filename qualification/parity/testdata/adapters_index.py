"""What the rows of indexing and shape call."""

import torch
from torch import Tensor


def given(*inputs: Tensor | None) -> list[Tensor]:
    """Returns the inputs that were not left out."""
    return [x for x in inputs if x is not None]


def scatter_reduced(
    x: Tensor, dim: int, index: Tensor, src: Tensor, how: str, without: bool, dtype: torch.dtype
) -> Tensor:
    """Is scatter_reduce, also for the unsigned dtypes that arrive as int64."""
    index, own = index.long(), not without
    if dtype == torch.uint64 and how in ("amax", "amin"):
        top = -(2**63)
        return (x ^ top).scatter_reduce(dim, index, src ^ top, how, include_self=own) ^ top
    if dtype in (torch.uint16, torch.uint32, torch.uint64) and how == "mean":
        totals = x.scatter_reduce(dim, index, src, "sum", include_self=own).to(dtype).numpy()
        counts = torch.ones_like(x).scatter_reduce(dim, index, torch.ones_like(src), "sum", include_self=own)
        return torch.from_numpy(totals // counts.to(dtype).numpy())
    return x.scatter_reduce(dim, index, src, how, include_self=own)
