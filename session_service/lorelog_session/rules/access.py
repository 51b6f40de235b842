"""What a caller's token lets them do to a session."""

from lorelog import exactjson, formats
from lorelog.errors import PermissionDeniedError
from lorelog.v1.events_pb2 import Event
from lorelog_common.caller import Caller, Verb
from lorelog_session.kinds import kind_of

FORK_MARK = "~"
_BEHIND_THE_SCENES = frozenset({"note", "boundary", "summary", "framework", "step"})
_SENDABLE_FIELDS = frozenset({"format", "said_at"})


def root_of(session_id: str) -> str:
    """A family of forks shares its root's id, and so its partition."""
    return session_id.partition(FORK_MARK)[0]


def fork_id(parent_id: str, name: str) -> str:
    return root_of(parent_id) + FORK_MARK + name


def reaches(caller: Caller, session_id: str) -> bool:
    return caller.session is None or caller.session in (session_id, root_of(session_id))


def may_redact(caller: Caller, session_id: str, user: str) -> bool:
    """Whoever may forget a user's memory must reach its copies in all of that user's sessions."""
    return reaches(caller, session_id) if caller.user is None else caller.user == user


def require_to_append(caller: Caller, event: Event, kind: str) -> None:
    if kind == "compacted":
        caller.require(Verb.SERVICE)
    elif Verb.WRITE not in caller.verbs:
        caller.require(Verb.SEND)
        if not _is_sendable(event, kind):
            raise PermissionDeniedError("this token may add only user messages, steering, approvals and cancels")


def _is_sendable(event: Event, kind: str) -> bool:
    if event.author:
        return False
    if kind == "control":
        return not event.control.HasField("approval_request")
    if kind != "message" or any(field.name not in _SENDABLE_FIELDS for field, _ in event.message.ListFields()):
        return False
    message = exactjson.loads(event.json)
    # It must be a person's message however it is read, since other readers may tell its format by its shape.
    views = [formats.read(message, event.message.format), formats.read(message)]
    return message.get("role") == "user" and all(v.role == "user" and not v.calls and not v.results for v in views)


def sees_everything(caller: Caller) -> bool:
    return Verb.WRITE in caller.verbs


def as_shown_to(caller: Caller, event: Event) -> Event:
    """Blanks what the caller may not see. The event itself stays, so that `seq` has no gaps."""
    kind = kind_of(event)
    if event.state.private:
        event.ClearField("json")
        event.state.ClearField("schema_json")
    elif kind in _BEHIND_THE_SCENES and Verb.ADMIN not in caller.verbs:
        event.ClearField("json")
        getattr(event, kind).Clear()
    return event
