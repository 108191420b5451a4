"""What the rows of casts and elementwise operations call."""

import math

import torch
from dtypes import DTYPES
from torch import Tensor


def saturating(x: Tensor, to: str) -> Tensor:
    """Is Tensor.to, with ingot's answers where PyTorch leaves a cast undefined."""
    dtype = DTYPES[to]
    if not x.is_floating_point() or dtype.is_floating_point or dtype == torch.bool:
        return x.to(dtype)
    limits = torch.iinfo(dtype)
    values = [0 if math.isnan(v) else int(min(max(v, limits.min), limits.max)) for v in x.double().flatten().tolist()]
    return torch.tensor(values, dtype=dtype).reshape(x.shape)


def truncated(a: Tensor, b: Tensor) -> Tensor:
    """Divides integers. The least one over -1 wraps, where the processor would trap."""
    minus_one = (b == -1) & b.dtype.is_signed
    return torch.where(minus_one, -a, torch.div(a, torch.where(minus_one, 1, b), rounding_mode="trunc"))
