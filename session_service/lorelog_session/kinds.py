"""The kinds of event, by the name of their body, and the groups that rules treat alike."""

from lorelog.v1.events_pb2 import Event

NUMBERS: dict[str, int] = {field.name: field.number for field in Event.DESCRIPTOR.oneofs_by_name["body"].fields}

WRITES = frozenset({"message", "delta", "state", "control", "checkpoint", "rollback", "framework", "summary", "step"})
"""The rest is bookkeeping, which neither fails an `expect` nor keeps a session from being idle."""

HIDEABLE = (WRITES - {"rollback", "step"}) | {"note", "boundary", "redacted"}
"""What a rollback hides."""


def kind_of(event: Event) -> str:
    return event.WhichOneof("body") or ""
