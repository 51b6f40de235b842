"""A session's events as the turns of a chat with one agent.

Chat interfaces expect one reply to each request, and a log is freer than that. Here a user's message opens a turn,
named by its `seq`. What the agent writes belongs to the newest turn that it had seen, and a turn ends with the run.
The same events give the same turns and ids to every reader, which is what makes a replay safe.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from lorelog import exactjson, formats
from lorelog.formats.view import mapping, string
from lorelog.v1 import events_pb2 as pb
from lorelog_app.gateway.wire import view_of


@dataclass(frozen=True)
class Said:
    """A user's message."""

    id: str
    text: str


@dataclass(frozen=True)
class Working:
    run_id: str


@dataclass(frozen=True)
class Text:
    message_id: str
    text: str


@dataclass(frozen=True)
class TextEnd:
    message_id: str


@dataclass(frozen=True)
class Thought:
    message_id: str
    text: str


@dataclass(frozen=True)
class Called:
    message_id: str
    call_id: str
    name: str
    arguments: Any


@dataclass(frozen=True)
class Returned:
    call_id: str
    text: str
    is_error: bool


@dataclass(frozen=True)
class Asked:
    """The agent waits for an approval."""

    call_id: str
    key: str


@dataclass(frozen=True)
class Answered:
    call_id: str
    key: str
    approved: bool


@dataclass(frozen=True)
class Slot:
    name: str
    value: Any
    deleted: bool


@dataclass(frozen=True)
class Revised:
    """Something already sent no longer holds: a rollback hid it, or a message differs from its deltas."""


@dataclass(frozen=True)
class Merged:
    """The agent answers this turn together with a later one."""

    turn: int


@dataclass(frozen=True)
class Ended:
    outcome: Literal["finished", "cancelled", "failed", "asking"]
    why: str = ""


Part = (
    Said | Working | Text | TextEnd | Thought | Called | Returned | Asked | Answered | Slot | Revised | Merged | Ended
)
OUTPUT = (Text, Thought, Called)

_ENDINGS = {
    pb.RUN_PHASE_FINISHED: Ended("finished"),
    pb.RUN_PHASE_CANCELLED: Ended("cancelled"),
    pb.RUN_PHASE_FAILED: Ended("failed", "the agent's run failed"),
}
"""After a lapse or a takeover the turn stays open, for the run that resumes it."""


def message_id(event: pb.Event) -> str:
    return event.message.stream_id or event.id or f"seq-{event.seq}"


def is_request(event: pb.Event, view: formats.View) -> bool:
    return view.role == "user" and not event.message.synthetic and not view.results


