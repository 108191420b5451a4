"""What no_grad, strict and their like return."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Generator
from typing import Any, TypeVar, cast

from ._library import setting

_F = TypeVar("_F", bound=Callable[..., Any])


class Mode:
    """A with statement or a decorator. A generator that it decorates has it while it runs, and not between values."""

    def __init__(self, field: int, value: object) -> None:
        self._new = functools.partial(setting, field, value)
        self._entered: list[contextlib.AbstractContextManager[None]] = []

    def __enter__(self) -> None:
        self._entered.append(self._new())
        self._entered[-1].__enter__()

    def __exit__(self, *_: object) -> None:
        self._entered.pop().__exit__(None, None, None)

    def __call__(self, function: _F) -> _F:
        if inspect.isasyncgenfunction(function):
            raise TypeError("a mode cannot decorate an async generator; use a with statement between its yields")

        async def coroutine(*args: Any, **kwargs: Any) -> Any:
            with self._new():
                return await function(*args, **kwargs)

        def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            steps = function(*args, **kwargs)
            resume, argument = steps.send, None
            while True:
                try:
                    with self._new():
                        value = resume(argument)
                except StopIteration as end:
                    return end.value
                try:
                    resume, argument = steps.send, (yield value)
                except BaseException as error:  # GeneratorExit too, which closes steps.
                    resume, argument = steps.throw, error

        if inspect.iscoroutinefunction(function):
            return cast(_F, functools.wraps(function)(coroutine))
        if inspect.isgeneratorfunction(function):
            return cast(_F, functools.wraps(function)(generator))
        return self._new()(function)
