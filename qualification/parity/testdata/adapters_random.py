"""What the rows of random operations call.

PyTorch's stream is not ingot's, so these follow the contract of driver.Random
with a Philox of their own, and leave the rest to PyTorch.
"""

import math
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor

# Where each row's generator starts. Every word of the state is in use.
SEED, DRAW = 0x0123456789ABCDEF, 0x00000007FFFFFFFF
LOW = 0xFFFFFFFF


def philox_words(count: int, each: int) -> npt.NDArray[np.uint64]:
    """Returns the words of the first count elements, as [count, each]."""
    block = np.arange(-(-count * each // 4), dtype=np.uint64)
    c = [block & LOW, block >> 32, np.full_like(block, DRAW & LOW), np.full_like(block, DRAW >> 32)]
    for turn in range(10):
        k0, k1 = (SEED + turn * 0x9E3779B9) & LOW, ((SEED >> 32) + turn * 0xBB67AE85) & LOW
        a, b = c[0] * np.uint64(0xD2511F53), c[2] * np.uint64(0xCD9E8D57)
        c = [(b >> 32) ^ c[1] ^ np.uint64(k0), b & LOW, (a >> 32) ^ c[3] ^ np.uint64(k1), a & LOW]
    return np.stack(c, axis=1).astype(np.uint64).reshape(-1)[: count * each].reshape(count, each)


def drawn_fractions(shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    """Returns fractions in the dtype in which the given one is computed."""
    if dtype == torch.float64:
        w = philox_words(math.prod(shape), 2)
        return torch.from_numpy(((w[:, 1] << 32 | w[:, 0]) >> 11) / 2**53).reshape(shape)
    return torch.from_numpy((philox_words(math.prod(shape), 1) >> 8) / 2**24).float().reshape(shape)


def drawn_uniform(shape: Sequence[int], dtype: torch.dtype, low: float, high: float) -> Tensor:
    first, end = torch.tensor(low, dtype=dtype), torch.tensor(high, dtype=dtype)
    u = drawn_fractions(shape, dtype)
    y = (first.to(u.dtype) + (end.double() - first.double()).to(u.dtype) * u).to(dtype)
    return torch.where(y < end, y, torch.nextafter(end, first))


def drawn_normal(shape: Sequence[int], dtype: torch.dtype, mean: float, std: float) -> Tensor:
    n = math.prod(shape)
    u = drawn_fractions([(n + 1) // 2, 2], dtype).double()
    z = torch.view_as_real(torch.polar(torch.sqrt(-2 * torch.log(1 - u[:, 0])), 2 * math.pi * u[:, 1]))
    return (mean + std * z.reshape(-1)[:n]).reshape(shape).to(dtype)


def drawn_integers(shape: Sequence[int], low: int, high: int) -> Tensor:
    """Returns int64, into which a larger number wraps."""
    each = 2 if high - low < 2**32 else 4
    fractions = [sum(int(w) << 32 * i for i, w in enumerate(row)) for row in philox_words(math.prod(shape), each)]
    values = [low + ((high - low) * r >> 32 * each) for r in fractions]
    return torch.tensor([(v + 2**63) % 2**64 - 2**63 for v in values], dtype=torch.int64).reshape(shape)


def drawn_trials(shape: Sequence[int], p: float) -> Tensor:
    return drawn_fractions(shape, torch.float32) < torch.tensor(p, dtype=torch.float32)


def drawn_permutation(n: int) -> Tensor:
    return torch.argsort(drawn_integers([n], -(2**63), 2**63 - 1), stable=True)


def drawn_classes(weights: Tensor, count: int, replacement: bool | None) -> Tensor:
    if replacement:
        totals, u = weights.cumsum(-1), drawn_integers([*weights.shape[:-1], count], 0, LOW).double() / 2**32
        return torch.searchsorted(totals, u * totals[..., -1:], right=True)
    coarse, fine = drawn_fractions([2, *weights.shape], torch.float32).double()
    return torch.topk(weights / -torch.log1p(-(coarse + (fine + 2**-25) / 2**24)), count).indices
