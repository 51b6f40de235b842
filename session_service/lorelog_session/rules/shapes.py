"""Checks of an event that need no session: it is whole, well formed and within the limits."""

from datetime import datetime

from lorelog import exactjson
from lorelog.errors import InvalidInputError, LimitError
from lorelog.formats import FORMATS
from lorelog.v1 import events_pb2 as pb
from lorelog_common.limits import Limits

LONGEST_US = 1000 * 365 * 86400 * 1_000_000
_MOST_DEPENDENCIES = 1000
_JSON_NAMES: dict[type, str] = {dict: "an object", str: "a string"}


def check(event: pb.Event, kind: str, limits: Limits) -> None:
    limits.check_id(event.id, "an event's id", optional=True)
    if event.author:
        limits.check_id(event.author, "an event's author")
    match kind:
        case "message":
            _json(event, "a message", dict)
            if event.message.ByteSize():
                _check_message(event.message, limits)
        case "delta":
            _json(event, "a delta", str)
            limits.check_id(event.delta.stream_id, "a stream's id")
        case "state":
            limits.check_id(event.state.name, "a slot's name")
            _check_freshness(event.state.freshness, limits)
            _json(event, "a slot's value", optional=event.state.deleted)
        case "control":
            _check_control(event, limits)
        case "checkpoint" | "rollback":
            limits.check_id(event.checkpoint.name or event.rollback.checkpoint, "a name", optional=kind == "rollback")
            _json(event, kind, optional=True)
        case "framework":
            limits.check_id(event.framework.framework, "a framework's name")
            limits.check_id(event.framework.key, "a key of framework data", optional=True)
            _json(event, "framework data")
        case "summary":
            _json(event, "a summary", str)
        case "step":
            limits.check_id(event.step.key, "a step's key")
            _json(event, "a step's result", optional=event.step.phase != pb.STEP_PHASE_FINISHED)
        case "run" if event.run.phase in (pb.RUN_PHASE_FINISHED, pb.RUN_PHASE_FAILED):
            _json(event, kind, optional=True)
        case "compacted":
            _json(event, kind, optional=True)
        case _:
            raise InvalidInputError(f"only the service writes this {kind!r} event" if kind else "an event has no body")


def check_step(step: pb.Step, limits: Limits) -> None:
    """Checks a step's start."""
    if len(step.reads) + len(step.writes) > _MOST_DEPENDENCIES:
        raise LimitError(f"a step may name at most {_MOST_DEPENDENCIES} reads and writes")
    for name in (step.key, step.name, *step.reads, *step.writes):
        limits.check_id(name, "a step's key, name, read or write")
    _check_freshness(step.freshness, limits)
    if step.args_json:
        exactjson.parse(step.args_json, "a step's arguments")


def check_restored(event: pb.Event) -> None:
    """A copied event was checked where it was written. This only keeps a page of messages readable."""
    _json(event, "a restored event", optional=not event.HasField("message"))


def check_duration(microseconds: int, name: str) -> None:
    if not 0 <= microseconds <= LONGEST_US:
        raise InvalidInputError(f"{name} must be between 0 and 1,000 years")


def _json(event: pb.Event, name: str, kind: type | None = None, *, optional: bool = False) -> None:
    data = event.json
    if data or not optional:
        value = exactjson.parse(data, name)
        if kind and type(value) is not kind:
            raise InvalidInputError(f"{name} must be {_JSON_NAMES[kind]}, not {type(value).__name__}")


def _check_message(message: pb.Message, limits: Limits) -> None:
    if message.format and message.format not in FORMATS:
        raise InvalidInputError(f"the format {message.format!r} is none of {', '.join(FORMATS)}")
    if message.said_at and not _is_moment(message.said_at):
        raise InvalidInputError(f"said_at must be in RFC 3339 with an offset, not {message.said_at[:50]!r}")
    if message.usage_json:
        exactjson.parse(message.usage_json, "a message's usage")
    limits.check_id(message.stream_id, "a stream's id", optional=True)
    limits.check_id(message.call_key, "a call's key", optional=True)
    _check_freshness(message.freshness, limits)


def _is_moment(text: str) -> bool:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return False
    return moment.tzinfo is not None and datetime.min.year < moment.year < datetime.max.year  # noqa: DTZ901


def _check_freshness(freshness: pb.Freshness, limits: Limits) -> None:
    check_duration(freshness.fresh_for_us, "fresh_for")
    limits.check_id(freshness.resource, "a resource", optional=True)


def _check_control(event: pb.Event, limits: Limits) -> None:
    control = event.control
    action = control.WhichOneof("action")
    if action == "steer":
        _json(event, "steering", str)
        return
    if action is None:
        raise InvalidInputError("a control event needs an action")
    target = control.cancel.run_id or control.approval.call_key or control.approval_request.call_key
    limits.check_id(target, "the run id to cancel" if action == "cancel" else "a call's key")
    _json(event, action, optional=True)
