"""Writes a checkpoint of the Llama family or GPT-2 as GGUF, laid out as llama.cpp's converter lays it out.

The benchmark and the tests of package models make their files with it. As a
program, it reads a list of convert()'s arguments as JSON and prints the files' names.
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy
from safetensors import deserialize
from safetensors.numpy import load_file

ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "qwen2": gguf.MODEL_ARCH.QWEN2, "qwen3": gguf.MODEL_ARCH.QWEN3}


def add_sizes(writer: gguf.GGUFWriter, config: dict[str, Any], head: int) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(head)
    writer.add_value_length(head)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_rope(writer: gguf.GGUFWriter, config: dict[str, Any], head: int) -> None:
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    base = rope.get("rope_theta") or config.get("rope_theta", 10000)
    scaling = rope.get("rope_type") or rope.get("type", "default")
    writer.add_rope_dimension_count(head)
    writer.add_rope_freq_base(base)
    if scaling == "llama3":
        turns = rope["original_max_position_embeddings"] * base ** (-numpy.arange(0, head, 2) / head) / (2 * math.pi)
        speed = numpy.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [1 / rope["factor"], 1])
        writer.add_tensor("rope_freqs.weight", (1 / speed).astype(numpy.float32))
    elif scaling != "default":
        writer.add_rope_scaling_type(gguf.RopeScalingType(scaling))
        writer.add_rope_scaling_factor(rope["factor"])
        if scaling == "yarn":
            writer.add_rope_scaling_orig_ctx_len(rope["original_max_position_embeddings"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path, size: int, splitting: str) -> None:
    """Adds a byte-level BPE tokenizer, and the chat template."""
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens, kinds = [f"[PAD{i}]" for i in range(size)], [gguf.TokenType.UNUSED] * size
    for token, i in tokenizer["model"]["vocab"].items():
        tokens[i], kinds[i] = token, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitting)
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any], head: int) -> None:
    """Keeps each matrix in its dtype, and makes each vector F32."""
    names = gguf.get_tensor_name_map(ARCHITECTURES[config["model_type"]], config["num_hidden_layers"])
    for shard in sorted(folder.glob("*.safetensors")):
        tensors = deserialize(shard.read_bytes())  # type: ignore[no-untyped-call]
        for stored_name, stored in sorted(tensors, key=lambda item: item[0]):
            name = names.get_name(stored_name, try_suffixes=(".weight", ".bias"))
            assert name, f"GGUF has no name for {stored_name}"
            kind, shape = gguf.GGMLQuantizationType[stored["dtype"]], stored["shape"]
            rows = numpy.frombuffer(stored["data"], numpy.uint8).reshape(shape[0], -1)
            if config["model_type"] == "llama" and (".attn_q." in name or ".attn_k." in name):
                # RoPE's pairs go from a head's two halves to neighbours.
                rows = rows.reshape(-1, 2, head // 2, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)
            if len(shape) == 1:
                writer.add_tensor(name, gguf.dequantize(rows, kind).reshape(shape))
            else:
                writer.add_tensor(name, rows, raw_dtype=kind)


def add_gpt2(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    writer.add_context_length(config["n_positions"])
    writer.add_block_count(config["n_layer"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])
    add_tokenizer(writer, folder, config["vocab_size"], "gpt-2")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, config["n_layer"])
    for stored_name, weight in load_file(folder / "model.safetensors").items():
        if not stored_name.endswith(".attn.bias"):  # That is the causal mask.
            name = names.get_name(stored_name.removeprefix("transformer."), try_suffixes=(".weight", ".bias"))
            assert name, f"GGUF has no name for {stored_name}"
            writer.add_tensor(name, numpy.ascontiguousarray(weight.T) if name.startswith("blk.") else weight)


def convert(folder: str, file: str, splitting: str = "smollm", alignment: int = 0, part_tensors: int = 0) -> str:
    """Returns the name of the file or, if it is in parts of so many tensors, of the first."""
    config = json.loads((Path(folder) / "config.json").read_bytes())
    writer = gguf.GGUFWriter(file, config["model_type"], split_max_tensors=part_tensors)
    if alignment:
        writer.add_custom_alignment(alignment)
    if config["model_type"] == "gpt2":
        add_gpt2(writer, Path(folder), config)
    else:
        head = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
        add_sizes(writer, config, head)
        add_rope(writer, config, head)
        add_tokenizer(writer, Path(folder), config["vocab_size"], splitting)
        add_weights(writer, Path(folder), config, head)
    first = writer.format_shard_names(Path(file))[0]
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return str(first)


if __name__ == "__main__":
    json.dump([convert(**arguments) for arguments in json.load(sys.stdin)], sys.stdout)
