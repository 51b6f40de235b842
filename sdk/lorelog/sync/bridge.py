"""Making the async client's methods block."""

import functools
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager, contextmanager
from typing import Any, Concatenate, ParamSpec, TypeVar

from lorelog import background

P = ParamSpec("P")
T = TypeVar("T")
U = TypeVar("U")


def wait(awaitable: Awaitable[T]) -> T:
    async def work() -> T:
        return await awaitable

    return background.wait(work())


def blocking(
    method: Callable[Concatenate[Any, P], Awaitable[T]],
) -> Callable[Concatenate[Any, P], T]:
    """The twin of an async method, for a class that holds the async object as `_aio`."""
    return wrapping(method, lambda result: result)


def wrapping(
    method: Callable[Concatenate[Any, P], Awaitable[T]], wrap: Callable[[T], U]
) -> Callable[Concatenate[Any, P], U]:
    """The twin of one whose result has a sync twin too."""

    @functools.wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> U:
        return wrap(wait(method(self._aio, *args, **kwargs)))

    return call


def iterating(
    method: Callable[Concatenate[Any, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate[Any, P], Generator[T, None, None]]:
    @functools.wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Generator[T, None, None]:
        return _iterate(method(self._aio, *args, **kwargs))

    return call


def _iterate(items: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    """A generator that is dropped is closed by the loop that it ran on, so this needs no clean-up."""
    while True:
        try:
            yield wait(anext(items))
        except StopAsyncIteration:
            return


def entering(
    method: Callable[Concatenate[Any, P], AbstractAsyncContextManager[T]], wrap: Callable[[Any, T], U]
) -> Callable[Concatenate[Any, P], AbstractContextManager[U]]:
    """The twin of one that is used in `async with`. `wrap` is given the sync object too."""

    @contextmanager
    @functools.wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Iterator[U]:
        manager = method(self._aio, *args, **kwargs)
        entered = wait(manager.__aenter__())
        try:
            yield wrap(self, entered)
        except BaseException as error:
            # A stand-in crosses over, since an exit or an interrupt raised there would stop the loop.
            stand_in = RuntimeError(type(error).__name__)
            wait(manager.__aexit__(RuntimeError, stand_in, None))
            raise
        wait(manager.__aexit__(None, None, None))

    return call