class Turns:
    def __init__(self, agent: str) -> None:
        self._agent = agent
        self.run_id = ""
        """The agent's live run."""
        self._open: list[int] = []
        """The turns that have not ended. The first is the one being answered."""
        self._has_output = False
        self._streams: dict[str, list[str]] = {}
        self._calls: dict[str, formats.Call] = {}
        """Those without a result. Providers reuse ids, so ours are made of where the call stands in the log."""
        self._asked: dict[str, str] = {}

    @property
    def current(self) -> int | None:
        return self._open[0] if self._open else None

    def read(self, event: pb.Event) -> list[tuple[int, Part]]:
        """What the event adds, and to which turns."""
        return [*self._read(event)]

    def _read(self, event: pb.Event) -> Iterator[tuple[int, Part]]:
        own = event.author in ("", self._agent)
        match event.WhichOneof("body"):
            case "message":
                if is_request(event, view := view_of(event)):
                    self._open.append(event.seq)
                    yield event.seq, Said(message_id(event), view.text)
                elif own:
                    yield from self._message(event, view)
            case "delta" if own:
                if (stream_id := event.delta.stream_id) not in self._streams:
                    yield from self._begin_output(event, event.delta.answers)
                self._streams.setdefault(stream_id, []).append(text := exactjson.loads(event.json))
                yield from self._here(Text(stream_id, text))
            case "run" if own:
                yield from self._run(event)
            case "control" if self._open:
                yield from self._here(*self._control(event, own))
            case "state" if not event.state.private:
                value = exactjson.loads(event.json) if event.json else None
                yield from self._everywhere(Slot(event.state.name, value, event.state.deleted))
            case "rollback":
                yield from self._everywhere(Revised())
            case "sealed":
                while self._open:
                    yield self._close(Ended("failed", "the session was sealed"))

    def _here(self, *parts: Part) -> list[tuple[int, Part]]:
        return [(turn, part) for turn in self._open[:1] for part in parts]

    def _everywhere(self, part: Part) -> list[tuple[int, Part]]:
        return [(turn, part) for turn in self._open]

    def _close(self, part: Ended | Merged) -> tuple[int, Part]:
        self._has_output = False
        self._calls.clear()
        self._asked.clear()
        return self._open.pop(0), part

    def _move_on(self, event: pb.Event, seen: int) -> Iterator[tuple[int, Part]]:
        """To the newest turn at or before `seen`. An agent that speaks unasked opens one."""
        if not self._open:
            self._open.append(event.seq)
        turn = self._open[max(bisect_right(self._open, seen) - 1, 0)]
        while self._open[0] != turn:
            yield self._close(Ended("finished") if self._has_output else Merged(turn))

    def _begin_output(self, event: pb.Event, answers: int) -> Iterator[tuple[int, Part]]:
        yield from self._move_on(event, answers or event.seq)
        if not self._has_output and event.run_id:
            yield from self._here(Working(event.run_id))
        self._has_output = True

    def _run(self, event: pb.Event) -> Iterator[tuple[int, Part]]:
        if event.run.phase == pb.RUN_PHASE_STARTED:
            self.run_id = event.run_id
            yield from self._move_on(event, event.seq)
            yield from self._here(Working(event.run_id))
        else:
            self.run_id = ""
            if self._open and event.run.phase in _ENDINGS:
                yield self._close(_ENDINGS[event.run.phase])

    def _message(self, event: pb.Event, view: formats.View) -> Iterator[tuple[int, Part]]:
        for result in view.results:
            named = event.message.call_key if len(view.results) == 1 else ""
            if call_id := self._call(named, result.call_id, result.name):
                del self._calls[call_id]
                yield from self._here(Returned(call_id, result.text, result.is_error))
        if view.role != "assistant":
            return
        own_id = message_id(event)
        if (pieces := self._streams.pop(own_id, None)) is None:
            yield from self._begin_output(event, event.message.answers)
        if view.reasoning:
            yield from self._here(Thought(own_id, view.reasoning))
        sent = exactjson.join_text(pieces or ())
        if not view.text.startswith(sent):
            yield from self._here(Revised())
        elif rest := view.text[len(sent) :]:
            yield from self._here(Text(own_id, rest))
        yield from self._here(TextEnd(own_id))
        for position, call in enumerate(view.calls):
            self._calls[call_id := f"call-{event.seq}.{position}"] = call
            yield from self._here(Called(own_id, call_id, call.name, call.arguments))
        if self._open and view.text and not (view.calls or event.run_id or self.run_id):  # an agent without runs
            yield self._close(Ended("finished"))

    def _call(self, key: str, provider_id: str, name: str) -> str | None:
        if (call_id := f"call-{key.rpartition('@')[2]}") in self._calls:
            return call_id
        matching = (n for n, call in self._calls.items() if (call.id == provider_id if call.id else call.name == name))
        return next(matching, None)

    def _control(self, event: pb.Event, own: bool) -> Iterator[Part]:
        control = event.control
        if own and (key := control.approval_request.call_key):
            given = mapping(exactjson.loads(event.json) if event.json else None)
            call = formats.Call(string(given.get("id")), string(given.get("name")), given.get("arguments", {}))
            if not (call_id := self._call(key, call.id, call.name)):
                self._calls[call_id := f"call-{event.seq}"] = call
                yield Called(message_id(event), call_id, call.name, call.arguments)
            self._asked[key] = call_id
            yield Asked(call_id, key)
        elif call_id := self._asked.pop(control.approval.call_key, None):
            yield Answered(call_id, control.approval.call_key, control.approval.approved)
