"""Exports models to ONNX, and records what ONNX Runtime answers for them.

Given a folder and names such as resnet18.dynamo, it makes a folder for each name,
with model.onnx and a safetensors file for each size of input. Those hold the inputs
under their own names, and each output under "output." and its name.
"""

import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnxruntime
import timm
import torch
from safetensors.numpy import save_file
from torch import Tensor, nn
from torch.nn import functional


@dataclass
class Subject:
    build: Callable[[], nn.Module]
    inputs: Callable[..., dict[str, Tensor]]
    sizes: list[tuple[int, ...]]  # Arguments of inputs. The last is the example for the exporter.
    free: list[int]  # The dimensions of each input that may vary.
    outputs: tuple[str, ...] = ("y",)


class UNet(nn.Module):
    """Three levels, with each of the usual ways to go up."""

    def __init__(self) -> None:
        super().__init__()

        def level(a: int, b: int) -> nn.Module:
            return nn.Sequential(
                *(nn.Conv2d(a, b, 3, padding=1, bias=False), nn.BatchNorm2d(b), nn.ReLU()),
                *(nn.Conv2d(b, b, 3, padding=1), nn.GroupNorm(4, b), nn.SiLU(), nn.Dropout()),
            )

        self.down = nn.ModuleList([level(3, 8), level(8, 16), level(16, 16), level(16, 32)])
        self.widen = nn.Sequential(nn.ConvTranspose2d(32, 16, 2, stride=2), nn.BatchNorm2d(16))
        self.up = nn.ModuleList([level(32, 16), level(32, 8), level(16, 8)])
        self.head = nn.Conv2d(8, 2, 1)
        for norm in self.modules():
            if isinstance(norm, nn.BatchNorm2d):
                for t in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
                    assert t is not None
                    nn.init.uniform_(t, 0.5, 1.5)

    def forward(self, x: Tensor) -> Tensor:
        skips = [self.down[0](x)]
        for down in self.down[1:]:
            skips.append(down(functional.max_pool2d(skips[-1], 2)))
        y = self.up[0](torch.cat([skips[2], self.widen(skips[3])], 1))
        y = self.up[1](torch.cat([skips[1], functional.interpolate(y, scale_factor=2)], 1))
        y = self.up[2](torch.cat([skips[0], functional.interpolate(y, x.shape[2:], mode="bilinear")], 1))
        return torch.sigmoid(self.head(y))


class Recurrent(nn.Module):
    """Two LSTM layers in both directions, and a GRU."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(50, 12)
        self.lstm = nn.LSTM(12, 16, 2, batch_first=True, bidirectional=True)
        self.gru = nn.GRU(32, 8, batch_first=True)
        self.head = nn.Linear(8, 5)

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        y, (_, cell) = self.lstm(self.embed(ids))
        return self.head(self.gru(y)[0]), cell


class Wrapper(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model


class Logits(Wrapper):
    def forward(self, x: Tensor) -> Any:
        return self.model(x).logits


class Hidden(Wrapper):
    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        return self.model(input_ids=ids, attention_mask=mask).last_hidden_state


def resnet18() -> nn.Module:
    model: nn.Module = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True)
    return model


def vit() -> nn.Module:
    from transformers import ViTForImageClassification

    return Logits(ViTForImageClassification.from_pretrained("google/vit-base-patch16-224"))


def images(batch: int, height: int, width: int) -> dict[str, Tensor]:
    return {"x": torch.randn(batch, 3, height, width)}


def sentences(batch: int, length: int) -> dict[str, Tensor]:
    """Each sentence is padded by three more tokens than the one before."""
    ids = torch.randint(1000, 20000, (batch, length))
    mask = torch.arange(length) < length - 3 * torch.arange(batch)[:, None]
    return {"input_ids": ids * mask, "attention_mask": mask.long(), "token_type_ids": torch.zeros_like(ids)}


def tokens(batch: int, length: int) -> dict[str, Tensor]:
    return {"ids": torch.randint(50, (batch, length))}


def padded_tokens(batch: int, length: int) -> dict[str, Tensor]:
    return tokens(batch, length) | {"mask": sentences(batch, length)["attention_mask"]}


def small_image_model(name: str, **options: Any) -> Subject:
    """One of timm's architectures, with seeded weights."""
    sizes: list[tuple[int, ...]] = [(1, 64, 64), (2, 64, 64)]
    return Subject(lambda: timm.create_model(name, num_classes=10, **options), images, sizes, [0])


