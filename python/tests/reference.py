"""Runs the same Python text with ingot and with PyTorch, and compares what comes of it."""

import unittest
from typing import Any

import ingot
import numpy as np
import torch

_random = np.random.default_rng(0)


def _floats(*shape: int) -> Any:
    return _random.standard_normal(shape).astype(np.float32)


ARRAYS = {
    "x": _floats(3, 4),
    "y": _floats(3, 4),
    "v": _floats(4),
    "w": _floats(4, 5),
    "cube": _floats(2, 3, 4),
    "image": _floats(2, 4, 6, 6),
    "kernel": _floats(4, 4, 3, 3),
    "p": _random.uniform(0.1, 0.9, (3, 4)).astype(np.float32),
    "n": _random.integers(-9, 9, (3, 4)),
    "k": _random.integers(1, 4, (3, 4)),
    "ids": np.array([2, 0, 2]),
    "mask": _floats(3, 4) > 0,
}


def run(library: Any, text: str, gradients: bool = False) -> tuple[Any, dict[str, Any]]:
    """Returns the value of the text's last expression, and the tensors that it was given.

    The library is m, and torch.nn.functional is F. Statements are separated by semicolons.
    """
    inputs = {name: library.tensor(array) for name, array in ARRAYS.items()}
    for t in inputs.values():
        t.requires_grad_(gradients and t.is_floating_point())
    scope = {"m": library, "F": torch.nn.functional if library is torch else ingot, "np": np, **inputs}
    statements, _, expression = text.rpartition("; ")
    exec(statements, scope)
    return eval(expression, scope), inputs


class TestCase(unittest.TestCase):
    def assert_same(self, got: Any, want: Any) -> None:
        """Compares dtypes, shapes and values, the last within PyTorch's own tolerance for the dtype."""
        if isinstance(want, torch.Tensor):
            self.assertIsInstance(got, ingot.Tensor)
            self.assertEqual(f"torch.{got.dtype.name}", str(want.dtype))
            copy = torch.tensor(got.tolist(), dtype=want.dtype).reshape(got.shape)
            torch.testing.assert_close(copy, want.detach(), equal_nan=True)
        elif isinstance(want, tuple | list):
            self.assertEqual(len(got), len(want))
            for ours, theirs in zip(got, want, strict=True):
                self.assert_same(ours, theirs)
        else:
            self.assertEqual((type(got), got), (type(want), want))

    def assert_as_pytorch(self, cases: str) -> None:
        """Takes cases separated by new lines or by ' ¦ '."""
        for text in split(cases):
            with self.subTest(text):
                self.assert_same(run(ingot, text)[0], run(torch, text)[0])

    def assert_gradients_as_pytorch(self, cases: str) -> None:
        """Compares each case's value, and every input's gradient for a weighted sum of it."""
        for text in split(cases):
            with self.subTest(text):
                (got, ours), (want, theirs) = run(ingot, text, True), run(torch, text, True)
                self.assert_same(got, want)
                weights = np.linspace(-1, 2, want.numel()).reshape(want.shape)
                got.backward(ingot.tensor(weights, got.dtype))
                want.backward(torch.tensor(weights, dtype=want.dtype))
                self.assert_same([t.grad for t in ours.values()], [t.grad for t in theirs.values()])


def split(cases: str) -> list[str]:
    return [case.strip() for line in cases.strip().splitlines() for case in line.split(" ¦ ")]
