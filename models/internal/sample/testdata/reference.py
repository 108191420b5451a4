"""Prints the probabilities that transformers' warpers leave for each case."""

import json
import sys
from typing import Any

import torch
from transformers import TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper


def probabilities(logits: list[float], options: dict[str, Any]) -> list[float]:
    warpers: list[Any] = [TemperatureLogitsWarper(float(options["Temperature"]))]
    if options["TopK"]:
        warpers.append(TopKLogitsWarper(options["TopK"]))
    if options["TopP"]:
        warpers.append(TopPLogitsWarper(options["TopP"]))
    scores = torch.tensor([logits], dtype=torch.float32).double()
    for warper in warpers:
        scores = warper(None, scores)
    return scores[0].softmax(0).tolist()


def main() -> None:
    question = json.load(sys.stdin)
    logits = question["logits"]
    print(json.dumps([probabilities(logits, o) for o in question["options"]]))


if __name__ == "__main__":
    main()
