"""What the rows of convolution, pooling and interpolation call.

PyTorch is asked directly wherever it has the setting. ONNX's further ones (uneven
and automatic padding, output shapes, dilated means) are built round it.
"""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

Setting = int | list[int] | None


def per_axis(setting: Setting, rank: int, usual: int) -> list[int]:
    return setting if isinstance(setting, list) else [usual if setting is None else setting] * rank


def split_padding(totals: list[int], same: str | None) -> tuple[list[int], list[int]]:
    less, more = [max(t, 0) // 2 for t in totals], [(max(t, 0) + 1) // 2 for t in totals]
    return (less, more) if same == "upper" else (more, less)


def window_padding(
    x: Tensor,
    taps: list[int],
    stride: list[int],
    dilation: list[int],
    padding: Setting,
    after: Setting,
    same: str | None,
) -> tuple[list[int], list[int]]:
    rank = len(taps)
    if same is None:
        return per_axis(padding, rank, 0), per_axis(padding if after is None else after, rank, 0)
    axes = zip(x.shape[-rank:], taps, stride, dilation, strict=True)
    return split_padding([(math.ceil(n / s) - 1) * s + (k - 1) * d + 1 - n for n, k, s, d in axes], same)


def pad_ends(x: Tensor, before: list[int], after: list[int], value: float = 0) -> Tensor:
    return F.pad(x, [n for ends in zip(before[::-1], after[::-1], strict=True) for n in ends], value=value)


def convolve(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Setting,
    dilation: Setting,
    padding: Setting,
    after: Setting,
    same: str | None,
    groups: int | None,
) -> Any:
    rank = weight.dim() - 2
    steps, gaps = per_axis(stride, rank, 1), per_axis(dilation, rank, 1)
    start, end = window_padding(x, list(weight.shape[2:]), steps, gaps, padding, after, same)
    if start != end:
        x, start = pad_ends(x, start, end), [0] * rank
    return getattr(F, f"conv{rank}d")(x, weight, bias, steps, start, gaps, groups or 1)


def convolve_transposed(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Setting,
    dilation: Setting,
    padding: Setting,
    after: Setting,
    same: str | None,
    groups: int | None,
    extra: Setting,
    shape: list[int] | None,
) -> Any:
    rank = weight.dim() - 2
    steps, transposed = per_axis(stride, rank, 1), getattr(F, f"conv_transpose{rank}d")
    if after is None and same is None and shape is None:
        return transposed(x, weight, bias, steps, padding or 0, extra or 0, groups or 1, dilation or 1)
    y = transposed(x, weight, None, steps, 0, extra or 0, groups or 1, dilation or 1)
    start, end = per_axis(padding, rank, 0), per_axis(after, rank, 0)
    if after is None:
        sizes = shape or [n * s for n, s in zip(x.shape[-rank:], steps, strict=True)]
        totals = [n - size for n, size in zip(y.shape[-rank:], sizes, strict=True)]
        start = split_padding(totals, same)[0]
        end = [total - n for total, n in zip(totals, start, strict=True)]
    y = pad_ends(y, [-n for n in start], [-n for n in end])
    return y if bias is None else y + bias.view(-1, *[1] * rank)


def max_pool(
    x: Tensor,
    rank: int,
    size: Setting,
    stride: Setting,
    dilation: Setting,
    padding: Setting,
    after: Setting,
    same: str | None,
    ceil: bool | None,
) -> tuple[Tensor, Tensor]:
    taps, steps, gaps = per_axis(size, rank, 1), per_axis(stride or size, rank, 1), per_axis(dilation, rank, 1)
    start, end = window_padding(x, taps, steps, gaps, padding, after, same)
    pool = getattr(F, f"max_pool{rank}d_with_indices")
    if start == end:
        values, indices = pool(x.double(), taps, steps, start, gaps, bool(ceil))
    else:
        values, indices = pool(pad_ends(x.double(), start, end, -math.inf), taps, steps, 0, gaps, bool(ceil))
        places = torch.arange(math.prod(x.shape[-rank:])).view(x.shape[-rank:])
        indices = pad_ends(places, start, end, -1).flatten()[indices]
    return values.to(x.dtype), indices


def avg_pool(
    x: Tensor,
    rank: int,
    size: Setting,
    stride: Setting,
    dilation: Setting,
    padding: Setting,
    after: Setting,
    same: str | None,
    ceil: bool | None,
    exclude: bool | None,
    divisor: int | None,
) -> Any:
    taps, steps, gaps = per_axis(size, rank, 1), per_axis(stride or size, rank, 1), per_axis(dilation, rank, 1)
    start, end = window_padding(x, taps, steps, gaps, padding, after, same)
    if start == end and dilation is None:
        # Only the operation in three dimensions takes a divisor in all of them.
        ones = [1] * (3 - rank)
        volume = x.view(*x.shape[:-rank], *ones, *x.shape[-rank:])
        y = F.avg_pool3d(volume, ones + taps, ones + steps, [0] * len(ones) + start, bool(ceil), not exclude, divisor)
        return y.view(*x.shape[:-rank], *y.shape[-rank:])
    channels = x.shape[-rank - 1]
    box = x.new_ones(channels, 1, *taps)
    counted = pad_ends(torch.ones_like(x), start, end, 0 if exclude else 1)
    sums = convolve(x, box, None, steps, gaps, start, end, None, channels)
    return sums / convolve(counted, box, None, steps, gaps, None, None, None, channels)


def adaptive_max_pool(x: Tensor, rank: int, size: Setting) -> tuple[Tensor, Tensor]:
    values, indices = getattr(F, f"adaptive_max_pool{rank}d_with_indices")(x.double(), size)
    return values.to(x.dtype), indices


def pick_pixels(x: Tensor, size: Setting, factor: float | None, mode: str | None) -> Tensor:
    """Resizes an image of float32 indices, and takes the bytes of x that they name."""
    places = torch.arange(x.numel(), dtype=torch.float32).view(x.shape)
    picked = F.interpolate(places, size, factor, mode or "nearest").long()
    elements = x.flatten().view(torch.uint8).view(x.numel(), x.element_size())
    return elements[picked.flatten()].flatten().view(x.dtype).view(picked.shape)


def blend_pixels(
    x: Tensor, size: Setting, factor: float | None, mode: str, corners: bool | None, antialias: bool | None
) -> Any:
    if antialias and isinstance(size, list) and size[0] > size[1] == 1:
        # For a result one pixel wide, PyTorch 2.10 disagrees with its own answer for the transpose.
        return blend_pixels(x.mT.contiguous(), size[::-1], factor, mode, corners, antialias).mT
    if mode == "linear":
        mode = ["linear", "bilinear", "trilinear"][x.dim() - 3]
    return F.interpolate(x, size, factor, mode, bool(corners), antialias=bool(antialias))
