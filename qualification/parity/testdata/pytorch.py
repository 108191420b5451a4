"""Answers the case table's questions with PyTorch.

Usage: pytorch.py INPUTS.safetensors ANSWERS.safetensors < questions.json

Floats are computed in float64 and rounded once, so an answer is the right value
and not that of one more kernel with errors of its own.
"""

import importlib
import inspect
import json
import math
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch
import torch.nn.functional as F
from dtypes import DTYPES
from safetensors.torch import load_file, save_file
from torch import Tensor

# PyTorch stores these but hardly computes with them, so they go through int64.
WIDE_UNSIGNED = (torch.uint16, torch.uint32, torch.uint64)
TOP_BIT = -(2**63)

Question = dict[str, Any]


def library() -> dict[str, Any]:
    """Returns what an expression may name: the libraries, and the functions in adapters_*.py."""
    names: dict[str, Any] = {"torch": torch, "F": F, "np": np, "math": math, "slice": slice, "DTYPES": DTYPES}
    for file in sorted(Path(__file__).parent.glob("adapters_*.py")):
        for name, function in inspect.getmembers(importlib.import_module(file.stem), inspect.isfunction):
            if names.setdefault(name, function) is not function:
                raise ValueError(f"{file.name} defines {name} again")
    return names


LIBRARY = library()


def evaluate(expression: str, question: Question, inputs: dict[str, Any]) -> Any:
    """Evaluates a row's expression. An input or argument that was left out is None."""
    code = compile(expression, question["name"], "eval")
    args = {n: float(v["float"]) if isinstance(v, dict) else v for n, v in question["args"].items()}
    return eval(code, dict.fromkeys(code.co_names) | LIBRARY | {"dtype": DTYPES[question["dtype"]]} | inputs | args)


def dequantized(blocks: Tensor, name: str) -> Tensor:
    """Expands bytes of the shape [..., blocks, bytes of a block]."""
    kind = gguf.GGMLQuantizationType[name.upper()]
    shape = (*blocks.shape[:-2], blocks.shape[-2] * gguf.GGML_QUANT_SIZES[kind][0])
    if blocks.numel() == 0:
        return torch.zeros(shape)
    return torch.from_numpy(gguf.quants.dequantize(blocks.flatten().numpy(), kind)).reshape(shape)


def on_floats(question: Question, inputs: dict[str, Tensor], dtype: torch.dtype) -> Tensor:
    wide = {n: x.double() if x.is_floating_point() else x for n, x in inputs.items()}
    y: Tensor = evaluate(question["expression"], question, wide)
    return y.to(dtype) if y.is_floating_point() else y


def on_unsigned(question: Question, inputs: dict[str, Tensor], dtype: torch.dtype) -> Tensor:
    if question["numpy"]:
        arrays = {n: x.numpy() for n, x in inputs.items()}
        return torch.from_numpy(np.array(evaluate(question["numpy"], question, arrays)))
    # Flipping the top bit gives uint64 the order of int64, and commutes with negation.
    flip = TOP_BIT if dtype == torch.uint64 and question["ordered"] else 0
    signed = {n: x.long() ^ flip if x.dtype == dtype else x for n, x in inputs.items()}
    y: Tensor = evaluate(question["expression"], question, signed)
    stays = y.dtype != torch.int64 or question["counts"] or (question["widens"] and dtype != torch.uint64)
    return y if stays else (y ^ flip).to(dtype)


def answer(question: Question, inputs: dict[str, Tensor]) -> Tensor:
    dtype = DTYPES[question["dtype"]]
    if not question["as_given"] and dtype.is_floating_point:
        return on_floats(question, inputs, dtype)
    if not question["as_given"] and dtype in WIDE_UNSIGNED:
        return on_unsigned(question, inputs, dtype)
    y: Tensor = evaluate(question["expression"], question, inputs)
    return y


def gradients(question: Question, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
    """Differentiates for the seed that gradient.go's seeds gives."""
    leaves = {n: inputs[n].requires_grad_() for n in question["gradients"]}
    y = evaluate(question["expression"], question, inputs | {n: x.clone() for n, x in leaves.items()})
    seed = ((torch.arange(y.numel()) * 37 + 11) % 29 - 14.5) / 16
    found: list[Tensor | None] = [None] * len(leaves)
    if y.requires_grad:
        found = list(torch.autograd.grad(y, list(leaves.values()), seed.view(y.shape).to(y.dtype), allow_unused=True))
    return {n: torch.zeros_like(x) if g is None else g for (n, x), g in zip(leaves.items(), found, strict=True)}


def main() -> None:
    torch.set_num_threads(1)
    tensors, failures = load_file(sys.argv[1]), []
    answers: dict[str, Tensor] = {}
    for number, question in enumerate(json.load(sys.stdin)):
        inputs = {n: tensors[f"{number}{n}"].clone() for n in "abcdefgh" if f"{number}{n}" in tensors}
        inputs |= {n: dequantized(inputs[n], name) for n, name in question["formats"].items()}
        try:
            results = gradients(question, inputs) if question["gradients"] else {"": answer(question, inputs)}
        except Exception as error:
            failures.append(f"{question['name']}: {error!r}")
            continue
        answers |= {f"{number}{n}": y.clone(memory_format=torch.contiguous_format) for n, y in results.items()}
    if failures:
        sys.exit("\n".join(failures))
    save_file(answers, sys.argv[2])


if __name__ == "__main__":
    main()