def small_text_model(name: str, **options: Any) -> Subject:
    """One of transformers' architectures, with seeded weights."""

    def build() -> nn.Module:
        import transformers

        sizes = {"hidden_size": 32, "num_attention_heads": 4, "num_hidden_layers": 2, "vocab_size": 50}
        config = transformers.AutoConfig.for_model(name, use_cache=False, initializer_range=0.2, **sizes, **options)
        auto: Any = transformers.AutoModelForTextEncoding if name == "t5" else transformers.AutoModel
        return Hidden(auto.from_config(config))

    return Subject(build, padded_tokens, [(1, 12), (3, 9)], [0, 1])


SUBJECTS = {
    "resnet18": Subject(resnet18, images, [(1, 224, 224), (2, 64, 96)], [0, 2, 3]),
    "vit": Subject(vit, images, [(1, 224, 224), (2, 224, 224)], [0]),
    "unet": Subject(UNet, images, [(1, 32, 32), (2, 24, 40)], [0, 2, 3]),
    "lstm": Subject(Recurrent, tokens, [(1, 12), (3, 7)], [0, 1], ("y", "cell")),
    # This exporter fixes the length of a recurrent layer's input.
    "lstm.dynamo": Subject(Recurrent, tokens, [(1, 7), (3, 7)], [0], ("y", "cell")),
    "convnext": small_image_model("convnext_atto", depths=(1, 1, 1, 1), ls_init_value=1.0),
    "mobilenet": small_image_model("mobilenetv3_small_050"),
    "swin": small_image_model(
        "swin_tiny_patch4_window7_224", img_size=64, window_size=4, depths=(2, 2), num_heads=(3, 6)
    ),
    "gpt2": small_text_model("gpt2"),
    "llama": small_text_model("llama", intermediate_size=64, num_key_value_heads=2),
    "t5": small_text_model("t5", d_ff=64, d_kv=8, feed_forward_proj="gated-gelu"),
}


def export(subject: Subject, exporter: str, path: Path) -> None:
    """The exporter is dynamo, script, or script and an opset, as in script13."""
    model, example = subject.build().eval(), subject.inputs(*subject.sizes[-1])
    options: dict[str, Any] = {"input_names": list(example), "output_names": [*subject.outputs], "verbose": False}
    if exporter == "dynamo":
        options["dynamic_shapes"] = [dict.fromkeys(subject.free, torch.export.Dim.AUTO) for _ in example]
    else:
        options["dynamic_axes"] = {name: {d: f"size{d}" for d in subject.free} for name in example}
        if opset := exporter.removeprefix("script"):  # Without folding, the batch norms stay in the file.
            options |= {"opset_version": int(opset), "do_constant_folding": False}
    torch.onnx.export(model, tuple(example.values()), path, dynamo=exporter == "dynamo", **options)


def make(name: str, folder: Path) -> None:
    torch.manual_seed(0)
    model = folder / "model.onnx"
    if name == "minilm":
        from huggingface_hub import hf_hub_download

        shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), model)
        cases = [sentences(1, 128), sentences(3, 11)]
    else:
        kind, _, exporter = name.partition(".")
        subject = SUBJECTS.get(name) or SUBJECTS[kind]
        export(subject, exporter, model)
        cases = [subject.inputs(*size) for size in subject.sizes]

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    for i, case in enumerate(cases):
        arrays = {key: t.numpy() for key, t in case.items()}
        answers = zip(session.get_outputs(), session.run(None, arrays), strict=True)
        save_file(arrays | {"output." + output.name: y for output, y in answers}, folder / f"{i}.safetensors")


def main(root: Path, names: list[str]) -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    for name in names:
        with tempfile.TemporaryDirectory(dir=root) as scratch:
            (made := Path(scratch, name)).mkdir()
            make(name, made)
            if not (root / name).exists():  # Another process may have been faster.
                made.rename(root / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
