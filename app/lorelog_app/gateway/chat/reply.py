"""One turn's reply: what the log has of it so far, and then the rest as it comes."""

import asyncio
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from dataclasses import dataclass, field

from lorelog.errors import NotFoundError
from lorelog.times import SECOND
from lorelog.v1 import events_pb2 as pb
from lorelog.v1.session_pb2 import ReadEventsRequest
from lorelog_app.gateway.chat.turns import Answered, Asked, Ended, Merged, Part, Turns, is_request
from lorelog_app.gateway.log import Log
from lorelog_app.gateway.wire import view_of

_MOST_OVERLAPS = 10
"""How many turns, each sent while a run was live, the search for a quiet moment goes back through."""


@dataclass
class Reply:
    log: Log
    turns: Turns
    turn: int
    read_through: int
    backlog: list[Part] = field(default_factory=list)
    shown_through: int = 0
    """The last event that the client has already, if it is continuing after an approval."""

    @classmethod
    async def to_request(cls, log: Log, agent: str, seq: int) -> "Reply":
        """The reply to the user's message at `seq`, from its start."""
        reply = cls(log, Turns(agent), seq, await _quiet_moment(log, agent, seq))
        await reply._catch_up(max(seq, log.info.head))
        return reply

    @classmethod
    async def after_approval(cls, log: Log, agent: str, keys: Iterable[str]) -> "Reply":
        """The reply that stopped to ask for these, from the last of its requests."""
        found = [each.raw for key in keys for each in await log.session.select(ReadEventsRequest(approvals_of=key))]
        asked = max((event.seq for event in found if event.control.HasField("approval_request")), default=0)
        reply, _ = await cls._current_at(log, agent, asked) if asked else (None, 0)
        if reply is None:
            raise NotFoundError("the agent has not asked for that approval")
        reply.backlog, reply.shown_through = [], asked
        await reply._catch_up(max(log.info.head, *(event.seq for event in found)))
        return reply

    @classmethod
    async def in_progress(cls, log: Log, agent: str, now_us: int, patience: float) -> "Reply | None":
        """A reply is in progress while its agent runs, or may still be expected to start."""
        reply, last_us = await cls._current_at(log, agent, log.info.head)
        return reply if reply and (reply.turns.run_id or now_us - last_us < patience * SECOND) else None

    @classmethod
    async def _current_at(cls, log: Log, agent: str, seq: int) -> tuple["Reply | None", int]:
        """The turn being answered at `seq`, and when it last moved."""
        turns, last_us = Turns(agent), 0
        backlogs: dict[int, list[Part]] = {}
        async for event in log.forwards(await _quiet_moment(log, agent, seq), seq):
            for turn, part in turns.read(event):
                last_us = event.time_us
                backlogs.setdefault(turn, []).append(part)
                if isinstance(part, Ended | Merged):
                    del backlogs[turn]
        current = turns.current
        return cls(log, turns, current, seq, backlogs.get(current, [])) if current else None, last_us

    async def _catch_up(self, through: int) -> None:
        async for event in self.log.forwards(self.read_through, through):
            self.backlog += self._read(event)
            if self.backlog and isinstance(self.backlog[-1], Ended):
                return

    def _read(self, event: pb.Event) -> list[Part]:
        self.read_through, parts = event.seq, []
        for turn, part in self.turns.read(event):
            if turn == self.turn and isinstance(part, Merged):
                self.turn = part.turn
            elif turn == self.turn:
                parts.append(part)
        return parts

    async def parts(self, patience: float) -> AsyncGenerator[list[Part], None]:
        """In batches. The last part is `Ended`, which also comes when the agent stops to ask for an approval."""
        batch = _through_the_end(self.backlog)
        self.backlog = []
        async with aclosing(self.log.pages(self.read_through)) as pages:
            while True:
                yield batch
                if batch and isinstance(batch[-1], Ended):
                    return
                try:
                    async with asyncio.timeout(None if self.turns.run_id else patience):
                        page = await anext(pages, None)
                except TimeoutError:
                    batch = [Ended("failed", f"no agent answered within {patience:g} seconds. The message is stored")]
                    continue
                if page is None:
                    batch = [Ended("failed", "the session was sealed")]
                else:
                    batch = _through_the_end([part for event in page for part in self._read(event)])


def _through_the_end(parts: list[Part]) -> list[Part]:
    """An approval that has its answer already, or can get none, does not stop the reply."""
    settled = {part.key for part in parts if isinstance(part, Answered)}
    over = any(isinstance(part, Ended) for part in parts)
    for at, part in enumerate(parts, 1):
        if isinstance(part, Ended):
            return parts[:at]
        if isinstance(part, Asked) and part.key not in settled and not over:
            return [*parts[:at], Ended("asking")]
    return parts


async def _quiet_moment(log: Log, agent: str, seq: int) -> int:
    """A place before the turn at `seq` where the agent had no run, so that reading from there misses nothing."""
    for _ in range(_MOST_OVERLAPS):
        request = await _last_request(log, seq)
        if not (seq := await _live_run_start(log, agent, request)):
            return max(request - 1, 0)
    return seq - 1


async def _last_request(log: Log, through: int) -> int:
    async for event in log.backwards(through, ["message"]):
        if is_request(event, view_of(event)):
            return event.seq
    return 0


async def _live_run_start(log: Log, agent: str, at: int) -> int:
    async for event in log.backwards(at, ["run"]):
        if event.author == agent:
            return event.seq if event.run.phase == pb.RUN_PHASE_STARTED else 0
    return 0


async def history(log: Log, agent: str, through: int, most: int) -> dict[int, list[Part]]:
    """The latest turns, oldest first."""
    turns = Turns(agent)
    parts: dict[int, list[Part]] = {}
    for event in await log.latest(most, through, ["message", "control", "run"]):
        for turn, part in turns.read(event):
            parts.setdefault(turn, []).append(part)
    return parts
