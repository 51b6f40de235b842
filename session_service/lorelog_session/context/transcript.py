"""A session's conversation, as one agent sees it."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from lorelog import exactjson, formats
from lorelog.formats import Call, Result, View
from lorelog.formats.shapes import Read
from lorelog.formats.shapes.base import scrubbed
from lorelog.v1.events_pb2 import Control, Event
from lorelog_session import tags
from lorelog_session.history import History

LOOK_BACK = 1000
"""How many messages a search passes before it gives up, so that no cost grows with the session's age."""

_CALL_KEY = re.compile(r".*@(\d{1,18})\.(\d{1,9})", re.DOTALL)


class MadeCall(NamedTuple):
    """A tool call, and where it was made."""

    seq: int
    position: int
    call: Call

    @property
    def key(self) -> str:
        return f"{scrubbed(self.call.id[:64]) or 'call'}@{self.seq}.{self.position}"


class Transcript:
    """Reads each event and message at most once. It lives for one request."""

    def __init__(self, history: History, agent: str) -> None:
        self.history, self.agent = history, agent or "main"
        self._events: dict[int, Event] = {}
        self._reads: dict[int, Read] = {}
        self._roles: dict[int, str] = {}
        self.pinned: set[int] = set()
        """Of the events that have been read."""

    def keep(self, event: Event) -> Event:
        self._events[event.seq] = event
        if event.message.pinned:
            self.pinned.add(event.seq)
        return event

    def event(self, seq: int) -> Event:
        return self._events.get(seq) or self.keep(self.history.event(seq))

    def read(self, event: Event) -> Read:
        if (read := self._reads.get(event.seq)) is None:
            message = exactjson.loads(event.json)
            read = self._reads[event.seq] = Read(message, formats.read(message, event.message.format))
        return read

    def view(self, event: Event) -> View:
        return self.read(event).view

    def events(self, *, after: int = 0, through: int | None = None, newest_first: bool = True) -> Iterator[Event]:
        """The messages and steering that no rollback hides."""
        kinds = ("message", "control")
        for event in self.history.events(
            after=after, through=through, kinds=kinds, newest_first=newest_first, visible_only=True
        ):
            if event.HasField("message") or event.control.HasField("steer"):
                yield self.keep(event)

    def opening(self) -> list[Event]:
        """The system messages with which the session starts."""
        events = islice(self.events(newest_first=False), LOOK_BACK)
        return [*takewhile(self._instructs, events)]

    def _instructs(self, event: Event) -> bool:
        return event.HasField("message") and self.view(event).instructs and not self.is_of_other_run(event)

    def role(self, event: Event) -> str:
        if (role := self._roles.get(event.seq)) is None:
            role = self._roles[event.seq] = self.view(event).role if event.HasField("message") else "user"
        return role

    def is_own(self, event: Event) -> bool:
        return event.author in ("", self.agent)

    def is_of_other_run(self, event: Event) -> bool:
        return bool(event.run_id) and not self.is_own(event)

    def is_reply(self, event: Event) -> bool:
        return self.role(event) == "assistant" and self.is_own(event)

    def is_input(self, event: Event) -> bool:
        """A user's message, or steering."""
        return self.role(event) == "user"

    def is_request(self, event: Event) -> bool:
        """A user's message."""
        return event.HasField("message") and self.is_input(event)

    def says_something(self, reply: Event) -> bool:
        view = self.view(reply)
        return bool(view.calls or view.text.strip())

    def results(self, event: Event) -> list[Result]:
        return self.view(event).results if self.role(event) in ("user", "tool") and event.HasField("message") else []

    def calls(self, event: Event) -> list[MadeCall]:
        calls = self.view(event).calls if self.role(event) == "assistant" else []
        return [MadeCall(event.seq, position, call) for position, call in enumerate(calls)]

    def call_at(self, seq: int, position: int) -> MadeCall:
        return MadeCall(seq, position, self.view(self.event(seq)).calls[position])

    def answers(self, event: Event, result: Result, made: MadeCall) -> bool:
        """Whether a result is for this call. Ids get reused, so a key decides where there is one."""
        if _CALL_KEY.fullmatch(event.message.call_key) and len(self.results(event)) == 1:
            return event.message.call_key == made.key
        if event.run_id and event.author != (self.event(made.seq).author or self.agent):
            return False
        if result.call_id and made.call.id:
            return result.call_id == made.call.id
        return result.name == made.call.name if result.name else result.call_id == made.call.id

    def call_for(self, event: Event) -> MadeCall | None:
        """The call that a message's first result answers."""
        for result in self.results(event)[:1]:
            for earlier in islice(self.events(through=event.seq - 1), LOOK_BACK):
                for made in self.calls(earlier):
                    if self.answers(event, result, made):
                        return made
        return None

    def approval(self, made: MadeCall) -> Control | None:
        """The answer that counts for a call, which is the first, or else the request for one."""
        controls = [event.control for event in self.history.tagged(tags.approval(made.key), visible_only=True)]
        answers = [control for control in controls if control.HasField("approval")]
        return (answers or controls)[-1] if controls else None

    def same_turn(self, earlier: Event, later: Event) -> bool:
        """Whether two replies, with no result between them, can be pieces of one turn of the model."""
        if (earlier.author, earlier.message.answers) != (later.author, later.message.answers):
            return False
        view = self.view(later)
        return not self.view(earlier).calls or bool(view.calls) or view.format == "responses"
