"""Calls into the shared library. It is loaded by the first call, since that starts Go's threads."""

import contextlib
import contextvars
import ctypes
import functools
import itertools
import marshal
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar, NoReturn

from . import _errors

_MARSHAL_VERSION = 2  # The one that package bridge reads and writes.
_NO_HANDLE = bytes(8)


class _Reply(ctypes.Structure):
    _fields_ = (("room", ctypes.c_char * 496), ("overflow", ctypes.c_void_p), ("length", ctypes.c_size_t))


class Handle(bytes):
    """Owns a Go value. It is marshalled as its bytes, so a call's arguments keep their values alive."""

    __slots__ = ()

    # These are not globals, which may be gone when the last handles are.
    release: ClassVar[Callable[[bytes], int]]
    owners: ClassVar[dict[int, object]] = {}  # Of the memory that Go has borrowed, by token.

    def __del__(self) -> None:
        if token := type(self).release(self):
            self.give_back(token)

    def __reduce__(self) -> NoReturn:
        raise TypeError("this ingot object belongs to its process, and cannot be pickled or copied deeply")

    @classmethod
    def give_back(cls, token: int, no_handle: bytes = _NO_HANDLE) -> None:
        """Drops the owner with that token, and any others whose memory Go is done with."""
        while token:
            del cls.owners[token]
            token = cls.release(no_handle)


@functools.cache
def library() -> ctypes.CDLL:
    """Returns the library, whose functions release the GIL."""
    path = Path(__file__).with_name("libingot" + {"darwin": ".dylib", "win32": ".dll"}.get(sys.platform, ".so"))
    try:
        loaded = ctypes.CDLL(str(path))
    except OSError as error:
        raise ImportError(f"ingot cannot load its library: {error}; build it with `pip install ./python`") from error
    loaded.ingot_call.argtypes = (ctypes.c_char_p, ctypes.c_size_t, ctypes.POINTER(_Reply))
    loaded.ingot_free.argtypes = (ctypes.c_void_p,)
    # This one is brief and keeps the GIL, which a busy thread would be slow to hand back.
    Handle.release = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_char_p)(("ingot_release", loaded))
    return loaded


# The fields of bridge.mode, in order. Each thread and each asyncio task has its own.
NO_GRAD, STRICT, ANOMALIES, COUNTERS = range(4)
mode = contextvars.ContextVar[tuple[Any, ...]]("ingot.mode", default=(False, False, False, None))


@contextlib.contextmanager
def setting(field: int, value: object) -> Iterator[None]:
    """Changes one field of the mode for a while."""
    now = mode.get()
    before = mode.set((*now[:field], value, *now[field + 1 :]))
    try:
        yield
    finally:
        mode.reset(before)


def call(name: str, *arguments: Any) -> Any:
    """Runs an operation or a service of package bridge. The arguments must be of exactly the built-in types."""
    request, reply = marshal.dumps((name, mode.get(), arguments), _MARSHAL_VERSION), _Reply()
    status = library().ingot_call(request, len(request), reply)
    if status == 0:
        failure, result, token = marshal.loads(reply)
    elif status == 1:
        try:
            failure, result, token = marshal.loads(ctypes.string_at(reply.overflow, reply.length))
        finally:
            library().ingot_free(reply.overflow)
    else:
        raise _errors.ForkError(
            "ingot cannot run in a process that was forked after its first use, since Go's threads do not survive"
            " a fork; start processes with multiprocessing.get_context('spawn'), or fork before using ingot"
        )
    if token:
        Handle.give_back(token)
    if failure:
        kind, message = failure
        raise getattr(_errors, kind)(re.sub(r"(?<=strict scope) at \S+:\d+", "", message))  # A line of the bridge.
    return result


_tokens = itertools.count(1)


def borrow(owner: object, *arguments: object) -> Any:
    """Calls bridge.borrow, and keeps owner for as long as Go uses the memory."""
    token = next(_tokens)
    Handle.owners[token] = owner
    try:
        return call("tensor.Borrow", token, *arguments)
    except _errors.Error:
        del Handle.owners[token]
        raise


def stream(name: str, *arguments: object) -> Iterator[Any]:
    """Yields the values of long work, which Ctrl-C interrupts and closing the iterator cancels."""
    work = Handle(call(name, *arguments))
    try:
        while True:
            value, is_open = call("stream.Next", work)
            if not is_open:
                return
            if value is not None:
                yield value
    finally:
        del work  # A traceback may hold this frame for long.
