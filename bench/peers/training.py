"""PyTorch's side of the training rows, whose networks are in rows_training.go.

The peer calls take_on. As a program, given a network and a number of steps, it
prints by how many bytes training raised the peak of its resident memory.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional


class Embedding(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens, self.positions = nn.Embedding(65, 128), nn.Embedding(64, 128)

    def forward(self, ids: Tensor) -> Tensor:
        x: Tensor = self.tokens(ids) + self.positions.weight
        return x


class Block(nn.Module):
    """A TransformerEncoderLayer without the copies that it makes to put the batch second."""

    def __init__(self) -> None:
        super().__init__()
        self.self_attn = nn.MultiheadAttention(128, 4)
        self.linear1, self.linear2 = nn.Linear(128, 512), nn.Linear(512, 128)
        self.norm1, self.norm2 = nn.LayerNorm(128), nn.LayerNorm(128)

    def forward(self, x: Tensor) -> Tensor:
        qkv = functional.linear(self.norm1(x), self.self_attn.in_proj_weight, self.self_attn.in_proj_bias)
        q, k, v = (t.view(*x.shape[:2], 4, -1).transpose(1, 2) for t in qkv.chunk(3, 2))
        y = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.self_attn.out_proj(y.transpose(1, 2).flatten(2))
        out: Tensor = x + self.linear2(functional.gelu(self.linear1(self.norm2(x))))
        return out


def build(network: str) -> tuple[nn.Module, Tensor, Tensor]:
    if network == "gpt":
        gpt = nn.Sequential(Embedding(), *(Block() for _ in range(4)), nn.LayerNorm(128), nn.Linear(128, 65))
        return gpt, torch.randint(65, (16, 64)), torch.randint(65, (16 * 64,))
    stages = (
        nn.Sequential(nn.Conv2d(a, b, 3, padding=1, bias=False), nn.BatchNorm2d(b), nn.ReLU(True), nn.MaxPool2d(2))
        for a, b in [(1, 32), (32, 64)]
    )
    cnn = nn.Sequential(*stages, nn.Flatten(), nn.Linear(64 * 7 * 7, 128), nn.ReLU(True), nn.Linear(128, 10))
    return cnn, torch.randn(64, 1, 28, 28), torch.randint(10, (64,))


def trainer(model: nn.Module, x: Tensor, y: Tensor) -> Callable[[int], list[float]]:
    """Returns a function that takes some steps, and gives their losses."""
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, weight_decay=0.1, fused=True)

    def step() -> float:
        loss = functional.cross_entropy(model(x).flatten(0, -2), y)
        torch.autograd.backward(loss)
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    return lambda steps: [step() for _ in range(steps)]


def take_on(network: str, operands: str, steps: int, result: str, device: str) -> Callable[[int], float]:
    """Writes the first losses from the given weights and batch, and returns what times further steps."""
    with torch.inference_mode(False):  # The peer is otherwise in that mode.
        model, state = build(network)[0].to(device), load_file(operands)
        train = trainer(model, *(state.pop(name).to(device, copy=True) for name in "xy"))
        model.load_state_dict(state)
        save_file({"result": torch.tensor(train(steps))}, result)

    def run(repetitions: int) -> float:
        with torch.inference_mode(False):
            train(1)  # Wakes the threads and fills the caches.
            start = time.perf_counter()
            train(repetitions)
            return time.perf_counter() - start

    return run


def peak_resident() -> int:
    if sys.platform == "linux":  # Its getrusage starts at the parent's figure.
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) << 10
    else:
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    trainer(nn.Linear(1, 2), torch.ones(1, 1), torch.tensor([0]))(1)  # An optimizer imports much on first use.
    before = peak_resident()
    trainer(*build(sys.argv[1]))(int(sys.argv[2]))
    print(peak_resident() - before)
