"""The interface of a topic. protos/lorelog/v1/topics.proto has the records."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NoReturn, Protocol

TYPE_HEADER = "lorelog-type"
VERSION_HEADER = "lorelog-version"
VERSION = "1"
REPLAY_HEADER = "lorelog-replay"
"""Marks a hand-off that was a dead letter."""

EVENTS = "session.events"
"""The session log on Kafka. It is no queue, so it has no `TopicName`."""


class TopicName(StrEnum):
    """Each follows the topic prefix, which is `lorelog.` by default."""

    HAND_OFFS = "session.handoffs"
    EXTRACTED = "memory.extracted"
    CHANGES = "memory.changes"
    DEAD_LETTERS = "dead-letters"


GROUPS: Mapping[str, str] = {
    TopicName.HAND_OFFS: "compactor",
    TopicName.EXTRACTED: "memory",
    TopicName.DEAD_LETTERS: "replay",
}
"""The one group of each queue."""

RECORD_TYPES = {
    TopicName.HAND_OFFS: "lorelog.v1.HandOffRecord",
    TopicName.EXTRACTED: "lorelog.v1.ExtractedRecord",
    TopicName.CHANGES: "lorelog.v1.MemoryChange",
    TopicName.DEAD_LETTERS: "lorelog.v1.DeadLetter",
}


@dataclass(frozen=True, slots=True)
class Record:
    key: str
    """Opaque, since keys outlive values. Records with one key are stored in order."""
    value: bytes
    headers: Mapping[str, str] = field(default_factory=dict)
    """`publish` adds the type and version headers."""


def headers_for(name: TopicName, record: Record) -> dict[str, str]:
    return {TYPE_HEADER: RECORD_TYPES[name], VERSION_HEADER: VERSION, **record.headers}


Handler = Callable[[Record], Awaitable[None]]


class Topic(Protocol):
    """Hand-offs, extracted records and dead letters are queues, each with one group. Changes may have many."""

    async def publish(self, records: Sequence[Record]) -> None:
        """Returns once they are durable. Raises `UnavailableError`, or `LimitError` for one that is too large."""
        ...

    async def consume(self, group: str, handle: Handler, *, concurrency: int = 1) -> NoReturn:
        """Gives each record to one member of the group, at least once, until cancelled.

        Up to `concurrency` records are handled at once, in no order if that is above 1. A record is done when
        `handle` returns; if it raises, it is called again after a pause. Outages are waited out.
        """
        ...

    async def drain(self, group: str, handle: Handler) -> int:
        """Handles what the group has not done yet, one by one, and returns how many. An error stops it."""
        ...

    def read(self, group: str | None = None, *, follow: bool = False) -> AsyncGenerator[Record, None]:
        """Gives the records that are kept, or those that the group has not done, and marks none as done."""
        ...

    async def lag(self, *groups: str) -> dict[str, int]:
        """How many records wait for each of these groups, and for any other that has consumed this topic."""
        ...

    async def erase(self, matches: Callable[[Record], bool]) -> float:
        """Removes matching records. Returns the seconds within which their bytes are gone: 0 if they are now.

        Kafka cannot remove one record of such a topic: it stays until retention takes it, and may be delivered.
        """
        ...


class Topics(Protocol):
    def __getitem__(self, name: TopicName) -> Topic: ...

    def claim(self, role: str, *, shared: bool, refusal: str) -> AbstractAsyncContextManager[None]:
        """Holds a role on these topics, alone or with others who share it. Else raises `SetupError(refusal)`."""
        ...
