"""Counts of the work done, and of the two costs that a tensor library can hide: layout copies and host fallbacks."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from . import _library
from ._library import Handle, call
from ._modes import Mode

__all__ = ["Counters", "contiguous_copy_count", "count", "host_fallbacks", "strict"]


class _Total:
    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, counters: "Counters | None", owner: type) -> int:
        return self if counters is None else counters.as_dict()[self._name]  # type: ignore[return-value]


class Counters:
    """The totals of one `count` statement: so far while it runs, and then for good."""

    operations = _Total()
    host_fallbacks = _Total()
    contiguous_copies = _Total()
    allocations = _Total()
    allocated_bytes = _Total()
    uploaded_bytes = _Total()
    downloaded_bytes = _Total()
    peer_bytes = _Total()
    compiles = _Total()
    syncs = _Total()

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._start = self._read()
        self._end: dict[str, int] | None = None

    def _read(self) -> Any:
        return json.loads(call("counters.Read", self._handle))

    def as_dict(self) -> dict[str, int]:
        """Returns every total by its name."""
        return {name: n - self._start[name] for name, n in (self._end or self._read()).items()}

    def __repr__(self) -> str:
        return f"Counters({', '.join(f'{name}={n}' for name, n in self.as_dict().items())})"


@contextlib.contextmanager
def count() -> Iterator[Counters]:
    """Counts this thread's work within the with statement, which may be nested."""
    counters = Counters(_library.mode.get()[_library.COUNTERS] or Handle(call("counters.New")))
    try:
        with _library.setting(_library.COUNTERS, counters._handle):
            yield counters
    finally:
        counters._end = counters._read()


def strict() -> Mode:
    """Makes any host fallback or layout copy within the with statement raise StrictError."""
    return Mode(_library.STRICT, True)


def contiguous_copy_count() -> int:
    """Returns how many copies the process has made to get a layout."""
    return int(call("counters.Process")[0])


def host_fallbacks() -> dict[tuple[str, int, str], int]:
    """Returns the process's host fallbacks by backend, number of inputs and operation."""
    return {(backend, arity, name): n for backend, arity, name, n in call("counters.Process")[1]}
