"""Answers with the embeddings that sentence-transformers gives.

Each question, on standard input, names a model. If it is Seeded, it is a folder
with a config, for which weights and a tokenizer are first saved. With Resave, the
model is also saved into that folder, in the form that sentence-transformers writes today.
"""

import json
import string
import sys
from pathlib import Path
from typing import Any

import torch
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM, PreTrainedTokenizerFast


def save_seeded(folder: str, with_head: bool) -> None:
    torch.manual_seed(0)
    automatic: Any = AutoModelForMaskedLM if with_head else AutoModel
    config = AutoConfig.from_pretrained(folder)
    model = automatic.from_config(config, dtype=torch.float32)
    for parameter in model.parameters():  # Biases and norms start as constants, which would hide mistakes.
        parameter.data += 0.2 * torch.randn_like(parameter)
    model.save_pretrained(folder)

    tokens = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", *string.ascii_lowercase, "A", "B", "##a", "##b"]
    tokenizer = Tokenizer(models.WordPiece({token: i for i, token in enumerate(tokens)}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    wrap: Any = PreTrainedTokenizerFast
    longest = config.max_position_embeddings - 2
    wrap(tokenizer_object=tokenizer, pad_token="[PAD]", model_max_length=longest).save_pretrained(folder)


def answer(case: dict[str, Any]) -> dict[str, Any]:
    if case["Seeded"]:
        save_seeded(case["Model"], not (Path(case["Model"]) / "modules.json").exists())
    model: Any = SentenceTransformer(case["Model"], device="cpu")
    if case["Resave"]:
        model.save(case["Resave"], create_model_card=False)
    prompt = model.prompts.get(model.default_prompt_name, "")
    ids = model.tokenizer([prompt + text for text in case["Texts"]], truncation=True)["input_ids"]
    return {"Vectors": model.encode(case["Texts"]).tolist(), "Tokens": [len(text) for text in ids]}


if __name__ == "__main__":
    answers, sys.stdout = sys.stdout, sys.stderr
    json.dump([answer(case) for case in json.load(sys.stdin)], answers)
