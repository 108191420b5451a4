"""Has transformers train a tiny GPT-2 for five steps: python testdata/finetune.py"""

import torch
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModelForCausalLM


def main() -> None:
    torch.manual_seed(0)
    sizes = {"vocab_size": 13, "n_positions": 8, "n_embd": 8, "n_layer": 2, "n_head": 2, "n_inner": 12}
    config = AutoConfig.for_model("gpt2", initializer_range=0.3, scale_attn_by_inverse_layer_idx=True, **sizes)
    model = AutoModelForCausalLM.from_config(config).eval()  # type: ignore[no-untyped-call]
    out = {name: t.clone() for name, t in model.state_dict().items()}
    tokens, losses = torch.randint(13, (2, 7)), []
    optimizer = torch.optim.AdamW(model.parameters(), 0.01, weight_decay=0.1)
    for _ in range(5):
        loss = model(tokens, labels=tokens).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    out |= {"tokens": tokens, "losses": torch.stack(losses), "logits": model(tokens).logits.detach()}
    save_file(out, "testdata/finetune.safetensors")


if __name__ == "__main__":
    main()
