"""Sources of random tensors."""

import json
import os

from . import _arguments as _a
from ._library import Handle, call

__all__ = ["Generator", "manual_seed"]


def _seed(seed: int) -> int:
    return _a.integer(seed, "seed") % 2**64


class Generator:
    """A seeded stream, which is the same on every device and in Go, and is not PyTorch's."""

    __slots__ = ("_handle",)

    def __init__(self, seed: int | None = None) -> None:
        """Without a seed, takes one from the system."""
        self._handle = Handle(call("generator.New", _seed(int.from_bytes(os.urandom(8)) if seed is None else seed)))

    def manual_seed(self, seed: int) -> "Generator":
        """Starts the stream of another seed."""
        self.set_state((_seed(seed), 0))
        return self

    def get_state(self) -> tuple[int, int]:
        """Returns the seed and the number of draws made."""
        state = json.loads(call("generator.State", self._handle))
        return state["Seed"], state["Draws"]

    def set_state(self, state: tuple[int, int]) -> None:
        """Restores what `get_state` returned."""
        seed, draws = _a.integers(state, "state")
        call("generator.SetState", self._handle, (seed, draws))


_shared: dict[str, Generator] = {}


def _default() -> Generator:
    return _shared.get("default") or _shared.setdefault("default", Generator())  # Two threads get the same one.


def manual_seed(seed: int) -> Generator:
    """Seeds the generator that operations use when they are given none, and returns it."""
    return _default().manual_seed(seed)


def handle(generator: Generator | None) -> Handle:
    if generator is not None and not isinstance(generator, Generator):
        raise _a.wrong_type(generator, "generator", "an ingot.Generator")
    return (generator or _default())._handle
