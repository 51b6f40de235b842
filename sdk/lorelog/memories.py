"""What the memory calls take and give."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from typing import Any, Literal, cast, get_args

from lorelog import exactjson
from lorelog.errors import InvalidInputError
from lorelog.times import from_us
from lorelog.v1 import claims_pb2, memory_pb2, store_pb2

MemoryType = Literal["semantic", "preference", "episodic", "procedural"]
TYPES: tuple[MemoryType, ...] = get_args(MemoryType)
SKILL_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(?:-[a-z0-9]+)*")


def type_number(name: str) -> claims_pb2.MemoryType.ValueType:
    if name not in TYPES:
        raise InvalidInputError(f"{name!r} is not a type of memory: use one of {', '.join(TYPES)}")
    return cast(claims_pb2.MemoryType.ValueType, TYPES.index(name) + 1)


def type_name(number: int) -> MemoryType:
    return TYPES[number - 1]


def _moment(microseconds: int) -> datetime | None:
    return from_us(microseconds) if microseconds else None


@dataclass(frozen=True, slots=True)
class Source:
    """Where something was said. What was given to `remember` has no session, and `seq` 0."""

    session_id: str
    seq: int
    quote: str
    said_at: datetime
    """In the speaker's own offset from UTC."""
    speaker: str = ""
    agent: str = ""
    document: str = ""

    @classmethod
    def read(cls, sent: claims_pb2.Source) -> "Source":
        said_at = from_us(sent.said_at_us)
        if sent.utc_offset:
            said_at = said_at.astimezone(timezone(timedelta(seconds=sent.utc_offset)))
        return cls(sent.session_id, sent.seq, sent.quote, said_at, sent.speaker, sent.agent, sent.document)


@dataclass(frozen=True, slots=True)
class Memory:
    id: str
    type: MemoryType
    text: str
    """For a skill, its description."""
    sources: list[Source]
    """Oldest first. Of more than 20, the first 4 and the last 16."""
    mentions: int
    subject: str
    attribute: str
    value: str
    entities: list[str]
    current: bool
    superseded_at: datetime | None
    superseded_by: str | None
    strength: float
    """From 1, when it has just been said, towards 0."""
    pinned: bool
    lasting: bool
    shared: bool
    """It belongs to an agent's fleet, not to a user."""
    expires: datetime | None
    happened: tuple[datetime, datetime] | None
    """When what it tells of happened, if it says: the first moment, and the first moment after."""
    convention: bool
    heading: str
    name: str
    """A skill's name."""
    steps: str
    """A skill's steps. Recall leaves them out: ask `skill`."""
    front_matter: str
    score: float = 0.0
    reasons: Mapping[str, float] = field(default_factory=dict)
    """From recall: the parts of its score."""

    @property
    def description(self) -> str:
        return self.text

    @property
    def headline(self) -> str:
        """The text as it reads alone: after a skill's name, or a convention's heading, such as "Never"."""
        title = self.name or self.heading
        return f"{title}: {self.text}" if title else self.text

    @classmethod
    def read(cls, sent: memory_pb2.Memory) -> "Memory":
        current, skill = not sent.HasField("superseded_us"), sent.skill
        dated = sent.happened_from_us or sent.happened_until_us
        return cls(
            id=sent.id,
            type=type_name(sent.type),
            text=sent.text,
            sources=[Source.read(source) for source in sent.sources],
            mentions=sent.mentions,
            subject=sent.subject,
            attribute=sent.attribute,
            value=sent.value,
            entities=list(sent.entities),
            current=current,
            superseded_at=None if current else from_us(sent.superseded_us),
            superseded_by=sent.superseded_by or None,
            strength=sent.strength,
            pinned=sent.pinned,
            lasting=sent.lasting,
            shared=sent.shared,
            expires=_moment(sent.expires_us),
            happened=(from_us(sent.happened_from_us), from_us(sent.happened_until_us)) if dated else None,
            convention=sent.convention,
            heading=sent.heading,
            name=skill.name,
            steps=skill.steps,
            front_matter=skill.front_matter,
            score=sent.score,
            reasons=dict(sorted(sent.reasons.items(), key=lambda reason: (-reason[1], reason[0]))),
        )


@dataclass(frozen=True, slots=True)
class Found:
    text: str
    """For the prompt. It fits the budget, and is empty if nothing was found."""
    memories: list[Memory]
    """What the text holds, best first."""
    partial: bool = False
    """The search index could not be used in full, so something may be missing."""


@dataclass(frozen=True, slots=True)
class Statement:
    """Something to remember. `remember` takes the same fields as keywords."""

    text: str
    type: MemoryType | None = None
    """Judged from the text if None."""
    id: str | None = None
    """Remembering the same id again adds nothing. With other content it raises `ConflictError`."""
    said_at: datetime | None = None
    expires: datetime | float | timedelta | None = None
    """When it is deleted: a time, or a duration from now."""
    pin: bool = False
    attribute: str = ""
    value: str = ""
    """With `attribute`, says outright what this replaces. Otherwise both are read from the text."""
    name: str = ""
    """Makes it a skill, whose description is the text."""
    steps: str = ""
    front_matter: str = ""
    convention: bool = False
    heading: str = ""
    document: str = ""


@dataclass(frozen=True, slots=True)
class Remembered:
    memories: list[Memory]
    """One for each statement."""
    added: int
    """How many statements had a new id."""


@dataclass(frozen=True, slots=True)
class Entity:
    name: str
    memories: list[Memory]


@dataclass(frozen=True, slots=True)
class Forgotten:
    """What this call erased. A call that finishes an interrupted one counts only the rest."""

    sessions: list[str]
    claims: int
    values: int
    notes: int
    """Copies that had been recalled into contexts."""
    bytes_gone_within: timedelta
    """How long Kafka may still hold the bytes. Zero means that they are gone."""
    unreached: str | None = None
    """The service, "session" or "memory", that is not at the client's address. It was not asked."""


@dataclass(frozen=True, slots=True)
class Item:
    """A value of the store."""

    namespace: tuple[str, ...]
    key: str
    value: Any
    user: str | None
    created_at: datetime
    updated_at: datetime
    expires: datetime | None = None
    score: float | None = None
    """From a search with a query."""

    @classmethod
    def read(cls, sent: store_pb2.StoredValue, score: float | None = None) -> "Item":
        times = from_us(sent.created_us), from_us(sent.updated_us), _moment(sent.expires_us)
        return cls(tuple(sent.namespace), sent.key, exactjson.loads(sent.json), sent.user or None, *times, score)
