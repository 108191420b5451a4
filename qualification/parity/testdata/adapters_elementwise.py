"""What the rows of casts and elementwise operations call."""

import math
from collections.abc import Callable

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


def nearest_finite(x: Tensor, to: str) -> Tensor:
    """Casts after clamping to the target's range, which is how ONNX defines saturate=1."""
    dtype = DTYPES[to]
    if dtype.is_floating_point:
        # An integer goes straight to float32, since through float64 it would round twice.
        wide = x.double() if torch.float64 in (x.dtype, dtype) else x.float()
        return wide.clamp(torch.finfo(dtype).min, torch.finfo(dtype).max).to(dtype)
    if x.is_floating_point() or dtype == torch.bool:
        return saturating(x, to)
    limits = torch.iinfo(dtype)
    values = [min(max(int(v), limits.min), limits.max) for v in x.flatten().tolist()]
    return torch.tensor(values, dtype=dtype).reshape(x.shape)


def divided(a: Tensor, divisor: Tensor | float, dtype: torch.dtype, mode: str) -> Tensor:
    """Is torch.div with a rounding mode.

    Floats are divided at the precision that ingot computes in, since a quotient that is
    whole there may not be in float64. Integers wrap where the processor would trap.
    """
    b = torch.as_tensor(divisor, dtype=a.dtype)
    if not a.is_floating_point():
        minus_one = (b == -1) & b.dtype.is_signed
        return torch.where(minus_one, -a, torch.div(a, torch.where(minus_one, 1, b), rounding_mode=mode))
    precision = torch.promote_types(dtype, torch.float32)
    # Strided operands take the scalar loop, whose fmod, unlike the vector one, is defined for any ratio.
    both = a + b
    a, b = (torch.stack([x.expand_as(both)] * 2, -1).to(precision)[..., 0] for x in (a, b))
    return torch.div(a, b, rounding_mode=mode)


def left_over(remainder: Callable[[Tensor, Tensor], Tensor], a: Tensor, divisor: Tensor | float) -> Tensor:
    """Takes a remainder. An integer divisor of -1, on which the processor may trap, leaves what 1 does."""
    b = torch.as_tensor(divisor, dtype=a.dtype)
    return remainder(a, b if a.is_floating_point() else torch.where((b == -1) & b.dtype.is_signed, 1, b))
