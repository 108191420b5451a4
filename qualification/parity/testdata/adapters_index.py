"""What the rows of indexing and shape call."""

import numpy as np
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


def assigned(x: Tensor, index: tuple[Tensor | slice, ...], values: Tensor) -> Tensor:
    """Is x[index] = values as an expression."""
    x[index] = values
    return x


def tuple_index(index: Tensor, batch: int) -> tuple[Tensor, ...]:
    """Turns the index of ONNX's GatherND and ScatterND into one of PyTorch's."""
    rank = index.dim() - 1
    leading = [torch.arange(index.shape[d]).reshape([-1] + [1] * (rank - 1 - d)) for d in range(batch)]
    return (*leading, *index.unbind(-1))


def pad_any(x: Tensor, amounts: list[int], mode: str) -> Tensor:
    """Pads as PyTorch does, and as NumPy does where PyTorch refuses the dimensions or the amounts."""
    if mode == "constant":
        return torch.nn.functional.pad(x, amounts, value=1)
    positions = torch.arange(x.numel(), dtype=torch.float64).reshape(x.shape)
    if len(amounts) == 4:
        positions = torch.nn.functional.pad(positions, amounts, mode)
    else:
        pairs = [(amounts[i], amounts[i + 1]) for i in range(len(amounts) - 2, -1, -2)]
        positions = torch.from_numpy(np.pad(positions.numpy(), pairs, "wrap" if mode == "circular" else "reflect"))
    return x.flatten()[positions.long()]
