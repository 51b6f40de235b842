"""The names under which events are indexed. They are stored, so changing one takes a migration."""

from collections.abc import Iterable

from lorelog.v1.events_pb2 import Event, FrameworkData

PINNED = "pinned"
ROLLBACK = "rollback"
SUMMARY = "summary"
STEPS = "steps"
PERISHABLE = "perishable"
"""Messages, state changes and finished steps that can go stale."""

SLOT = "slot:"
STEP = "step:"


def slot(name: str) -> str:
    return SLOT + name


def step(key: str) -> str:
    return STEP + key


def wrote(resource: str) -> str:
    """The start and the outcome of each step that writes it."""
    return f"wrote:{resource}"


def approval(call_key: str) -> str:
    """Requests and answers."""
    return f"approval:{call_key}"


def checkpoint(name: str) -> str:
    return f"checkpoint:{name}"


def run(run_id: str) -> str:
    """Its start and its end."""
    return f"run:{run_id}"


def stream(stream_id: str) -> str:
    """The message that ended it."""
    return f"stream:{stream_id}"


def layouts(agent: str, format: str) -> str:
    """The boundaries and notes that record how one agent's context in one format is laid out."""
    return f"context:{format}:{agent}"


def framework(data: FrameworkData) -> str:
    return f"data:{len(data.framework)}:{data.framework}{data.key}"


def tags_of(event: Event, kind: str) -> Iterable[str]:
    match kind:
        case "message":
            message = event.message
            if message.pinned:
                yield PINNED
            if message.stream_id:
                yield stream(message.stream_id)
            if message.HasField("freshness"):
                yield PERISHABLE
        case "state":
            yield slot(event.state.name)
            if event.state.HasField("freshness"):
                yield PERISHABLE
        case "step":
            yield STEPS
            yield step(event.step.key)
            yield from map(wrote, event.step.writes)
            if event.json and event.step.HasField("freshness"):
                yield PERISHABLE
        case "control":
            if call_key := event.control.approval.call_key or event.control.approval_request.call_key:
                yield approval(call_key)
        case "checkpoint":
            yield checkpoint(event.checkpoint.name)
        case "rollback":
            yield ROLLBACK
        case "run":
            yield run(event.run_id)
        case "framework":
            yield framework(event.framework)
        case "summary":
            yield SUMMARY
        case "boundary":
            yield layouts(event.boundary.agent, event.boundary.format)
        case "note" if event.note.HasField("layout"):
            yield layouts(event.note.agent, event.note.format)
