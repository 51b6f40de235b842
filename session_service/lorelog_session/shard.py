"""One store with its journal, and the loop that commits whatever writes have arrived."""

import asyncio
import sqlite3
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any, TypeVar

from lorelog.errors import LimitError, LorelogError, UnavailableError
from lorelog.v1.events_pb2 import RUN_PHASE_STARTED, Event
from lorelog_common import metrics
from lorelog_common.clock import Clock
from lorelog_common.limits import MIB
from lorelog_common.shedding import overloaded
from lorelog_common.tasks import to_the_end
from lorelog_session.journal import Journal
from lorelog_session.leases import Leases
from lorelog_session.settings import SessionSettings
from lorelog_session.signals import Signals
from lorelog_session.store.log import Log
from lorelog_session.store.store import Changes, Store
from lorelog_session.transaction import Transaction

T = TypeVar("T")
Operation = Callable[[Transaction], T]
OnHandOff = Callable[[Log, Event], None]
"""Told of each hand-off once it is committed."""

_BATCH_CALLS = 1000
_BATCH_BYTES = MIB
"""A commit takes calls up to this size in all, or one larger call."""


@dataclass(slots=True)
class _Write:
    operation: Operation[Any]
    size: int
    answer: asyncio.Future[Any]
    queued: float


class _Spoiled(Exception):
    """A call failed after it had written something, so the transaction must be made again without it."""


class Shard:
    """Serves the sessions of one partition for as long as this process owns it."""

    def __init__(
        self, store: Store, journal: Journal, settings: SessionSettings, clock: Clock, on_hand_off: OnHandOff
    ) -> None:
        self.store, self.journal = store, journal
        self.appended, self.restated = Signals(), Signals()
        """By incarnation: any new event, and any that was more than a plain write."""
        self._on_hand_off = on_hand_off
        self._settings, self._clock = settings, clock
        self._leases = Leases(clock())
        self._queue: deque[_Write] = deque()
        self._queued_bytes = 0
        self._committer: asyncio.Task[None] | None = None
        self._lock = asyncio.Lock()  # held while a transaction is open, so that nobody reads what may not last
        self._closed = False
        self._loop = asyncio.get_running_loop()

    def write(self, operation: Operation[T], size: int = 0) -> asyncio.Future[T]:
        """Runs an operation in the next commit, in order of arrival. It may be run more than once."""
        self._require_open()
        limits, now = self._settings, perf_counter()
        if self._queue and (
            len(self._queue) >= limits.max_queued_calls
            or self._queued_bytes > limits.max_queued_bytes
            or now - self._queue[0].queued > limits.max_queue_wait
        ):
            raise overloaded("session")
        answer: asyncio.Future[T] = self._loop.create_future()
        self._queue.append(_Write(operation, size, answer, now))
        self._queued_bytes += size
        if self._committer is None:
            self._committer = self._loop.create_task(self._drain())
        return answer

    async def read(self, operation: Operation[T], *, confirmed: bool = True) -> T:
        """Runs an operation on what is committed. Unless `confirmed`, a deposed owner may answer from the past."""
        if confirmed:
            await self.journal.confirm()
        async with self._lock:
            self._require_open()
            try:
                self.journal.prepare()
                return operation(self._transaction())
            except sqlite3.Error as error:
                raise _store_error(error) from error
            finally:
                self.store.cursors.release()

    async def scrub(self) -> int:
        return await asyncio.shield(self.between_commits(self.journal.scrub))  # its thread cannot be called back

    async def between_commits(self, work: Callable[[], Awaitable[T]]) -> T:
        async with self._lock:
            self._require_open()
            try:
                self.journal.prepare()
                return await work()
            except sqlite3.Error as error:
                raise _store_error(error) from error

    async def close(self) -> None:
        """Commits what is queued, and turns away everything after it. The store stays open."""
        self._closed = True
        await to_the_end(self._finish())

    async def _finish(self) -> None:
        if self._committer:
            await self._committer
        async with self._lock:
            self.appended.wake_all()
            self.restated.wake_all()

    def _require_open(self) -> None:
        if self._closed:
            raise UnavailableError("this replica no longer serves the session")

    def _transaction(self) -> Transaction:
        return Transaction(self.store, self._leases, self._settings, self._clock(), self.journal.origin)

    async def _drain(self) -> None:
        try:
            while self._queue:
                async with self._lock:
                    await self._commit(self._take())
                if self._queue:
                    await asyncio.sleep(0)  # lets answers leave and reads through
        finally:
            self._committer = None

    def _take(self) -> list[_Write]:
        batch, size = [self._queue.popleft()], 0
        size += batch[0].size
        while self._queue and len(batch) < _BATCH_CALLS and size + self._queue[0].size <= _BATCH_BYTES:
            batch.append(self._queue.popleft())
            size += batch[-1].size
        self._queued_bytes -= size
        return batch

    async def _commit(self, batch: list[_Write]) -> None:
        refused: dict[int, Exception] = {}
        results: dict[int, Any] = {}
        written, started = False, perf_counter()
        try:
            while True:
                try:
                    self.journal.prepare()
                    with self.store.transaction() as changes:
                        self._run(batch, changes, results, refused)
                        await self.journal.write(changes)
                        written = True
                    break
                except _Spoiled:
                    continue
        except Exception as error:  # every caller must hear of it, whatever it is
            if isinstance(error, LimitError) and len(batch) > 1:  # too large for the journal: find whose fault it is
                await self._commit(batch[: len(batch) // 2])
                await self._commit(batch[len(batch) // 2 :])
                return
            failure = _store_error(error) if isinstance(error, sqlite3.Error) else error
            if written and self.journal.uncommitted():
                failure = UnavailableError(f"the write has landed, but this replica's index failed: {error}")
            refused = dict.fromkeys(range(len(batch)), failure)
        else:
            self._announce(changes)
            metrics.COMMIT_CALLS.observe(len(batch))
            metrics.COMMIT_SECONDS.observe(perf_counter() - started)
            metrics.EVENTS.add(count=len(changes.added))
        for at, write in enumerate(batch):
            if write.answer.done():
                continue
            if at in refused:
                write.answer.set_exception(refused[at])
            else:
                write.answer.set_result(results[at])

    def _run(
        self, batch: list[_Write], changes: Changes, results: dict[int, Any], refused: dict[int, Exception]
    ) -> None:
        transaction, added = self._transaction(), changes.added
        for at, write in enumerate(batch):
            if at in refused or write.answer.done():
                continue
            before = len(added)
            try:
                results[at] = write.operation(transaction)
            except sqlite3.Error:
                raise
            except Exception as error:  # it goes to this caller alone
                refused[at] = error
                if len(added) > before or not isinstance(error, LorelogError):
                    raise _Spoiled from None

    def _announce(self, changes: Changes) -> None:
        if self.appended:
            self.appended.wake({log.incarnation for log, _ in changes.added})
        if changes.restated:
            self.restated.wake(changes.restated)
            for log, event in changes.added:
                if event.run.phase > RUN_PHASE_STARTED:
                    self._leases.drop(log.incarnation, event.run_id)
                elif event.HasField("hand_off"):
                    self._on_hand_off(log, event)


def _store_error(error: sqlite3.Error) -> LorelogError:
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
        return LimitError("the session store's disk is full, and nothing was written")
    return UnavailableError(f"the session store failed: {error}")
