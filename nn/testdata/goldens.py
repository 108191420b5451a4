"""Has PyTorch and NumPy write the expected values of this module's tests.

Run it in the module's folder: python testdata/goldens.py
With the paths of a state dict, an input and an output, it instead loads the first into `composite` and applies that.
"""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim import SGD, Adam, AdamW, Optimizer, lr_scheduler

Tensors = dict[str, Tensor]
Forward = Callable[[Any, Tensor], Tensor]


def save(path: str, tensors: Tensors) -> None:
    save_file({name: t.detach().clone().contiguous() for name, t in tensors.items()}, path)


def block(activation: str = "gelu", bias: bool = True) -> nn.Module:
    return nn.TransformerEncoderLayer(4, 2, 6, 0.0, activation, batch_first=True, norm_first=True, bias=bias)


def composite() -> nn.Module:
    """Has buffers, nested names and a tied weight."""
    first, second = nn.Linear(4, 4), nn.Linear(4, 4, bias=False)
    second.weight = first.weight
    return nn.Sequential(nn.Conv1d(2, 3, 2), nn.BatchNorm1d(3), nn.ReLU(), first, block(), second)


def layers() -> Tensors:
    """For each layer: its state, an input, and its results and gradients in training and then in evaluation."""
    causal = nn.Transformer.generate_square_subsequent_mask(3)
    padding = torch.tensor([[False, False, True], [False, False, False]])
    cases: dict[str, tuple[nn.Module, tuple[int, ...]]] = {
        "linear": (nn.Linear(3, 2), (2, 4, 3)),
        "embedding": (nn.Embedding(5, 3), (2, 4)),
        "conv1d": (nn.Conv1d(2, 3, 2, dilation=2, bias=False), (2, 2, 5)),
        "conv2d": (nn.Conv2d(4, 2, (3, 2), stride=2, padding=1, groups=2), (1, 4, 4, 3)),
        "conv3d": (nn.Conv3d(1, 2, 2), (1, 1, 2, 3, 3)),
        "conv-transpose": (nn.ConvTranspose2d(2, 4, 2, stride=2, groups=2), (1, 2, 2, 2)),
        "pools": (nn.Sequential(nn.MaxPool2d(2), nn.AvgPool2d((1, 2)), nn.AdaptiveAvgPool2d((2, 1))), (1, 1, 6, 8)),
        "layer-norm": (nn.LayerNorm(4), (3, 4)),
        "rms-norm": (nn.RMSNorm(4, eps=1e-5), (3, 4)),
        "group-norm": (nn.GroupNorm(2, 4), (2, 4, 3)),
        "batch-norm": (nn.BatchNorm2d(2), (2, 2, 2, 3)),
        "self-attention": (nn.MultiheadAttention(4, 2, batch_first=True), (2, 3, 4)),
        "cross-attention": (nn.MultiheadAttention(4, 2, batch_first=True), (2, 5, 4)),
        "causal-block": (block(), (2, 3, 4)),
        "padded-block": (block("relu", bias=False), (2, 3, 4)),
        "composite": (composite(), (2, 2, 5)),
    }
    forwards: dict[str, Forward] = {
        "self-attention": lambda m, x: m(x, x, x)[0],
        "cross-attention": lambda m, x: m(x[:, :2], x[:, 2:], x[:, 1:4])[0],
        "causal-block": lambda m, x: m(x, causal, is_causal=True),
        "padded-block": lambda m, x: m(x, src_key_padding_mask=padding),
    }
    out: Tensors = {}
    for case, (module, shape) in cases.items():
        forward = forwards.get(case, lambda m, x: m(x))
        for p in module.parameters():
            nn.init.uniform_(p, -1, 1)
        x = torch.randint(5, shape) if case == "embedding" else torch.randn(shape, requires_grad=True)
        out |= {f"{case}/state/{name}": t.clone() for name, t in module.state_dict().items()}
        y = forward(module, x)
        seed = torch.randn_like(y)
        torch.autograd.backward(y, seed)
        out |= {f"{case}/x": x, f"{case}/y": y, f"{case}/seed": seed, f"{case}/evaluated": forward(module.eval(), x)}
        out |= {
            f"{case}/grad/{name}": t.grad for name, t in [("x", x), *module.named_parameters()] if t.grad is not None
        }
        out |= {f"{case}/buffer/{name}": t for name, t in module.named_buffers()}
    return out


def grouped(weights: list[Tensor]) -> list[dict[str, Any]]:
    return [{"params": weights[:1]}, {"params": weights[1:], "lr": 0.3, "weight_decay": 0}]


