"""What the session service returns, in plain Python terms."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from lorelog import exactjson
from lorelog.times import from_us
from lorelog.v1 import events_pb2, session_pb2


class Event:
    """One entry in a session's audit trail. `raw` is the protobuf message, which events.proto describes."""

    def __init__(self, raw: events_pb2.Event) -> None:
        self.raw = raw
        self.seq: int = raw.seq
        self.kind: str = raw.WhichOneof("body") or "unknown"

    @property
    def id(self) -> str:
        return self.raw.id

    @property
    def time(self) -> datetime:
        return from_us(self.raw.time_us)

    @property
    def author(self) -> str:
        return self.raw.author

    @property
    def run_id(self) -> str:
        return self.raw.run_id

    @cached_property
    def data(self) -> Any:
        """The message, the delta's text, the slot's value or the step's result. For an event without one, `details`."""
        return exactjson.loads(self.raw.json) if self.raw.json else self.details

    @cached_property
    def details(self) -> dict[str, Any]:
        """The body's fields that are set, such as a slot's name or a step's key and phase."""
        return fields_of(getattr(self.raw, self.kind)) if self.kind != "unknown" else {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Event) and self.raw == other.raw

    def __hash__(self) -> int:
        return hash((self.seq, self.raw.time_us))

    def __repr__(self) -> str:
        return f"Event(seq={self.seq}, kind={self.kind!r}, data={self.data!r})"


def fields_of(message: Message) -> dict[str, Any]:
    """A message as JSON values: `args_json` becomes `args`, and RUN_PHASE_TAKEN_OVER becomes "taken_over"."""
    return {field.name.removesuffix("_json"): _plain(field, value) for field, value in message.ListFields()}


def _plain(field: FieldDescriptor, value: Any) -> Any:
    if isinstance(value, Message):
        return fields_of(value)
    if isinstance(value, bytes):
        return exactjson.loads(value) if value and field.name.endswith("json") else value.hex()
    if not isinstance(value, str | int | float):
        return [_plain(field, item) for item in value]
    if field.enum_type and (named := field.enum_type.values_by_number.get(int(value))):
        prefix = field.enum_type.values[0].name.removesuffix("UNSPECIFIED")
        return named.name.removeprefix(prefix).lower()
    return value


@dataclass(frozen=True, slots=True)
class Score:
    name: str
    value: float
    flagged: bool
    reason: str
    seqs: list[int]


@dataclass(frozen=True, slots=True)
class SessionInfo:
    id: str
    incarnation: str
    user: str | None
    agent: str | None
    created_at: datetime
    updated_at: datetime
    head: int
    sealed: bool
    lifetime: timedelta | None
    remember: bool
    parent_id: str | None
    forked_at: int | None
    runs: dict[str, str]
    """The live runs: agent to run id."""
    pending_hand_offs: int
    failed_hand_offs: int
    score: float | None
    """From 0 (worst) to 1, once the compactor has scored it."""
    scores: list[Score]

    @classmethod
    def of(cls, raw: session_pb2.SessionInfo) -> "SessionInfo":
        created = raw.created
        return cls(
            id=raw.id,
            incarnation=raw.incarnation,
            user=created.user or None,
            agent=created.agent or None,
            created_at=from_us(raw.created_us),
            updated_at=from_us(raw.updated_us),
            head=raw.head,
            sealed=raw.sealed,
            lifetime=timedelta(microseconds=created.lifetime_us) or None,
            remember=created.remember,
            parent_id=created.parent_id or None,
            forked_at=raw.forked_at or None,
            runs=dict(raw.runs),
            pending_hand_offs=raw.pending_hand_offs,
            failed_hand_offs=raw.failed_hand_offs,
            score=raw.scores.overall if raw.HasField("scores") else None,
            scores=[Score(s.name, s.value, s.flagged, s.reason, [*s.seqs]) for s in raw.scores.scores],
        )
