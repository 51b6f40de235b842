"""A reply that watchers see as it is written."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

from lorelog import entries, exactjson, formats, ids
from lorelog.aio.writer import Turn
from lorelog.errors import InvalidInputError, LorelogError, RunCancelledError
from lorelog.v1 import events_pb2 as pb

_MOST_UNSENT = 256_000
"""In characters. Past this, `write` waits for the service."""


class Reply:
    """Text that is written while one delta is on its way goes into the next, so a fast model costs few events."""

    def __init__(self, send: Callable[[Sequence[pb.Event]], Awaitable[int]], turn: Turn) -> None:
        self.id = ids.random_id()
        self._send, self._turn, self._answers = send, turn, turn.answers
        self._pieces: list[str] = []
        self._sent = self._unsent_size = 0
        self._sender: asyncio.Task[None] | None = None
        self._failure: LorelogError | None = None
        self._ended = False

    @property
    def text(self) -> str:
        """All that has been written."""
        return exactjson.join_text(self._pieces)

    async def write(self, text: str) -> None:
        """Adds text, without waiting for it to be stored. Raises `RunCancelledError` once the run is cancelled."""
        if not isinstance(text, str):
            raise InvalidInputError(f"a reply is written as text, not as {type(text).__name__}")
        self._check()
        if text:
            self._pieces.append(text)
            self._unsent_size += len(text)
            self._sender = self._sender or asyncio.create_task(self._send_deltas())
        await (self.flush() if self._unsent_size > _MOST_UNSENT else asyncio.sleep(0))

    async def flush(self) -> None:
        """Waits until what has been written is durable."""
        if self._sender:
            await asyncio.shield(self._sender)
        self._check()

    async def finish(self, message: Any = None) -> int:
        """Ends the stream with this message or provider's reply, or else with its text. Returns the `seq`."""
        return await self._end(message, partial=False)

    async def close(self, *, cut_short: bool) -> None:
        if self._ended:
            return
        if not cut_short:
            await self.finish()
        elif self._pieces:
            with suppress(LorelogError):  # the service ends the stream when the run ends
                await self._end(None, partial=True)

    async def _end(self, message: Any, *, partial: bool) -> int:
        events = [] if message is None else entries.to_events(message, self._answers)
        events = events or entries.to_events({"role": "assistant", "content": self.text}, self._answers)
        views = [formats.read(exactjson.loads(event.json), event.message.format) for event in events]
        spoken = next((event for event, view in zip(events, views, strict=True) if view.text), events[-1])
        spoken.message.stream_id, spoken.message.partial = self.id, partial
        await self.flush()
        seq = await self._send(events)
        self._ended, self._turn.answered = True, self._answers
        return seq

    def _check(self) -> None:
        if self._ended:
            raise InvalidInputError("the reply is finished")
        if self._failure:
            raise self._failure
        if self._turn.cancelled:
            raise RunCancelledError(f"the run {self._turn.run_id} was cancelled")

    async def _send_deltas(self) -> None:
        try:
            while unsent := self._pieces[self._sent :]:
                self._sent, self._unsent_size = len(self._pieces), 0
                delta = pb.Delta(stream_id=self.id, answers=self._answers)
                json = exactjson.dumps(exactjson.join_text(unsent))
                await self._send([pb.Event(id=ids.event_id(), json=json, delta=delta)])
        except LorelogError as error:
            self._failure = error
        finally:
            self._sender = None
