"""Records the ids that llama.cpp gives with small GGUF vocabularies.

Usage: llamacpp.py PATH/TO/llama-tokenize > llamacpp.json

The vocabularies are learnt from the text without splitting it, so a wrong split
meets merges that show it.
"""

import json
import subprocess
import sys
import tempfile
from typing import Any

import gguf
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

TEXT = (
    "I'M sure we'll go   on, 12345 times\u00a0\u00a0over.\n\n\n1. HTTPServer's éCOLE/path;\r\n/ $+<=>^~|x\t\t2²½"
    "</s> go<s>[INST]  the <unk>theme<tool é>▁a[PAD4]e\u0301 今天好。😀 aaaaa a\x04aaa  "
)
ADDED = {"<unk>": 2, "<s>": 3, "</s>": 1, "<tool é>": 4, "[PAD4]": 5}  # each with its token_type
FAMILIES = ["llama-bpe", "tekken", "smaug-bpe", "qwen2", "smollm", "gpt-2", "default"]


def learn(splitter: Any, text: str, size: int) -> tuple[list[str], list[str]]:
    """Returns tokens and merges."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = splitter
    options: dict[str, Any] = {"vocab_size": size, "max_token_length": 4, "show_progress": False}
    for token in [*ADDED, "\x04"]:
        text = text.replace(token, "")
    tokenizer.train_from_iterator([text[i : i + 4] for i in range(len(text))], trainers.BpeTrainer(**options))
    model = json.loads(tokenizer.to_str())["model"]
    return list(model["vocab"]), [" ".join(pair) for pair in model["merges"]]


def byte_level(text: str, size: int) -> dict[str, Any]:
    """Like SmolLM2's, it lacks some bytes. Its last token is whole, but no merge makes it."""
    tokens, merges = learn(pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False), text, size)
    tokens += [*sorted(set("[]PAD") - set(tokens)), "Ġtimes"]
    return {
        "model": "gpt2",
        "tokens": [*ADDED, *tokens],
        "token_type": [*ADDED.values()] + [1] * len(tokens),
        "merges": merges,
        "bos_token_id": 1,
        "eos_token_id": 2,
    }


def pieces(text: str, size: int) -> dict[str, Any]:
    """Scores come in equal threes, and some characters occur only inside longer tokens."""
    tokens, _ = learn(pre_tokenizers.Metaspace(prepend_scheme="never", split=False), text, size)
    tokens = [token for token in tokens if token not in ("天", "😀", "\n", "v")]
    return {
        "model": "llama",
        "tokens": [*ADDED, *(f"<0x{b:02X}>" for b in range(256)), *tokens],
        "token_type": [*ADDED.values()] + [6] * 256 + [1] * len(tokens),
        "scores": [0.0] * (len(ADDED) + 256) + [float(-(i // 3)) for i in range(len(tokens))],
    }


def tokenize(program: str, metadata: dict[str, Any], text: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        writer = gguf.GGUFWriter(f"{folder}/vocabulary.gguf", "llama")
        for key, value in metadata.items():
            add: dict[type, Any] = {
                list: writer.add_array,
                str: writer.add_string,
                bool: writer.add_bool,
                int: writer.add_uint32,
            }
            add[type(value)](f"tokenizer.ggml.{key}", value)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.close()
        command = [program, "--model", f"{folder}/vocabulary.gguf", "--stdin", "--ids", "--no-escape", "--log-disable"]
        return json.loads(subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout)


def record(program: str, text: str, size: int) -> Any:
    by_bytes: list[dict[str, Any]] = [{"pre": pre} for pre in FAMILIES]
    by_bytes += [
        {"pre": "llama-bpe", "add_bos_token": False},
        {"pre": "qwen2", "add_bos_token": True, "add_eos_token": True},
    ]
    by_pieces: list[dict[str, Any]] = [{}, {"add_space_prefix": False, "add_eos_token": True}, {"add_bos_token": False}]
    return [
        {
            "text": text,
            "metadata": metadata,
            "cases": [{"changes": changes, "ids": tokenize(program, metadata | changes, text)} for changes in cases],
        }
        for metadata, cases in [(byte_level(text, size), by_bytes), (pieces(text, size), by_pieces)]
    ]


if __name__ == "__main__":
    print(json.dumps(record(sys.argv[1], TEXT, 300), ensure_ascii=False, separators=(",", ":")))
