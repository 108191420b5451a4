"""Writes classifier.safetensors: a small model's weights, an input, and its outputs."""

from pathlib import Path

import torch
from safetensors.torch import save_file

torch.manual_seed(0)
layers = torch.nn.ModuleDict({"hidden": torch.nn.Linear(16, 32), "head": torch.nn.Linear(32, 5)})
x = torch.randn(4, 16)
tensors = {"x": x, **{name: value.clone() for name, value in layers.state_dict().items()}}

layers.double()
hidden = layers["hidden"](x.double())
logits = layers["head"](hidden + hidden.sin() ** 2).detach()
tensors["output.logits"] = logits.float()
tensors["output.probabilities"] = logits.softmax(-1).float()
save_file(tensors, Path(__file__).with_suffix(".safetensors"))
