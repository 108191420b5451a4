"""Gradients, and the modes that decide what is recorded for them. A mode is a with statement or a decorator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, overload

from . import _library, ops
from ._modes import Mode

if TYPE_CHECKING:
    from ._tensor import Tensor

__all__ = ["detect_anomaly", "enable_grad", "grad", "is_grad_enabled", "no_grad"]


def no_grad() -> Mode:
    """Records nothing, and lets leaves be written in place."""
    return Mode(_library.NO_GRAD, True)


def enable_grad() -> Mode:
    """Records again within `no_grad`."""
    return Mode(_library.NO_GRAD, False)


def detect_anomaly() -> Mode:
    """Makes a backward pass fail at the first operation whose gradient holds NaN or an infinity."""
    return Mode(_library.ANOMALIES, True)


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
