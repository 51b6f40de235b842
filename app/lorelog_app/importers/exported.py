"""The format of `lorelog sessions export`, written and read. docs/importing.md describes it."""

from collections.abc import Iterable, Iterator
from itertools import chain, repeat

from lorelog import formats
from lorelog.events import Event, SessionInfo
from lorelog.formats.view import items, mapping, string
from lorelog_app.importers.model import Json, Problem, Record, Transcript, Turn, moment

VERSION = 1
_MARK = "lorelog_session"


def write(info: SessionInfo, events: Iterable[Event]) -> Json:
    """Takes the visible messages and state changes. `messages` stays a plain list, which other tools can read."""
    messages: list[Event] = []
    state: Json = {}
    private: dict[str, bool] = {}
    for event in events:
        change = event.raw.state
        if event.kind == "message":
            messages.append(event)
        elif change.deleted:
            state.pop(change.name, None)
        else:
            state[change.name] = event.data
            if change.HasField("private"):
                private[change.name] = change.private
    return {
        _MARK: VERSION,
        "id": info.id,
        "user": info.user,
        "agent": info.agent,
        "remember": info.remember,
        "messages": [event.data for event in messages],
        "details": [_details(event) for event in messages],
        "state": state,
        "private": [name for name in state if private.get(name)],
    }


def _details(event: Event) -> Json:
    message = event.raw.message
    details = {
        "said_at": message.said_at or event.time.isoformat(),
        "author": event.author,
        "format": message.format,
        "synthetic": message.synthetic,
        "pinned": message.pinned,
    }
    return {name: value for name, value in details.items() if value}


def is_conversation(value: object) -> bool:
    return _MARK in mapping(value)


def read(record: Record, path: str) -> Iterator[Transcript | Problem]:
    fields = record.value
    if fields[_MARK] != VERSION:
        yield Problem(path, record.line, f"this lorelog reads exports of version {VERSION} only", "failed")
        return
    transcript = Transcript(
        string(fields.get("id")) or "session",
        path,
        record.line,
        "exported",
        agent=string(fields.get("agent")),
        user=string(fields.get("user")),
        remember=fields.get("remember") is not False,
        state=mapping(fields.get("state")),
        private=frozenset(map(string, items(fields.get("private")))),
    )
    messages, details = items(fields.get("messages")), items(fields.get("details"))
    if details and len(details) != len(messages):
        yield Problem(path, record.line, "skipped: `messages` and `details` differ in length")
        return
    for message, about in zip(messages, chain(map(mapping, details), repeat({})), strict=False):
        if not isinstance(message, dict):
            yield Problem(path, record.line, "skipped: a message is not an object")
            continue
        turn = Turn(
            message,
            record.line,
            format=about["format"] if about.get("format") in formats.FORMATS else "",
            said_at=moment(about.get("said_at")),
            author=string(about.get("author")),
            synthetic=about.get("synthetic") is True,
            pinned=about.get("pinned") is True,
        )
        transcript.add(turn)
    yield transcript
