"""One run: offer the load, read it back, remove it."""

import asyncio
import secrets
import time
from array import array
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from lorelog.aio import Client
from lorelog.errors import LorelogError, NotFoundError
from lorelog_app.bench.agents import Agents
from lorelog_app.bench.ledger import violations
from lorelog_app.bench.meter import Counting, Meter
from lorelog_app.bench.plan import Plan
from lorelog_app.bench.report import Latency, Report

Progress = Callable[[str, int, int], object]
"""Told the stage, how much of it is done, and out of how much."""

_PROGRESS_EVERY = 0.2
_STARTS_AT_ONCE = 200


class Bench:
    """`run` does it all. The stages are public, for a caller who has something to do between them."""

    def __init__(self, client: Client, plan: Plan, progress: Progress = lambda *_: None) -> None:
        self._client, self._plan, self._progress = client, plan, progress
        self.meter = Meter()
        self.agents = Agents(client, plan, self.meter, f"bench-{secrets.token_hex(4)}")
        self._lags: array[float] = array("d")
        self._finished = self._in_flight = self._not_sent = 0
        self._took = plan.seconds

    @asynccontextmanager
    async def prepared(self) -> AsyncIterator[None]:
        """A wrong address or token fails before anything is written. Leaving removes the data, after an error too."""
        await self._client.sessions(user=self.agents.users[0], limit=1)
        if not self._plan.keep:
            await self._client.forget(user=self.agents.users[0])
        try:
            await self.agents.warm_up()
            yield
        finally:
            if not self._plan.keep:
                await self._remove()

    async def run(self) -> Report:
        async with self.prepared():
            await self.offer()
            return await self.check()

    async def offer(self) -> None:
        """Arrivals keep to their timetable however slow the answers are."""
        rpc, plan = self._client.rpc, self._plan
        plain, rpc.transport = rpc.transport, Counting(rpc.transport, self.meter.refusals)
        start = time.monotonic()
        reporter = asyncio.create_task(self._report_progress())
        try:
            async with asyncio.TaskGroup() as arrivals:
                for number in range(plan.arrivals):
                    due = start + number / plan.rate
                    while (wait := due - time.monotonic()) > 0:  # a timer may fire a little early
                        await asyncio.sleep(max(wait, 0.001))
                    if number % _STARTS_AT_ONCE == 0:
                        await asyncio.sleep(0)  # a generator that is behind must still take its answers
                    if self._in_flight < plan.max_in_flight:
                        self._in_flight += 1
                        arrivals.create_task(self._arrive(number, due))
                    else:
                        self._not_sent += 1
            self._took = max(time.monotonic() - start, plan.seconds)
            await self.agents.settle()
        finally:
            reporter.cancel()
            await self.agents.stop()
            rpc.transport = plain

    async def check(self) -> Report:
        found, checked = [], 0
        for done, ledger in enumerate(self.agents.ledgers):
            self._progress("Reading back", done, len(self.agents.ledgers))
            try:
                events = [event.raw async for event in (await self._client.get_session(ledger.session)).events()]
            except NotFoundError:
                found.append(f"{ledger.session}: the session is lost")
            except LorelogError as error:
                found.append(f"this and the later sessions could not be read back: {ledger.session} ({error})")
                break
            else:
                found += violations(ledger, events)
                checked += len(events)
        return Report(
            plan=self._plan,
            users=self.agents.users,
            offered=self._plan.arrivals,
            finished=self._finished,
            not_sent=self._not_sent,
            achieved_rate=round(self._finished / self._took, 2),
            operations=self.meter.latencies(),
            generator_lag=Latency.of(self._lags),
            refusals=dict(self.meter.refusals),
            errors=dict(self.meter.errors),
            events_checked=checked,
            violations=found,
        )

    async def _remove(self) -> None:
        users = self.agents.users
        for done, user in enumerate(users):
            self._progress("Removing its data", done, len(users))
            try:
                await self._client.forget(user=user)
            except LorelogError as error:
                left = f"{user} to {users[-1]}"
                raise type(error)(f"the data of the users {left} remains, for `lorelog forget`: {error}") from None

    async def _arrive(self, number: int, due: float) -> None:
        self._lags.append(time.monotonic() - due)
        try:
            await self.agents.arrive(number, due)
            self._finished += 1
        except LorelogError as error:
            self.meter.error(error)
        finally:
            self._in_flight -= 1

    async def _report_progress(self) -> None:
        while True:
            self._progress("Under load", len(self._lags) - self._in_flight + self._not_sent, self._plan.arrivals)
            await asyncio.sleep(_PROGRESS_EVERY)
