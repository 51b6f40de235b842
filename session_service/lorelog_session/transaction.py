"""What an operation works with, inside a shard's commit or read."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from lorelog.errors import ConflictError, NotFoundError, UnavailableError
from lorelog.v1.events_pb2 import Event
from lorelog_common.caller import Caller
from lorelog_session.kinds import kind_of
from lorelog_session.leases import Leases
from lorelog_session.rules.runs import LeaseEnd
from lorelog_session.settings import SessionSettings
from lorelog_session.store.log import Log
from lorelog_session.store.store import Store


class NamesSession(Protocol):
    @property
    def session_id(self) -> str: ...

    @property
    def incarnation(self) -> str: ...


@dataclass(slots=True)
class Transaction:
    store: Store
    leases: Leases
    settings: SessionSettings
    now_us: int
    origin: int

    def open(self, request: NamesSession, caller: Caller, known_head: int = 0) -> Log:
        """The session that a request names, if it is the caller's to reach."""
        log = self.store.find(caller.tenant, request.session_id)
        if log is None or request.incarnation not in ("", log.incarnation):
            why = "was deleted" if request.incarnation else "does not exist"
            raise NotFoundError(f"the session {request.session_id!r} {why}")
        if caller.user is not None:
            caller.require_user(log.user)
        if log.head < known_head:
            raise UnavailableError(
                f"this replica has {log.head} events of a session known to have {known_head}. "
                "If a backup was restored, open the session again"
            )
        return log

    def add(self, log: Log, event: Event, kind: str) -> int:
        """Numbers, times and stores the session's next event."""
        if log.status.restoring:
            raise ConflictError(f"the session {log.id!r} is half copied: run `lorelog copy` again to finish it")
        event.seq = seq = log.head + 1
        event.time_us = max(self.now_us, log.status.time_us)
        self.store.add(log, event, kind, self.origin)
        return seq

    def extend(self, log: Log, events: Iterable[Event]) -> None:
        for event in events:
            self.add(log, event, kind_of(event))

    def lease_end(self, log: Log) -> LeaseEnd:
        return partial(self.leases.end_us, log.incarnation)
