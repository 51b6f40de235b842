"""The simulated clients. Each arrival is one call of `arrive`."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any

from lorelog import exactjson
from lorelog.aio import Client, Run, Session
from lorelog.errors import LorelogError, UnavailableError
from lorelog_app.bench.ledger import Ledger, digest
from lorelog_app.bench.meter import Meter
from lorelog_app.bench.plan import Plan
from lorelog_app.bench.wording import SYSTEM, TOOLS, Wording

_DELTAS = 4


@dataclass
class _Conversation:
    ledger: Ledger
    session: Session | None = None
    floor: asyncio.Lock = field(default_factory=asyncio.Lock)
    unseen: dict[str, float] = field(default_factory=dict)
    """When each message was due, by id, until the watcher has it."""


class Agents:
    def __init__(self, client: Client, plan: Plan, meter: Meter, name: str) -> None:
        self._client, self._plan, self._meter, self._name = client, plan, meter, name
        self._wording = Wording(plan.seed, plan.message_bytes)
        self._numbers = itertools.count()
        self._open: dict[int, _Conversation] = {}
        self._completions: set[asyncio.Task[None]] = set()
        self._watchers: set[asyncio.Task[None]] = set()
        self.users = [f"{name}-user-{number}" for number in range(plan.users)]
        self.ledgers: list[Ledger] = []

    async def warm_up(self) -> None:
        """Keeps first-use costs, such as loading the model, out of the figures."""
        if self._plan.uses_memory:
            await self._client.remember("I prefer aisle seats.", user=self.users[0])
            await self._client.recall("Which seat?", user=self.users[0])
        if self._plan.workload == "appends":
            for seat in range(self._plan.sessions):
                await self._session(self._seat(seat))

    async def arrive(self, number: int, due: float) -> None:
        plan = self._plan
        round, seat = divmod(number, plan.sessions)
        if plan.workload == "appends":
            talk = self._open[seat]
            message = {"role": "assistant", "content": f"{number} {self._wording.filler()}"}
            await self._append(talk, await self._session(talk), message, due)
            return
        # Seats are out of step, so that sessions end evenly and not in waves.
        last = (round + seat + 1) % plan.turns == 0 or number + plan.sessions >= plan.arrivals
        talk = self._open.get(seat) or self._seat(seat)
        if last:
            del self._open[seat]
        async with talk.floor:
            try:
                await self._meter.timed("turn", self._turn(talk, number, due), due)
            finally:
                if last and talk.session:
                    self._spawn(self._completions, self._complete(talk.session, talk.ledger))

    async def settle(self) -> None:
        """Waits for the last completions, and then for watchers to see them."""
        await asyncio.gather(*self._completions)
        if self._watchers and all(ledger.completed for ledger in self.ledgers):
            _, behind = await asyncio.wait(self._watchers, timeout=self._client.rpc.timeout)
            for _ in behind:
                self._meter.error(UnavailableError("a watcher did not get to its session's end in time"))

    async def stop(self) -> None:
        tasks = [*self._completions, *self._watchers]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _seat(self, seat: int) -> _Conversation:
        number = next(self._numbers)
        talk = self._open[seat] = _Conversation(Ledger(f"{self._name}-{number}", self.users[number % len(self.users)]))
        return talk

    async def _session(self, talk: _Conversation) -> Session:
        if talk.session is None:
            opening = self._client.session(talk.ledger.session, user=talk.ledger.user, remember=self._plan.uses_memory)
            talk.session = await self._meter.timed("open", opening)
            self.ledgers.append(talk.ledger)
            if self._plan.workload != "appends":
                self._spawn(self._watchers, self._watch(talk.session, talk))
        return talk.session

    async def _turn(self, talk: _Conversation, number: int, due: float) -> None:
        timed, wording, session = self._meter.timed, self._wording, await self._session(talk)
        question, id = wording.question(), f"turn-{number}"
        talk.unseen[id] = due
        await self._append(talk, session, {"role": "user", "content": f"{wording.fact()} {question}"}, due, id)
        if self._plan.uses_memory:
            await timed("recall", self._client.recall(question, user=talk.ledger.user))
        async with session.run(takeover=True) as run:  # a turn that failed may have left its run open
            await timed("context", run.context(8000 + self._plan.message_bytes, system=SYSTEM, tools=TOOLS))
            for message in wording.tool_round(f"call_{number}"):
                await self._append(talk, run, message)
            text = f"{number} {wording.filler()}"
            await self._record(talk, "reply", lambda: _stream(run, text), {"role": "assistant", "content": text})

    async def _append(
        self, talk: _Conversation, to: Session | Run, message: Any, due: float | None = None, id: str | None = None
    ) -> None:
        await self._record(talk, "append", lambda: to.append(message, id=id), message, due)

    async def _record(
        self,
        talk: _Conversation,
        operation: str,
        write: Callable[[], Awaitable[int]],
        message: Any,
        due: float | None = None,
    ) -> None:
        after = talk.ledger.highest
        talk.ledger.acknowledge(await self._meter.timed(operation, write(), due), exactjson.dumps(message), after)

    async def _watch(self, session: Session, talk: _Conversation) -> None:
        async with aclosing(session.watch()) as events:
            async for event in events:
                talk.ledger.watched.append((event.seq, digest(event.raw.json)))
                if (due := talk.unseen.pop(event.id, None)) is not None:
                    self._meter.add("delivery", due)
        talk.ledger.watch_ended = True

    async def _complete(self, session: Session, ledger: Ledger) -> None:
        began = time.monotonic()
        await self._meter.timed("complete", session.complete())
        ledger.completed = True
        if self._plan.uses_memory:
            compacting = session.complete(wait=True, timeout=self._plan.compaction_timeout)
            await self._meter.timed("compaction", compacting, began)
            ledger.compacted = True

    def _spawn(self, tasks: set[asyncio.Task[None]], work: Awaitable[None]) -> None:
        async def counted() -> None:
            try:
                await work
            except LorelogError as error:
                self._meter.error(error)

        task = asyncio.create_task(counted())
        tasks.add(task)
        task.add_done_callback(tasks.discard)


async def _stream(run: Run, text: str) -> int:
    size = -(-len(text) // _DELTAS)
    async with run.stream() as reply:
        for start in range(0, len(text), size):
            await reply.write(text[start : start + size])
            await reply.flush()
        return await reply.finish()
