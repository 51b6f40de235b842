"""A plain HTTP port for an orchestrator's probes. It needs no token, so nothing served here may hold users' data."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus

from lorelog_common.serving.sockets import bound

_PATIENCE = 10.0


@dataclass(frozen=True)
class Answer:
    body: bytes
    status: HTTPStatus = HTTPStatus.OK
    content_type: str = "text/plain; charset=utf-8"


Pages = Mapping[str, Callable[[], Awaitable[Answer]]]
"""By path."""


@asynccontextmanager
async def serving_probes(address: str, pages: Pages) -> AsyncIterator[int]:
    """Gives the port."""
    listener = bound(address)
    with closing(await asyncio.start_server(partial(_answer, pages), sock=listener)):
        yield listener.getsockname()[1]


async def _answer(pages: Pages, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError, EOFError, asyncio.LimitOverrunError):
        async with asyncio.timeout(_PATIENCE):
            method, _, rest = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").partition(" ")
            page = pages.get(rest.partition(" ")[0].partition("?")[0]) if method in ("GET", "HEAD") else None
            answer = await page() if page else Answer(f"GET {', '.join(pages)}\n".encode(), HTTPStatus.NOT_FOUND)
            head = (
                f"HTTP/1.1 {answer.status.value} {answer.status.phrase}\r\nContent-Type: {answer.content_type}\r\n"
                f"Content-Length: {len(answer.body)}\r\nConnection: close\r\n\r\n"
            )
            writer.write(head.encode() + (b"" if method == "HEAD" else answer.body))
            await writer.drain()
