"""The functions of torch.nn.functional whose arguments differ from Go's."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from . import _arguments as _a
from . import _dtypes, ops

if TYPE_CHECKING:
    from ._arguments import Ints, Scalar
    from ._random import Generator
    from ._tensor import Tensor

__all__ = [
    "batch_norm",
    "conv1d",
    "conv2d",
    "conv3d",
    "dropout",
    "embedding",
    "gelu",
    "instance_norm",
    "kl_div",
    "layer_norm",
    "one_hot",
    "pad",
    "rms_norm",
    "scaled_dot_product_attention",
]

Padding = Literal["same", "valid"]


def gelu(x: Tensor, approximate: Literal["none", "tanh"] = "none") -> Tensor:
    """Returns x times the normal distribution function of x, or the approximation of that by tanh."""
    if approximate not in ("none", "tanh"):
        raise ValueError(f"{approximate!r} is not an approximation; choose 'none' or 'tanh'")
    return ops.gelu(x) if approximate == "none" else ops.gelu_tanh(x)


def dropout(x: Tensor, p: float = 0.5, training: bool = True, *, generator: Generator | None = None) -> Tensor:
    """In training, zeroes each element with probability p and divides the rest by 1 - p."""
    return ops.dropout(x, p, generator=generator) if training else x


def embedding(ids: Tensor, weight: Tensor) -> Tensor:
    """Returns the rows of weight that ids name."""
    return ops.embedding(weight, ids)


def one_hot(ids: Tensor, num_classes: int = -1) -> Tensor:
    """Adds a last dimension that is 1 at each id and 0 elsewhere. -1 classes are as many as the largest id needs."""
    return ops.one_hot(ids, int(ops.amax(ids)) + 1 if num_classes == -1 else num_classes)


def pad(x: Tensor, pad: Ints, mode: ops.PadMode = "constant", value: Scalar | None = None) -> Tensor:
    """Lengthens dimensions by pairs of amounts, before and after, starting from the last."""
    return ops.pad(x, pad, mode=mode, value=value)


def kl_div(
    x: Tensor, target: Tensor, *, reduction: ops.LossReduction | Literal["batchmean"] = "mean", log_target: bool = False
) -> Tensor:
    """Returns target·(log target - x), reduced. For log-probabilities x, "batchmean" gives an example's divergence."""
    if reduction == "batchmean":
        return ops.kl_div(x, target, log_target=log_target, batch_mean=True)
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"{reduction!r} is not a reduction; choose among batchmean, mean, none, sum")
    return ops.kl_div(x, target, log_target=log_target, reduction=reduction)


def _first_normalized(x: Tensor, normalized_shape: Ints) -> int:
    _a.tensor(x, "x")
    shape = tuple(_a.integers(normalized_shape, "normalized_shape"))
    if not shape or x.shape[-len(shape) :] != shape:
        raise ValueError(f"the shape {x.shape} does not end in normalized_shape, {shape}")
    return -len(shape)


def layer_norm(
    x: Tensor, normalized_shape: Ints, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """Gives the last dimensions of x a mean of 0 and a variance of 1, then scales and shifts them."""
    return ops.layer_norm_from(x, _first_normalized(x, normalized_shape), weight, bias, eps)


_EPSILON = {_dtypes.float64: 2.0**-52}  # The narrower floats are computed in float32.


def rms_norm(x: Tensor, normalized_shape: Ints, weight: Tensor | None = None, eps: float | None = None) -> Tensor:
    """Divides the last dimensions of x by their root mean square, then scales them."""
    first = _first_normalized(x, normalized_shape)
    return ops.rms_norm_from(x, first, weight, _EPSILON.get(x.dtype, 2.0**-23) if eps is None else eps)


def instance_norm(x: Tensor, *, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5) -> Tensor:
    """Normalizes each channel of each sample. It keeps no running statistics."""
    return ops.instance_norm(x, weight, bias, eps)


def batch_norm(
    x: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalizes each channel by the running statistics or, in training, by the batch's, which update them."""
    if training:
        return ops.batch_norm_training(x, running_mean, running_var, weight, bias, momentum, eps)
    if running_mean is None or running_var is None:
        raise ValueError("batch_norm needs running_mean and running_var, unless training is true")
    return ops.batch_norm(x, running_mean, running_var, weight, bias, eps)


def _padding(padding: Ints | Padding) -> dict[str, Any]:
    if not isinstance(padding, str):
        return {"padding": padding}
    if padding not in ("same", "valid"):
        raise ValueError(f"{padding!r} is not a padding; give amounts, 'same' or 'valid'")
    return {"same": "upper"} if padding == "same" else {}


def conv1d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints | Padding = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Tensor:
    """Correlates x with weight over its last dimension."""
    return ops.conv1d(x, weight, bias, stride=stride, dilation=dilation, groups=groups, **_padding(padding))


def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints | Padding = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Tensor:
    """Correlates x with weight over its last two dimensions."""
    return ops.conv2d(x, weight, bias, stride=stride, dilation=dilation, groups=groups, **_padding(padding))


def conv3d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints | Padding = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Tensor:
    """Correlates x with weight over its last three dimensions."""
    return ops.conv3d(x, weight, bias, stride=stride, dilation=dilation, groups=groups, **_padding(padding))


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    *,
    is_causal: bool = False,
    scale: float | None = None,
) -> Tensor:
    """Is `attention` with PyTorch's names, for tensors of [batch, heads, positions, size] or fewer dimensions."""
    _a.tensors((query, key, value), "query, key and value")
    if scale == 0:  # To Go that is the default.
        query, scale = query * 0, 1
    q, k, v = (x[(None,) * (4 - x.ndim)] for x in (query, key, value))
    result = ops.attention(q, k, v, mask=attn_mask, causal="top_left" if is_causal else "none", scale=scale)
    return result[(0,) * (4 - query.ndim)]
