"""Answers the Go tests with Hugging Face's own tokenizers.

Usage: reference.py FUNCTION, with {"sources": [...], "texts": [...]} on standard
input. It prints the function's result for each source.
"""

import json
import sys
from typing import Any

SHORT = 7  # the length that "short" results are truncated to


def ids(description: str, texts: list[str]) -> list[Any]:
    """Encodes with the contents of a tokenizer.json."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str(description)
    return [e.ids for e in tokenizer.encode_batch_fast(texts, add_special_tokens=False)]


def words(pre_tokenizer: str, texts: list[str]) -> list[Any]:
    """Splits with the pre_tokenizer entry of a tokenizer.json."""
    from tokenizers import Tokenizer

    model = {"type": "BPE", "vocab": {}, "merges": []}
    description = {"model": model, "pre_tokenizer": json.loads(pre_tokenizer)}
    splitter = Tokenizer.from_str(json.dumps(description)).pre_tokenizer
    return [[word for word, _ in splitter.pre_tokenize_str(text)] for text in texts]


def normalized(normalizer: str, texts: list[str]) -> list[Any]:
    """Rewrites with the normalizer entry of a tokenizer.json."""
    from tokenizers import Tokenizer

    model = {"type": "BPE", "vocab": {}, "merges": []}
    description = {"model": model, "normalizer": json.loads(normalizer)}
    rewriter = Tokenizer.from_str(json.dumps(description)).normalizer
    return [[ord(c) for c in rewriter.normalize_str(text)] for text in texts]


def results(description: str, texts: list[str]) -> list[Any]:
    """Encodes in each way with the contents of a tokenizer.json, and decodes."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str(description)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    plain = [tokenizer.encode(text, add_special_tokens=False).ids for text in texts]
    framed = [tokenizer.encode(text).ids for text in texts]
    tokenizer.enable_truncation(SHORT)
    short = [tokenizer.encode(text).ids for text in texts]
    return [
        {"plain": p, "framed": f, "short": s, "text": tokenizer.decode(p, skip_special_tokens=False)}
        for p, f, s in zip(plain, framed, short, strict=True)
    ]


def transformers(folder: str, texts: list[str]) -> list[Any]:
    """Encodes in each way with whatever transformers makes of a folder."""
    from transformers import AutoTokenizer

    tokenizer: Any = AutoTokenizer.from_pretrained(folder)
    return [
        {
            "plain": tokenizer.encode(text, add_special_tokens=False),
            "framed": tokenizer.encode(text),
            "short": tokenizer.encode(text, truncation=True, max_length=SHORT),
        }
        for text in texts
    ]


def trained(description: str, texts: list[str]) -> list[Any]:
    """Returns the model that a tokenizer.json's stages learn from the texts."""
    from tokenizers import Tokenizer, trainers

    tokenizer = Tokenizer.from_str(description)
    first = ["<unk>", "<s>", "</s>"] + [f"<0x{b:02X}>" for b in range(256)]
    options: dict[str, Any] = {
        "vocab_size": 1500,
        "limit_alphabet": 250,
        "special_tokens": first,
        "show_progress": False,
    }
    tokenizer.train_from_iterator(texts, trainers.BpeTrainer(**options))
    return [json.loads(tokenizer.to_str())["model"]]


def main() -> None:
    answer = {f.__name__: f for f in (ids, words, normalized, results, transformers, trained)}[sys.argv[1]]
    question = json.load(sys.stdin.buffer)
    print(json.dumps([answer(s, question["texts"]) for s in question["sources"]]))


if __name__ == "__main__":
    main()
