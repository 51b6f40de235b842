"""The sync twin of the client."""

import functools
from collections.abc import Callable
from typing import ParamSpec, Self

from lorelog import aio
from lorelog.sync.bridge import blocking, wait, wrapping
from lorelog.sync.memory import MemoryCalls
from lorelog.sync.session import twin_of

P = ParamSpec("P")


class Client(MemoryCalls):
    """It may be shared between threads."""

    def __init__(self, twin: aio.Client) -> None:
        self._aio = self.aio = twin

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    close = blocking(aio.Client.close)
    session = wrapping(aio.Client.session, twin_of)
    get_session = wrapping(aio.Client.get_session, twin_of)
    sessions = blocking(aio.Client.sessions)


def _connecting(connect_async: Callable[P, aio.Client]) -> Callable[P, Client]:
    @functools.wraps(connect_async)
    def connect(*args: P.args, **kwargs: P.kwargs) -> Client:
        return Client(wait(connect_async(*args, **kwargs)))

    return connect


connect = _connecting(aio.connect)
