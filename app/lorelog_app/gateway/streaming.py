"""Responses that stay open."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Mapping
from contextlib import aclosing, suppress
from typing import Any, NoReturn

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from lorelog.errors import LorelogError, UnavailableError
from lorelog_app.gateway.visit import Gateway

_LAST_WORD_PATIENCE = 2.0


async def until_one_ends(
    gateway: Gateway, beat: Callable[[], Awaitable[None]], *work: Coroutine[Any, Any, None]
) -> None:
    """Runs the work side by side, with a heartbeat. Raises `UnavailableError` when the gateway stops."""
    tasks = [asyncio.create_task(each) for each in (*work, _beat_until_stopped(gateway, beat))]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        next(task for task in tasks if task in done).result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _beat_until_stopped(gateway: Gateway, beat: Callable[[], Awaitable[None]]) -> NoReturn:
    while not gateway.stopping.is_set():
        with suppress(TimeoutError):
            async with asyncio.timeout(gateway.settings.http_heartbeat):
                await gateway.stopping.wait()
                break
        await briefly(beat())
    raise UnavailableError("the gateway is stopping: connect again")


async def briefly(sending: Awaitable[None]) -> None:
    """For what is not worth waiting for, if the client has stopped reading."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_LAST_WORD_PATIENCE):
            await sending


class EventStream(Response):
    """Server-sent events. The next chunk is asked for once the last is on its way, so nothing piles up here."""

    def __init__(
        self,
        gateway: Gateway,
        chunks: AsyncGenerator[bytes, None],
        failure: Callable[[LorelogError], bytes],
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """`failure` gives the last chunk of a stream that cannot go on."""
        self._gateway, self._chunks, self._failure = gateway, chunks, failure
        self.media_type, self.status_code = "text/event-stream", 200
        self.init_headers({"cache-control": "no-store, no-transform", "x-accel-buffering": "no", **(headers or {})})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        def write(body: bytes, *, more: bool = True) -> Awaitable[None]:
            return send({"type": "http.response.body", "body": body, "more_body": more})

        async def pump() -> None:
            async with aclosing(self._chunks) as chunks:
                async for chunk in chunks:
                    await write(chunk)

        async def until_gone() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        last = b""
        try:
            if scope["method"] != "HEAD":
                await write(b":\n\n")
                await until_one_ends(self._gateway, lambda: write(b":\n\n"), pump(), until_gone())
        except LorelogError as error:
            last = self._failure(error)
        await write(last, more=False)


def data(json: bytes) -> bytes:
    return b"data: %s\n\n" % json