def optimizers() -> Tensors:
    """Eight steps on a matrix and a vector, from given gradients. The vector gets none at step 2."""
    start = {"weight": torch.randn(3, 2), "bias": torch.randn(3)}
    grads = {name: torch.randn(8, *t.shape) for name, t in start.items()}
    rules: dict[str, Callable[[list[Tensor]], Optimizer]] = {
        "sgd": lambda p: SGD(p, 0.1),
        "momentum": lambda p: SGD(p, 0.1, momentum=0.9, weight_decay=0.05),
        "nesterov": lambda p: SGD(p, 0.1, momentum=0.8, nesterov=True),
        "adam": lambda p: Adam(p, 0.1),
        "adam-penalty": lambda p: Adam(p, 0.1, betas=(0.0, 0.9), eps=0.01, weight_decay=0.2),
        "adamw": lambda p: AdamW(p, 0.1, weight_decay=0.3),
        "groups": lambda p: AdamW(grouped(p), 0.1),
        "scheduled": lambda p: AdamW(p, 0.1, weight_decay=0.3),
        "clip-norm": lambda p: SGD(p, 0.1),
        "clip-value": lambda p: SGD(p, 0.1),
    }
    out = {f"start/{name}": t for name, t in start.items()} | {f"grads/{name}": t for name, t in grads.items()}
    norms = []
    for case, rule in rules.items():
        weights = {name: t.clone().requires_grad_() for name, t in start.items()}
        optimizer = rule(list(weights.values()))
        schedule = warmup_cosine(optimizer, 3, 8, 0.01) if case == "scheduled" else None
        for step in range(8):
            for name, w in weights.items():
                w.grad = None if (name, step) == ("bias", 2) else grads[name][step].clone()
            if case == "clip-norm":
                norms.append(nn.utils.clip_grad_norm_(weights.values(), 3.0))
            if case == "clip-value":
                nn.utils.clip_grad_value_(weights.values(), 0.5)
            optimizer.step()
            if schedule:
                schedule.step()
        out |= {f"{case}/{name}": w for name, w in weights.items()}
    return out | {"norms": torch.stack(norms)} | schedules()


def warmup(optimizer: Optimizer, steps: int) -> lr_scheduler.LRScheduler:
    return lr_scheduler.LinearLR(optimizer, 1 / steps, total_iters=steps - 1)


def warmup_cosine(optimizer: Optimizer, first: int, steps: int, floor: float) -> lr_scheduler.LRScheduler:
    cosine = lr_scheduler.CosineAnnealingLR(optimizer, steps - first, floor)
    return lr_scheduler.SequentialLR(optimizer, [warmup(optimizer, first), cosine], [first])


def schedules() -> Tensors:
    """The rate at steps 0 to 20, from a rate of 1."""
    makers: dict[str, Callable[[Optimizer], lr_scheduler.LRScheduler]] = {
        "step": lambda o: lr_scheduler.StepLR(o, 3, 0.5),
        "cosine": lambda o: lr_scheduler.CosineAnnealingLR(o, 20, 0.1),
        "warmup": lambda o: warmup(o, 5),
        "warmup-cosine": lambda o: warmup_cosine(o, 4, 20, 0.0),
    }
    out = {}
    for case, make in makers.items():
        optimizer = SGD([torch.zeros(1, requires_grad=True)], 1.0)
        schedule, rates = make(optimizer), []
        for _ in range(21):
            rates.append(optimizer.param_groups[0]["lr"])
            optimizer.step()
            schedule.step()
        out[f"schedule/{case}"] = torch.tensor(rates, dtype=torch.float32)
    return out


def arrays() -> Iterable[tuple[str, Any, tuple[int, int]]]:
    """Each holds 0, 1, 2... in row-major order."""
    for code in ["u1", "i1", "<i2", ">u2", "<i4", ">u4", "<i8", "<u8", "<f2", "<f4", ">f8"]:
        yield code.replace("<", "").replace(">", "big-"), np.arange(6).reshape(2, 3).astype(code), (1, 0)
    yield "bool", np.array([False, True]), (1, 0)
    yield "fortran", np.asfortranarray(np.arange(24, dtype="<f4").reshape(2, 3, 4)), (1, 0)
    yield "scalar", np.array(0, dtype="<f8"), (2, 0)
    yield "empty", np.zeros((0, 3), dtype="<i4"), (3, 0)


def main() -> None:
    torch.manual_seed(0)
    if len(sys.argv) == 4:
        model = composite().eval()
        model.load_state_dict(load_file(sys.argv[1]))
        save(sys.argv[3], {"y": model(load_file(sys.argv[2])["x"])})
        return
    save("testdata/layers.safetensors", layers())
    save("optim/testdata/steps.safetensors", optimizers())
    for name, array, version in arrays():
        with Path(f"data/testdata/{name}.npy").open("wb") as file:
            np.lib.format.write_array(file, array, version)


if __name__ == "__main__":
    main()
