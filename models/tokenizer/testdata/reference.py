"""Answers the Go tests with Hugging Face's own tokenizers.

Usage: reference.py ids|words|transformers, with {"sources": [...], "texts": [...]}
on standard input. It prints one result for each source and text.
"""

import json
import sys
from typing import Any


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


def transformers(folder: str, texts: list[str]) -> list[Any]:
    """Encodes with whatever transformers makes of a folder."""
    from transformers import AutoTokenizer

    tokenizer: Any = AutoTokenizer.from_pretrained(folder)
    return [tokenizer.encode(text, add_special_tokens=False) for text in texts]


def main() -> None:
    answer = {"ids": ids, "words": words, "transformers": transformers}[sys.argv[1]]
    question = json.load(sys.stdin.buffer)
    print(json.dumps([answer(s, question["texts"]) for s in question["sources"]]))


if __name__ == "__main__":
    main()
