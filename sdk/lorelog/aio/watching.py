"""Following a session across dropped connections."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from lorelog.aio.writer import Handle
from lorelog.backoff import pauses
from lorelog.errors import UnauthenticatedError, UnavailableError
from lorelog.events import Event
from lorelog.transport.wire import is_hopeless
from lorelog.v1.session_pb2 import WatchRequest, WatchResponse


async def follow(handle: Handle, after: int) -> AsyncGenerator[Event, None]:
    waits = pauses()
    while True:
        request = WatchRequest(**handle.names(), known_head=handle.known_head, after=after)
        try:
            async with aclosing(handle.rpc.stream(request, WatchResponse)) as pages:
                async for page in pages:
                    for event in page.events:
                        after = handle.saw(event.seq)
                        yield Event(event)
                    waits = pauses()
            return
        except (UnavailableError, UnauthenticatedError) as error:
            # A token that ran out mid-stream may have a successor. One that is refused at the start ends the watch.
            refused = isinstance(error, UnauthenticatedError) and "expired" not in error.metadata
            if refused or handle.rpc.closed or is_hopeless(error):
                raise
        await asyncio.sleep(next(waits))
