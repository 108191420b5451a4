"""Answers with what transformers computes for GPT-2.

The question, on standard input, names a model, or gives a config from which a
seeded one is first saved into that folder.
"""

import json
import sys
from typing import Any

import torch
from safetensors.torch import save_file
from transformers import GPT2Config, GPT2LMHeadModel


def save_seeded(folder: str, config: dict[str, Any], dtype: str) -> None:
    torch.manual_seed(0)
    model: Any = GPT2LMHeadModel(GPT2Config(**config))
    for parameter in model.parameters():  # Biases and norms start as constants, which would hide mistakes.
        parameter.data += 0.2 * torch.randn_like(parameter)
    model.to(getattr(torch, dtype)).save_pretrained(folder, max_shard_size="20KB")


def answer(case: dict[str, Any]) -> list[list[int]]:
    if case["Config"]:
        save_seeded(case["Model"], case["Config"], case["DType"])
    model: Any = GPT2LMHeadModel.from_pretrained(case["Model"], dtype=torch.float32)
    tokens, logits = [], {}
    for i, prompt in enumerate(case["Prompts"]):
        ids = torch.tensor([prompt])
        ids = model.generate(
            ids, attention_mask=torch.ones_like(ids), do_sample=False, max_new_tokens=case["New"], eos_token_id=None
        )
        tokens.append(ids[0, len(prompt) :].tolist())
        logits[str(i)] = model(ids).logits[0]
    save_file(logits, case["Logits"])
    return tokens


if __name__ == "__main__":
    with torch.no_grad():
        json.dump([answer(case) for case in json.load(sys.stdin)], sys.stdout)
