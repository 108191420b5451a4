"""Gradients, and the modes that decide what is recorded for them. A mode is a with statement or a decorator."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal, overload

from . import _library, ops

if TYPE_CHECKING:
    from ._tensor import Tensor

__all__ = ["detect_anomaly", "enable_grad", "grad", "is_grad_enabled", "no_grad"]


@contextlib.contextmanager
def no_grad() -> Iterator[None]:
    """Records nothing, and lets leaves be written in place."""
    with _library.setting(_library.NO_GRAD, True):
        yield


@contextlib.contextmanager
def enable_grad() -> Iterator[None]:
    """Records again within `no_grad`."""
    with _library.setting(_library.NO_GRAD, False):
        yield


@contextlib.contextmanager
def detect_anomaly() -> Iterator[None]:
    """Makes a backward pass fail at the first operation whose gradient holds NaN or an infinity."""
    with _library.setting(_library.ANOMALIES, True):
        yield


def is_grad_enabled() -> bool:
    """Reports whether this thread's operations are recorded."""
    return not _library.mode.get()[_library.NO_GRAD]


@overload
def grad(
    output: Tensor,
    inputs: Tensor | Sequence[Tensor],
    grad_outputs: Tensor | None = None,
    retain_graph: bool = False,
    *,
    allow_unused: Literal[False] = False,
) -> tuple[Tensor, ...]: ...
@overload
def grad(
    output: Tensor,
    inputs: Tensor | Sequence[Tensor],
    grad_outputs: Tensor | None = None,
    retain_graph: bool = False,
    *,
    allow_unused: bool,
) -> tuple[Tensor | None, ...]: ...
def grad(
    output: Tensor,
    inputs: Tensor | Sequence[Tensor],
    grad_outputs: Tensor | None = None,
    retain_graph: bool = False,
    *,
    allow_unused: bool = False,
) -> tuple[Tensor | None, ...]:
    """Returns the gradient of output for each input, and changes no tensor's `grad`."""
    inputs = inputs if isinstance(inputs, Sequence) else [inputs]
    return ops.gradients(output, inputs, gradient=grad_outputs, retain_graph=retain_graph, allow_unused=allow_unused)
