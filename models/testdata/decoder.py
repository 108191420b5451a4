"""Answers with what transformers computes for a decoder.

The question, on standard input, names a model. Given a dtype, the model is a folder
with a config, for which seeded weights are first saved.
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModelForCausalLM


def save_seeded(folder: str, dtype: str, rewrite: bool) -> None:
    config = (Path(folder) / "config.json").read_bytes()
    torch.manual_seed(0)
    automatic: Any = AutoModelForCausalLM
    model = automatic.from_config(AutoConfig.from_pretrained(folder), dtype=torch.float32)
    for parameter in model.parameters():  # Biases and norms start as constants, which would hide mistakes.
        parameter.data += 0.2 * torch.randn_like(parameter)
    model.to(getattr(torch, dtype)).save_pretrained(folder, max_shard_size="20KB")
    if not rewrite:
        (Path(folder) / "config.json").write_bytes(config)


def answer(case: dict[str, Any]) -> list[list[int]]:
    if case["DType"]:
        save_seeded(case["Model"], case["DType"], case["Rewrite"])
    model: Any = AutoModelForCausalLM.from_pretrained(case["Model"], dtype=torch.float32)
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
