"""Reads no more of a session than a budget could hold."""

from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from lorelog.errors import LimitError
from lorelog.formats import tokens
from lorelog.formats.view import as_text
from lorelog.v1.events_pb2 import Event
from lorelog_session import tags
from lorelog_session.context.transcript import LOOK_BACK, Transcript


class Window(NamedTuple):
    events: list[Event]
    """Oldest first."""
    unread: int
    """The newest event that was left unread, or 0 if none was."""


def newest(transcript: Transcript, *, after: int, room: int, summarized: int = 0) -> Window:
    """The newest events, until they are sure to overflow `room` or a summary covers them.

    No round is cut in two, and the newest turn is always read, with whatever arrived while the model was writing it.
    """
    events: list[Event] = []
    spent = overrun = 0
    needs_call = False
    turn_began: int | None = None
    pinned_call = transcript.history.head + 1
    for event in transcript.events(after=after):
        is_reply = transcript.is_reply(event)
        if events and (spent > room or event.seq <= summarized):
            overrun += 1
            mid_round = needs_call or event.seq >= pinned_call or (is_reply and transcript.is_reply(events[-1]))
            mid_turn = event.seq > (summarized if turn_began is None else turn_began)
            if overrun > LOOK_BACK or not (mid_round or mid_turn):
                return Window(events[::-1], event.seq)
        events.append(event)
        spent += _least_tokens(transcript, event)
        if event.seq in transcript.pinned and (made := transcript.call_for(event)):
            pinned_call = min(pinned_call, made.seq)
        if turn_began is None and (transcript.is_request(event) or (is_reply and transcript.says_something(event))):
            turn_began = event.message.answers or event.seq
        needs_call = not is_reply and (needs_call or (transcript.is_own(event) and bool(transcript.results(event))))
    return Window(events[::-1], 0)


def _least_tokens(transcript: Transcript, event: Event) -> int:
    if not event.HasField("message"):
        return tokens.MESSAGE_TOKENS
    view = transcript.view(event)
    text = view.text
    if view.calls and transcript.is_own(event):
        text += "".join([as_text(call.arguments) for call in view.calls])
    if view.results:
        text += "".join([result.text for result in view.results])
    return tokens.MESSAGE_TOKENS + tokens.of_text(text) * 9 // 10


def pinned_rounds(transcript: Transcript, *, after: int, through: int, room: int) -> list[list[Event]]:
    """Each pinned message in this range, with the calls or results that it cannot do without. Oldest first."""
    rounds: list[list[Event]] = []
    spent = 0
    for pin in transcript.history.tagged(tags.PINNED, after=after, through=through, visible_only=True):
        if rounds and any(event.seq == pin.seq for event in rounds[-1]):
            continue
        rounds.append(_round_of(transcript, transcript.keep(pin), through))
        spent += _least_tokens(transcript, pin)
        if spent > 10 * max(room, 1000):
            raise LimitError(f"the budget cannot hold the pinned messages, which take over {spent:,} tokens")
    return rounds[::-1]


def _round_of(transcript: Transcript, pin: Event, through: int) -> list[Event]:
    made = transcript.call_for(pin)
    reply = transcript.event(made.seq) if made else pin
    if not transcript.is_reply(reply):
        return [pin]
    events = [*takewhile(transcript.is_reply, islice(transcript.events(through=reply.seq), LOOK_BACK))][::-1]
    for event in islice(transcript.events(after=reply.seq, through=through, newest_first=False), LOOK_BACK):
        if transcript.is_reply(event) and not transcript.is_reply(events[-1]) and event.seq > pin.seq:
            break
        events.append(event)
    return events


def standing_input(transcript: Transcript, *, after: int, through: int | None = None) -> Iterator[Event]:
    """The latest steering, if any came after what a user said last, and then that message."""
    steered = False
    for event in islice(transcript.events(after=after, through=through), LOOK_BACK):
        if transcript.is_request(event):
            yield event
            return
        if not steered and not event.HasField("message"):
            steered = True
            yield event
