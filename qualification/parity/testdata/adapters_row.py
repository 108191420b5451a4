"""What the rows of norms and attention call."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor


def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    slots: Tensor | None,
    lengths: Tensor | None,
    causal: str | None,
    scale: float | None,
    window: int | None,
    cap: float | None,
) -> Tensor:
    """Is scaled_dot_product_attention, with slots, lengths, the window and the cap turned into a mask."""
    if slots is not None:
        k, v = k[slots.long()], v[slots.long()]
    query, key = torch.arange(q.shape[-2])[:, None], torch.arange(k.shape[-2])
    length = torch.tensor(len(key)) if lengths is None else lengths[:, None, None, None]
    last = {None: length, "top-left": query, "bottom-right": query + length - len(query)}[causal]
    seen = (key < length) & (key <= last) & (query >= 0)
    bias = torch.zeros((), dtype=q.dtype)
    if mask is not None and mask.dtype == torch.bool:
        seen = seen & mask
    elif mask is not None:
        bias = mask
    if window:
        seen = seen & (key > last - window)
    if cap:
        scores = q @ k.repeat_interleave(q.shape[1] // k.shape[1], 1).mT * (scale or q.shape[-1] ** -0.5)
        bias = bias + cap * torch.tanh(scores / cap) - scores
    bias = torch.where(seen, bias, -math.inf)
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        return F.scaled_dot_product_attention(q, k, v, bias, scale=scale, enable_gqa=q.dim() > 2)


def normalized_shape(x: Tensor, *parameters: Tensor | None) -> list[int]:
    """Returns the shape of a parameter, or without one the last size of x."""
    return list(next((p.shape for p in parameters if p is not None), x.shape[-1:]))


def group_norm(x: Tensor, groups: int, weight: Tensor | None, bias: Tensor | None, eps: float) -> Tensor:
    """Is F.group_norm, which takes no bias without a weight."""
    return F.group_norm(x, groups, x.new_ones(x.shape[1]) if weight is None else weight, bias, eps)


def batch_norm_training(
    x: Tensor,
    mean: Tensor | None,
    variance: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    momentum: float,
    eps: float,
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """Returns the result of a training step, and the running statistics after it."""
    return F.batch_norm(x, mean, variance, weight, bias, True, momentum, eps), mean, variance


def rotate_pairs(x: Tensor, cos: Tensor, sin: Tensor, neighbours: int | None) -> Tensor:
    """Multiplies the pairs of x, as complex numbers, by cos + i sin."""
    size = 2 * cos.shape[-1]
    a, b = (x[..., 0:size:2], x[..., 1:size:2]) if neighbours else (x[..., : size // 2], x[..., size // 2 : size])
    turned = torch.stack([a * cos - b * sin, a * sin + b * cos], -1 if neighbours else -2)
    return torch.cat([turned.flatten(-2), x[..., size:]], -1)
