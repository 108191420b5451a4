"""Exports ResNet-18 to the ONNX file that is named, with its labels as metadata."""

import sys

import onnx
import timm
import torch
from timm.data.imagenet_info import ImageNetInfo

path = sys.argv[1]
network = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
example = torch.zeros(1, 3, 224, 224)
torch.onnx.export(network, (example,), path, input_names=["image"], output_names=["logits"], dynamo=False)

model = onnx.load(path)
onnx.helper.set_model_props(model, {"labels": "\n".join(map(ImageNetInfo().index_to_description, range(1000)))})
onnx.save(model, path)
