"""Reads events into entries: who said or did what, with secrets masked and long text cut."""

import hashlib
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from lorelog import exactjson, formats
from lorelog.formats.view import as_text
from lorelog.times import from_us
from lorelog.v1.events_pb2 import STEP_PHASE_FAILED, STEP_PHASE_STARTED, Event
from lorelog_common.masking import mask
from lorelog_compactor.extractor import Conversation, Turn

KINDS = ("message", "control", "state", "step")
"""The events that give entries."""
CONTEXT_TURNS = 4

_LONGEST_TEXT = 100_000
LONGEST_OUTPUT = 20_000
_SURROGATE = re.compile("[\ud800-\udfff]")
_HARNESS_TAG = (
    r"system[-_](?:reminder|message|instruction)s?|(?:local-)?command-[a-z]{1,12}|bash-(?:input|stdout|stderr)"
    r"|ide_[a-z_]{1,24}|[a-z-]{1,24}-hook|(?:task|background)-notification|environment_(?:details|context)"
    r"|user_instructions|tool_(?:use_error|result|response|output)|function_results|memories|recalled[-_]memories"
)
_HARNESS = re.compile(
    rf"<({_HARNESS_TAG})(?: [^<>]{{0,200}})?>.*?(?:</\1>|\Z)"
    r"|\[Request interrupted[^\]]{0,40}\]"
    r"|\A(?:Caveat: The messages below were generated|This session is being continued from a previous).*",
    re.DOTALL,
)
_FAILURE = re.compile(
    r"\s{0,8}(?:(?:<tool_use_error>|\w{0,40}(?:error|exception)(?::| \d| -| executing)|traceback \(|fatal:|failed\b)"
    r"""|an error occurred|\{\s{0,8}["'](?:errors?["']: ?(?!\s|null|None|false|""|\[\])"""
    r"""|(?:ok|success)["']: ?false|status["']: ?["'](?:error|failed)))""",
    re.IGNORECASE,
)

Role = Literal["person", "assistant", "system", "program", "tool", "step", "state"]


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    name: str
    arguments: str
    """As text, for searching."""
    fields: dict[str, str]
    """Each argument by name. One that is a list or an object, or is long, has an empty value."""
    digest: bytes
    """Equal for equal calls."""


@dataclass(frozen=True, slots=True)
class Result:
    call_id: str
    name: str
    text: str
    failed: bool
    digest: bytes


@dataclass(slots=True)
class Entry:
    seq: int
    role: Role
    """A "program" wrote in a person's role."""
    said_at: datetime
    author: str = ""
    in_run: bool = False
    speaker: str = ""
    text: str = ""
    passages: Sequence[str] = ()
    """The parts of the text that stand unbroken in the event."""
    calls: list[Call] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    size: int = 0
    slot: str = ""
    digest: bytes = b""
    """Of a slot's value, which is never read."""

    def holds(self, quote: str) -> bool:
        return any(quote in passage for passage in self.passages) or any(quote == call.name for call in self.calls)


def read(events: Iterable[Event]) -> list[Entry]:
    return [entry for event in events if (entry := _entry(event))]


def without_agents(entries: Sequence[Entry], hosts: Collection[str] = ()) -> list[Entry]:
    """Marks what another agent wrote in a person's role, such as a sub-agent's prompt.

    The main agent and the `hosts` are those that talk to the person, so they append that person's own messages.
    """
    agents = {e.author for e in entries if e.in_run or e.role == "assistant"} - {"", "main", *hosts}
    return [replace(e, role="program") if e.role == "person" and e.author in agents else e for e in entries]


def conversation(entries: Sequence[Entry], first: int, *, user: str, agent: str) -> Conversation:
    """The turns from the event `first` on, after a few earlier ones."""
    turns = [
        Turn(e.seq, "user" if e.role == "person" else "assistant", e.speaker, e.text, e.said_at, context=e.seq < first)
        for e in entries
        if e.text and e.role in ("person", "assistant")
    ]
    start = max(0, sum(turn.context for turn in turns) - CONTEXT_TURNS)
    return Conversation(user, agent, turns[start:], acted=any(entry.calls for entry in entries))


def _entry(event: Event) -> Entry | None:
    entry = Entry(event.seq, "program", from_us(event.time_us), event.author, bool(event.run_id), size=len(event.json))
    match event.WhichOneof("body"):
        case "message":
            _read_message(entry, event)
        case "control" if event.control.HasField("steer"):
            entry.role = "person"
            _say(entry, as_text(exactjson.loads(event.json)))
        case "state":
            entry.role, entry.slot, entry.digest = "state", event.state.name, _digest(event.json)
        case "step" if event.step.phase == STEP_PHASE_STARTED:
            arguments = exactjson.loads(event.step.args_json or b"{}")
            entry.role, entry.calls = "step", [_call(event.step.key, event.step.name, arguments)]
        case "step":
            failed = event.step.phase == STEP_PHASE_FAILED
            text = event.step.error if failed else event.json.decode()
            entry.role, entry.results = "step", [_result(event.step.key, event.step.name, text, failed)]
        case _:
            return None
    return entry


def _read_message(entry: Entry, event: Event) -> None:
    view = formats.read(exactjson.loads(event.json), event.message.format)
    if view.role != "user":
        entry.role = view.role
    elif not event.message.synthetic:
        entry.role = "person"
    if event.message.said_at:
        entry.said_at = datetime.fromisoformat(event.message.said_at.upper())
    entry.speaker = _clean(view.speaker[:128])
    entry.calls = [_call(*call) for call in view.calls]
    entry.results = [_result(result.call_id, result.name, result.text, result.is_error) for result in view.results]
    _say(entry, view.text)


def _say(entry: Entry, text: str) -> None:
    parts = _HARNESS.split(text)[::2] if entry.role == "person" else [text]
    if sum(map(len, parts)) > _LONGEST_TEXT:  # people write before and after what they paste
        parts = [parts[0][: _LONGEST_TEXT // 2], parts[-1][-_LONGEST_TEXT // 2 :]]
    entry.passages = [passage for part in parts if (passage := _clean(part).strip())]
    entry.text = "\n\n".join(entry.passages)


def _call(id: str, name: str, arguments: object) -> Call:
    named = arguments if isinstance(arguments, dict) else {}
    text = as_text(dict(sorted(named.items())) or arguments)
    fields = {_clean(key[:64]): _field(key, value) for key, value in list(named.items())[:32]}
    return Call(id, _clean(name[:128]), text[:LONGEST_OUTPUT], fields, _digest(f"{name}\0{text}"))


def _field(key: str, value: object) -> str:
    if not isinstance(value, str | int | float) or len(text := as_text(value)) > 500:
        return ""
    labelled = f"{key[-64:]}={text}"  # the name alone may show that the value is a secret
    return _clean(text) if mask(labelled) == labelled else ""


def _result(call_id: str, name: str, text: str, failed: bool) -> Result:
    failed = failed or bool(_FAILURE.match(text))
    kept = _clean(text[:2000]) if failed else text[:LONGEST_OUTPUT]  # only a failure's text can reach a memory
    return Result(call_id, name, kept, failed, _digest(text))


def _clean(text: str) -> str:
    return mask(_SURROGATE.sub("\ufffd", text))


def _digest(value: str | bytes) -> bytes:
    data = value.encode(errors="surrogatepass") if isinstance(value, str) else value
    return hashlib.blake2b(data, digest_size=12).digest()
