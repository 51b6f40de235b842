"""The interface of a topic. protos/lorelog/v1/topics.proto has the records."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NoReturn, Protocol


class TopicName(StrEnum):
    """Each follows the topic prefix, which is `lorelog.` by default."""

    HAND_OFFS = "session.handoffs"
    EXTRACTED = "memory.extracted"
    CHANGES = "memory.changes"
    DEAD_LETTERS = "dead-letters"


@dataclass(frozen=True, slots=True)
class Record:
    key: str
    """Opaque, since keys outlive values. Records with one key are stored in order."""
    value: bytes
    headers: Mapping[str, str] = field(default_factory=dict)


Handler = Callable[[Record], Awaitable[None]]


class Topic(Protocol):
    async def publish(self, records: Sequence[Record]) -> None:
        """Returns once they are durable. Raises `UnavailableError`, or `LimitError` for one that is too large."""
        ...

    async def consume(self, group: str, handle: Handler, *, concurrency: int = 1) -> NoReturn:
        """Gives each record to one member of the group, at least once, until cancelled.

        Up to `concurrency` records are handled at once, in no order if that is above 1. A record is done when
        `handle` returns; if it raises, it is called again after a pause. Outages are waited out.
        """
        ...

    async def erase(self, matches: Callable[[Record], bool]) -> float:
        """Removes matching records. Returns the seconds within which their bytes are gone: 0 if they are now."""
        ...


class Topics(Protocol):
    def __getitem__(self, name: TopicName) -> Topic: ...
