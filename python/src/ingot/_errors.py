"""The exceptions. Each is the built-in one that fits, and a RuntimeError as PyTorch's are."""

__all__ = [
    "AccessError",
    "ArgumentError",
    "DTypeError",
    "DeviceError",
    "DivideByZeroError",
    "Error",
    "ForkError",
    "FormatError",
    "IndexRangeError",
    "NotFoundError",
    "OutOfMemoryError",
    "ShapeError",
    "StrictError",
]


class Error(RuntimeError):
    """Any failure in ingot's Go code."""


class ArgumentError(Error, ValueError):
    """An argument or an element is not allowed."""


class ShapeError(Error, ValueError):
    """The shapes, dimensions or strides do not fit."""


class FormatError(Error, ValueError):
    """A file is not what it claims to be."""


class DTypeError(Error, TypeError):
    """An operation does not take this dtype."""


class IndexRangeError(Error, IndexError):
    """An index is outside its dimension."""


class DivideByZeroError(Error, ZeroDivisionError):
    """An integer was divided by zero."""


class OutOfMemoryError(Error, MemoryError):
    """A device is full. It stays usable."""


class NotFoundError(FileNotFoundError, Error):
    """A file or a model does not exist."""


class AccessError(PermissionError, Error):
    """A file may not be read or written."""


class DeviceError(Error):
    """A device is missing, lost or unable, or the operands are on different ones."""


class StrictError(Error):
    """A host fallback or a layout copy was needed under `strict`."""


class ForkError(Error):
    """The process was forked from one that had used ingot."""
