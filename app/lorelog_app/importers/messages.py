"""Lists of messages in a provider's own shape, bare or inside an object."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import PurePath

from lorelog import formats
from lorelog.formats.view import mapping, role_of, string
from lorelog_app.importers.model import Json, Problem, Record, Transcript, Turn, moment

_LISTS = ("messages", "contents")
_TIMES = ("said_at", "timestamp", "created_at", "create_time", "createdAt", "time", "date")
_SESSIONS = ("session_id", "sessionId", "conversation_id", "thread_id")
_BODIES = frozenset({"content", "parts", "tool_calls", "function_call", "refusal"})


def is_message(value: object) -> bool:
    fields = mapping(value)
    if string(fields.get("role")):
        return bool(fields.keys() & _BODIES)
    shape = formats.read(fields).format
    if shape == "responses":
        return "call_id" in fields or string(fields.get("type")).endswith(("reasoning", "compaction", "_call"))
    return shape in ("langchain", "gemini") and bool(fields.keys() & {"content", "data", "kwargs", "parts"})


def listed(value: object) -> list[object]:
    """The messages of a conversation, or nothing if this is not one."""
    for found in (value, *map(mapping(value).get, _LISTS)):
        if isinstance(found, list) and any(map(is_message, found)):
            return found
    return []


def read_conversation(record: Record, path: str, number: int) -> Iterator[Transcript | Problem]:
    """A list of messages, or an object that holds one. It is the file's `number`th."""
    fields = mapping(record.value)
    transcript = _start(path, record.line, _label(fields, (*_SESSIONS, "id")) or str(number))
    transcript.user = _label(fields, ("user", "user_id")) or None
    transcript.agent = string(fields.get("agent"))
    began = _time(fields)
    if (system := fields.get("system")) and isinstance(system, str | list):
        transcript.add(Turn({"role": "system", "content": system}, record.line, said_at=began))
    for place, message in enumerate(listed(record.value), 1):
        if is_message(message):
            yield from _add(transcript, mapping(message), record.line, began)
        else:
            yield Problem(path, record.line, f"skipped: item {place} is not a message")
    yield transcript


def read_loose(records: Sequence[Record], path: str) -> Iterator[Transcript | Problem]:
    """Messages that stand alone. They are one conversation for each array, session and user that they name."""
    chats = [(record.array, _label(record.value, _SESSIONS)) for record in records]
    users = _users(records)
    people = Counter(chat for chat, user in set(zip(chats, users, strict=True)) if user)
    # A message that names no user goes with the one before it, or else with the first that does.
    latest = {chat: user for chat, user in zip(reversed(chats), reversed(users), strict=True) if user}
    found: dict[tuple[int, str, str], Transcript] = {}
    for record, (array, label), named in zip(records, chats, users, strict=True):
        anybodys = not named and people[array, label] > 1 and formats.read(record.value).role == "user"
        user = latest[array, label] = "" if anybodys else named or latest.get((array, label), "")
        if (key := (array, label, user)) not in found:
            found[key] = _start(path, record.line, label or (str(array) if array > 1 else ""))
            found[key].user = user or None
        yield from _add(found[key], record.value, record.line, None)
    yield from found.values()


def _users(records: Sequence[Record]) -> list[str]:
    """Whom each one names. An id that is on no user's message is an assistant's own, and counts as none."""
    named = [_label(record.value, ("user_id",)) for record in records]
    pairs = zip(named, records, strict=True)
    people = {user for user, record in pairs if user and formats.read(record.value).role == "user"}
    return [user if user in people else "" for user in named]


def _start(path: str, line: int, label: str) -> Transcript:
    stem = PurePath(path).stem
    return Transcript(f"{stem}-{label}" if label else stem, path, line, identity="content")


def _add(transcript: Transcript, message: Json, line: int, began: datetime | None) -> Iterator[Problem]:
    """A message with no time of its own takes that of the one before."""
    if given := string(message.get("role")):
        role = given.strip().lower()
        if role_of(role) == "system" and role not in ("system", "developer"):
            yield Problem(transcript.path, line, f"the role {given!r} is unknown, so the message gives no memories")
        else:
            message = message | {"role": role}
    time = _time(message)
    if not time and (unread := next(filter(None, map(message.get, _TIMES)), None)):
        yield Problem(transcript.path, line, f"the time {unread!r} is not ISO 8601 or a Unix time, so it is not used")
    before = transcript.tree[-1].said_at if transcript.tree else None
    transcript.add(Turn(message, line, said_at=time or before or began))


def _time(fields: Json) -> datetime | None:
    return next(filter(None, (moment(fields[name]) for name in _TIMES if name in fields)), None)


def _label(fields: Json, names: Iterable[str]) -> str:
    return next((str(fields[name]) for name in names if type(fields.get(name)) in (str, int)), "")
