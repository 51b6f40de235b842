"""What `context` and `resume` return."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self

from lorelog import exactjson
from lorelog.formats.shapes import shape_of
from lorelog.v1 import context_events_pb2, context_pb2


@dataclass(frozen=True, slots=True)
class Dropped:
    """Events from `seq` to `last` that a context leaves out, wholly or in part."""

    seq: int
    last: int
    reason: str
    """One of "evicted", "summarized", "orphan", "empty", "shortened", "reasoning" and "untranslatable"."""
    detail: str

    @classmethod
    def of(cls, omission: context_events_pb2.Omission) -> Self:
        return cls(omission.first, omission.last, omission.reason, omission.detail)


@dataclass(frozen=True, slots=True)
class Stale:
    """Something that was read, and can no longer be trusted. `name` and `arguments` are the call to repeat."""

    seq: int
    kind: str
    """One of "step", "result" and "slot", or "summary" for a summary that covers any of those."""
    key: str
    name: str
    arguments: Any
    age: timedelta
    resource: str
    reason: str

    @classmethod
    def of(cls, read: context_pb2.StaleObservation) -> Self:
        arguments, age = exactjson.loads(read.arguments_json or b"{}"), timedelta(microseconds=read.age_us)
        return cls(read.seq, read.kind, read.key, read.name, arguments, age, read.resource, read.reason)


@dataclass(frozen=True, slots=True)
class Context:
    request: dict[str, Any]
    """The arguments of the provider's call, less the model and its settings."""
    format: str
    tokens: int
    exact: bool
    """Whether `tokens` is from the caller's counter, rather than an estimate."""
    dropped: list[Dropped]
    stale: list[Stale]
    boundary: str | None
    """Why this context does not extend the one before, if it does not."""
    memory_ids: list[str]
    memory_error: str | None
    """Why recall gave nothing, or less than it might have."""

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The conversation in `request`, whatever the provider calls it."""
        return list(self.request[shape_of(self.format).messages_key])

    @property
    def counter(self) -> str:
        return "caller" if self.exact else "estimate"


@dataclass(frozen=True, slots=True)
class PendingCall:
    id: str
    """The provider's id, which may be empty or used again."""
    key: str
    """Unique in the session. It is the key for the call's step and its approval."""
    name: str
    arguments: Any
    """A dict, unless the model wrote something that is not a JSON object."""
    format: str
    approved: bool | None

    @classmethod
    def of(cls, call: context_pb2.PendingCall) -> Self:
        made = exactjson.loads(call.json)
        approved = call.approved if call.HasField("approved") else None
        return cls(made["id"], call.key, made["name"], made["arguments"], call.format, approved)


@dataclass(frozen=True, slots=True)
class InDoubt:
    """A step that started and never ended."""

    seq: int
    key: str
    name: str
    arguments: Any
    idempotent: bool

    @classmethod
    def of(cls, step: context_pb2.StepInDoubt) -> Self:
        return cls(step.seq, step.key, step.name, exactjson.loads(step.arguments_json or b"{}"), step.idempotent)


@dataclass(frozen=True, slots=True)
class Resume:
    away_for: timedelta
    stale: list[Stale]
    in_doubt: list[InDoubt]
    pending_calls: list[PendingCall]
    unfinished: bool
    """Whether a call is pending, or the model has yet to answer some input or result."""

    @classmethod
    def of(cls, reply: context_pb2.ResumeResponse) -> Self:
        return cls(
            timedelta(microseconds=reply.away_us),
            [*map(Stale.of, reply.stale)],
            [*map(InDoubt.of, reply.in_doubt)],
            [*map(PendingCall.of, reply.pending_calls)],
            reply.unfinished,
        )
