"""Answers with the SHA-256 of the F32 values of one tensor in each block format of the GGUF file that is named."""

import hashlib
import json
import sys

import gguf

chosen = {t.tensor_type: t for t in gguf.GGUFReader(json.load(sys.stdin)).tensors if t.tensor_type.name.startswith("Q")}
json.dump(
    {t.name: hashlib.sha256(gguf.dequantize(t.data, kind).tobytes()).hexdigest() for kind, t in chosen.items()},
    sys.stdout,
)
