"""Checks the dtypes and shapes in a file, then rewrites it with the reference library."""

import sys

import torch
from safetensors.torch import load_file, save_file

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


def main(source: str, destination: str) -> None:
    tensors = load_file(source)
    found = {name: (t.dtype, tuple(t.shape)) for name, t in tensors.items()}
    if found != {name: (dtype, (2, 3)) for name, dtype in DTYPES.items()}:
        sys.exit(f"unexpected tensors: {found}")
    save_file(tensors, destination, metadata={"by": "python"})


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
