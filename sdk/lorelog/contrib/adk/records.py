"""How an ADK session is stored: each event is its content as a Gemini message, then a record with its other fields."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from google.adk.events import Event, EventActions
from google.adk.sessions import State
from google.genai import types

from lorelog import aio, events, exactjson
from lorelog.contrib import naming
from lorelog.contrib.common import Item, Log
from lorelog.contrib.models import restored
from lorelog.entries import Data, Entry

FRAMEWORK = "adk"
COPIES = "adk-memory"
"""Begins the name of a session that holds events which the memory service was given and no session here has."""

# Keys. Those that start with STATE mark the records that the session's state is folded from.
STATE = "state"
EVENT = "event"
_EVENT_WITH_STATE = "state+event"

_NO_CONTENT, _NO_PART = vars(types.Content()), vars(types.Part())

Fields = dict[str, Any]


def log_of(client: aio.Client, app_name: str, user_id: str, session_id: str, kind: str = FRAMEWORK) -> Log:
    return Log(client, kind, app_name, user_id, session_id, user=user_id, agent=app_name)


def dump(event: Event) -> Fields:
    """As ADK's own stores write it, and so without `temp:` state."""
    delta = event.actions.state_delta
    if any(key.startswith(State.TEMP_PREFIX) for key in delta):
        event = event.model_copy(update={"actions": event.actions.model_copy(update={"state_delta": _lasting(delta)})})
    fields: Fields = exactjson.loads(event.model_dump_json(exclude_none=True).encode())
    return fields


def dump_state(state: Mapping[str, Any]) -> Fields:
    actions = EventActions(state_delta=_lasting(state)).model_dump_json(include={"state_delta"})
    delta: Fields = exactjson.loads(actions.encode())["state_delta"]
    return delta


def _lasting(state: Mapping[str, Any]) -> Fields:
    return {key: value for key, value in state.items() if not key.startswith(State.TEMP_PREFIX)}


def own_state(state: Mapping[str, Any]) -> Fields:
    return {key: value for key, value in state.items() if not key.startswith((State.APP_PREFIX, State.USER_PREFIX))}


def delta_of(fields: Fields) -> Fields:
    delta: Fields = fields["actions"]["state_delta"]
    return delta


def to_items(fields: Fields) -> list[Item]:
    key = _EVENT_WITH_STATE if own_state(delta_of(fields)) else EVENT
    if not (content := fields.get("content")):
        return [Data(FRAMEWORK, key, fields)]
    return [to_entry(fields, content), Data(FRAMEWORK, key, fields | {"content": None})]


def to_entry(fields: Fields, content: Fields, id: str | None = None) -> Entry:
    """Only the author "user" is a person, whatever role an agent gives its content."""
    by_person = fields["author"] == "user"
    says = any("text" in part for part in content.get("parts", ()))
    return Entry(
        content,
        id=id,
        format="gemini",
        said_at=datetime.fromtimestamp(fields["timestamp"], UTC),
        author=None if by_person or not fields["author"] else naming.session_id(fields["author"]),
        synthetic=says and not by_person and content.get("role") != "model",
    )


def key_of(record: events.Event) -> str:
    """Empty for an event that is no record of ADK's."""
    return data.key if record.kind == "framework" and (data := record.raw.framework).framework == FRAMEWORK else ""


def is_event(record: events.Event) -> bool:
    return key_of(record) in (EVENT, _EVENT_WITH_STATE)


def has_message(record: events.Event) -> bool:
    """Then the message is the event before it."""
    return record.data.get("content", True) is None


def lacks_content(event: Event) -> bool:
    """The same, of the event that a record was read into."""
    return event.content is None and "content" in event.model_fields_set


def to_content(message: Fields) -> types.Content:
    """Validating a content costs more than all the rest of its event, and plain text has nothing to convert."""
    parts = []
    for part in message.get("parts") or [{}]:
        if part.keys() != {"text"}:
            return types.Content.model_validate_json(exactjson.dumps(message))
        parts.append(restored(types.Part, _NO_PART | part, part))
    return restored(types.Content, {**_NO_CONTENT, **message, "parts": parts}, message)


def fold_state(stored: Iterable[events.Event]) -> Fields:
    state: Fields = {}
    for record in stored:
        state |= own_state(delta_of(record.data)) if is_event(record) else record.data["state"]
    return state
