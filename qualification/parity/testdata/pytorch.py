"""Answers the case table's questions with PyTorch.

Usage: pytorch.py INPUTS.safetensors ANSWERS.safetensors < questions.json

Floats are computed in float64 and rounded once, so an answer is the right value
and not that of one more kernel with errors of its own.
"""

import json
import math
import sys
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from torch import Tensor

DTYPES = {
    "bool": torch.bool,
    "i8": torch.int8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "u8": torch.uint8,
    "u16": torch.uint16,
    "u32": torch.uint32,
    "u64": torch.uint64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "f8e4m3": torch.float8_e4m3fn,
    "f8e5m2": torch.float8_e5m2,
}

# PyTorch stores these but hardly computes with them, so they go through int64.
WIDE_UNSIGNED = (torch.uint16, torch.uint32, torch.uint64)
TOP_BIT = -(2**63)


def fold(reduce: Callable[..., Tensor], x: Tensor, dims: list[int] | None, keep: bool | None) -> Tensor:
    """Reduces any set of dimensions as one, since prod and argmax take no more."""
    folded = sorted(d % x.dim() for d in (range(x.dim()) if dims is None else dims))
    left = [d for d in range(x.dim()) if d not in folded]
    lines = x.permute(left + folded).reshape([x.shape[d] for d in left] + [math.prod(x.shape[d] for d in folded)])
    y = reduce(lines, -1)
    return y.reshape([1 if d in folded else n for d, n in enumerate(x.shape)]) if keep else y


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


def evaluate(expression: str, inputs: dict[str, Tensor], args: dict[str, Any]) -> Tensor:
    """Evaluates a row's expression. An input or argument that was left out is None."""
    library = {"torch": torch, "F": F, "slice": slice}
    adapters = {f.__name__: f for f in (fold, saturating, truncated, attention)}
    result: Tensor = eval(expression, {}, defaultdict(lambda: None, library | adapters | inputs | args))
    return result


def on_floats(expression: str, inputs: dict[str, Tensor], args: dict[str, Any]) -> Tensor:
    y = evaluate(expression, {n: x.double() if x.is_floating_point() else x for n, x in inputs.items()}, args)
    return y.to(inputs["a"].dtype) if y.is_floating_point() else y


def on_unsigned(operation: str, expression: str, inputs: dict[str, Tensor], args: dict[str, Any]) -> Tensor:
    dtype = inputs["a"].dtype
    if dtype == torch.uint64 and operation in ("Abs", "Relu"):
        return inputs["a"]
    if dtype == torch.uint64 and operation == "Binary.Div":
        return torch.from_numpy(np.asarray(inputs["a"].numpy() // inputs["b"].numpy()))
    # Flipping the top bit gives uint64 the order of int64, and commutes with negation.
    ordered = ("Maximum", "Minimum", "Max", "Min", "ArgMax", "ArgMin", "Binary.Lt", "Binary.Le", "Binary.Where")
    flip = TOP_BIT if dtype == torch.uint64 and operation in ordered else 0
    y = evaluate(expression, {n: x.long() ^ flip if x.dtype == dtype else x for n, x in inputs.items()}, args)
    stays = y.dtype == torch.bool or operation in ("ArgMax", "ArgMin")
    widens = operation in ("Sum", "Prod") and dtype != torch.uint64
    return y if stays or widens else (y ^ flip).to(dtype)


def answer(question: dict[str, Any], inputs: dict[str, Tensor]) -> Tensor:
    operation, dtype = question["name"].split("/")[0], inputs["a"].dtype
    expression, args = question["expression"], question["args"]
    if operation != "Cast" and dtype.is_floating_point:
        return on_floats(expression, inputs, args)
    if operation != "Cast" and dtype in WIDE_UNSIGNED:
        return on_unsigned(operation, expression, inputs, args)
    return evaluate(expression, inputs, args)


def main() -> None:
    torch.set_num_threads(1)
    tensors, answers = load_file(sys.argv[1]), {}
    for number, question in enumerate(json.load(sys.stdin)):
        inputs = {n: tensors[f"{number}{n}"].clone() for n in "abcdef" if f"{number}{n}" in tensors}
        try:
            answers[str(number)] = answer(question, inputs).clone(memory_format=torch.contiguous_format)
        except Exception as error:
            error.add_note(f"in {question['name']}")
            raise
    save_file(answers, sys.argv[2])


if __name__ == "__main__":
    main()
