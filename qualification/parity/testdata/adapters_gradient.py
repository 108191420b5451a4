"""Forms of some operations in which PyTorch differentiates every input."""

import torch
import torch.nn.functional as F
from torch import Tensor


def stretched(x: Tensor, *others: Tensor | None) -> Tensor:
    """Broadcasts x against the others that are given."""
    for other in others:
        x = x if other is None else x + torch.zeros_like(other)
    return x


def cropped(src: Tensor, index: Tensor) -> Tensor:
    """Returns the part of a scatter's source that is sent."""
    return src[tuple(slice(size) for size in index.shape)] if src.dim() == index.dim() else src


def batch_normalized(
    x: Tensor, mean: Tensor, variance: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float
) -> Tensor:
    y = (x.movedim(1, -1) - mean) / (variance + eps).sqrt()
    y = y if weight is None else y * weight
    return (y if bias is None else y + bias).movedim(-1, 1)


def weighted_logistic_loss(
    x: Tensor, target: Tensor, weight: Tensor | None, pos_weight: Tensor | None, reduction: str
) -> Tensor:
    losses = F.binary_cross_entropy_with_logits(x, target, reduction="none")
    losses = losses if pos_weight is None else losses - (pos_weight - 1) * target * F.logsigmoid(x)
    losses = losses if weight is None else losses * weight
    return {"mean": losses.mean(), "sum": losses.sum(), "none": losses}[reduction]
