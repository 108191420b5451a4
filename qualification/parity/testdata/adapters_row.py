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
) -> Tensor:
    """Is scaled_dot_product_attention, with a cache's slots and lengths turned into a mask."""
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
    bias = torch.where(seen, bias, -math.inf)
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        return F.scaled_dot_product_attention(q, k, v, bias, scale=scale, enable_gqa=q.dim() > 2)
