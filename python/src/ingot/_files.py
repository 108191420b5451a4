"""Tensors in safetensors files."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from . import _arguments as _a
from ._library import call

if TYPE_CHECKING:
    from ._devices import Device
    from ._tensor import Tensor

__all__ = ["load_file", "save_file"]


def load_file(path: str | os.PathLike[str], device: Device | str = "cpu") -> dict[str, Tensor]:
    """Reads a safetensors file or, if the name ends in .json, the shards that this index lists."""
    names, tensors = call("safetensors.Load", os.fsencode(path))
    loaded = dict(zip(names, map(_a.new_tensor, tensors), strict=True))
    return {name: t.to(device) for name, t in loaded.items()}


def save_file(
    tensors: Mapping[str, Tensor], path: str | os.PathLike[str], metadata: Mapping[str, str] | None = None
) -> None:
    """Writes a safetensors file. After a failure or a crash, the path has its old contents or the new."""
    call(
        "safetensors.Save",
        os.fsencode(path),
        [(_a.text(name, "each name"), _a.tensor(t, f"tensors[{name!r}]")) for name, t in tensors.items()],
        [(_a.text(key, "each key"), _a.text(text, f"metadata[{key!r}]")) for key, text in (metadata or {}).items()],
    )
