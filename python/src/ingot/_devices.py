"""Devices, their memory, and the CPU's threads."""

from __future__ import annotations

import functools
import json
from typing import Any

from . import _arguments as _a
from ._library import call

__all__ = [
    "Device",
    "device",
    "devices",
    "empty_cache",
    "get_num_threads",
    "memory_stats",
    "missing_backends",
    "set_memory_limit",
    "set_num_threads",
    "synchronize",
]


class Device:
    """A place for tensors, such as "cpu", "cuda:0", "rocm:0", "vulkan:0" or "metal:0". It equals its name."""

    __slots__ = ("_name",)

    def __init__(self, name: Device | str) -> None:
        self._name: str = call("device.Parse", _a.device(name, "name"))

    @property
    def type(self) -> str:
        """The backend."""
        return self._name.partition(":")[0]

    @property
    def index(self) -> int | None:
        """The position among the backend's devices, or None for the CPU."""
        return None if self._name == "cpu" else int(self._name.partition(":")[2])

    def info(self) -> dict[str, Any]:
        """Returns the device's name, kind, memory and capabilities."""
        info: dict[str, Any] = json.loads(call("device.Info", self._name))
        return info

    def __eq__(self, other: object) -> bool:
        return self._name == str(other) if isinstance(other, Device | str) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._name)

    def __str__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"ingot.device({self._name!r})"


device = Device
named = functools.cache(Device)


def devices() -> list[Device]:
    """Loads each vendor's driver and returns the devices found, the CPU first."""
    return [named(info["device"]) for info in json.loads(call("device.List")[0])]


def missing_backends() -> dict[str, str]:
    """Returns why each backend has no device, or left one out."""
    reasons: dict[str, str] = json.loads(call("device.List")[1])
    return reasons


def synchronize(device: Device | str) -> None:
    """Waits for a device's work, and raises any fault that its kernels met."""
    call("device.Sync", _a.device(device, "device"))


def memory_stats(device: Device | str = "cpu") -> dict[str, int]:
    """Returns in_use_bytes, cached_bytes and peak_bytes, and for a GPU the counts of its work."""
    stats: dict[str, int] = json.loads(call("device.Stats", _a.device(device, "device")))
    return stats


def set_memory_limit(limit: int, device: Device | str = "cpu") -> None:
    """Bounds the bytes that tensors and the allocator's cache hold on a device. 0 removes the bound."""
    call("device.SetMemoryLimit", _a.device(device, "device"), _a.integer(limit, "limit"))


def empty_cache(device: Device | str = "cpu") -> None:
    """Returns the memory in a device's cache to the system."""
    call("device.Trim", _a.device(device, "device"))


def get_num_threads() -> int:
    """Returns the most threads that one operation uses on the CPU."""
    return int(call("device.Threads"))


def set_num_threads(n: int) -> None:
    """Sets the most threads that one operation uses on the CPU. 0 restores the default."""
    call("device.SetThreads", _a.integer(n, "n"))
