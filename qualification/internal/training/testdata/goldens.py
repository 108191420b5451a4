"""Has PyTorch train this package's two models for ten steps: python testdata/goldens.py

Each file has the first weights under "state.", the batches, and what training gave.
"""

import copy

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

STEPS = 10


class GPT(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens, self.positions = nn.Embedding(11, 8), nn.Embedding(6, 8)
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(8, 2, 16, 0.0, "gelu", batch_first=True, norm_first=True) for _ in range(2)
        )
        self.norm, self.head = nn.LayerNorm(8), nn.Linear(8, 11, bias=False)
        self.head.weight = self.tokens.weight
        nn.init.normal_(self.tokens.weight, std=0.3)

    def forward(self, ids: Tensor) -> Tensor:
        x = self.tokens(ids) + self.positions.weight
        for block in self.blocks:
            x = block(x, nn.Transformer.generate_square_subsequent_mask(6, dtype=x.dtype), is_causal=True)
        logits: Tensor = self.head(self.norm(x))
        return logits.flatten(0, 1)


def cnn() -> nn.Module:
    first = [nn.Conv2d(1, 3, 3, padding=1, bias=False), nn.BatchNorm2d(3), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(*first, nn.Conv2d(3, 4, 2), nn.ReLU(), nn.Flatten(), nn.Linear(16, 5))


def train(model: nn.Module, inputs: Tensor, targets: Tensor, compute: torch.dtype) -> Tensor:
    """Returns the losses. In another dtype, the passes use copies of the weights."""
    matrices = [p for p in model.parameters() if p.dim() > 1]
    vectors = [p for p in model.parameters() if p.dim() < 2]
    optimizer = torch.optim.AdamW(matrices, 0.01, weight_decay=0.1)
    optimizer.add_param_group({"params": vectors, "weight_decay": 0})
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS, 0.001)
    losses = []
    for x, y in zip(inputs, targets, strict=True):
        weights = {name: p.to(compute) for name, p in model.named_parameters()}
        loss = functional.cross_entropy(torch.func.functional_call(model, weights, x).float(), y)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        losses.append(loss.detach())
    return torch.stack(losses)


def write(name: str, model: nn.Module, inputs: Tensor, targets: Tensor, *, bf16: bool = False) -> None:
    out = {f"state.{key}": t.clone() for key, t in model.state_dict().items()}
    if bf16:
        out["losses.bf16"] = train(copy.deepcopy(model), inputs, targets, torch.bfloat16)
    out |= {"inputs": inputs, "targets": targets.int(), "losses.f32": train(model, inputs, targets, torch.float32)}
    out["logits"] = model.eval()(inputs[0]).detach()
    save_file({key: t.contiguous() for key, t in out.items()}, f"testdata/{name}.safetensors")


def main() -> None:
    torch.manual_seed(0)
    # Each token is the one before it plus 1 or 2, and each image is brighter in the row of its class.
    text = (torch.randint(11, (STEPS, 3, 1)) + torch.randint(1, 3, (STEPS, 3, 7)).cumsum(2)) % 11
    write("gpt", GPT(), text[..., :-1].int(), text[..., 1:].flatten(1), bf16=True)
    labels = torch.randint(5, (STEPS, 4))
    write("cnn", cnn(), torch.randn(STEPS, 4, 1, 6, 6) + 2 * functional.one_hot(labels, 6)[:, :, None, :, None], labels)


if __name__ == "__main__":
    main()
