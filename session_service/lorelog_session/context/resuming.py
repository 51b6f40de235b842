"""Resume: where a session stands for one agent."""

import json
from collections.abc import Iterator
from itertools import islice

from lorelog import exactjson
from lorelog.formats.shapes.base import scrubbed
from lorelog.formats.view import as_text
from lorelog.v1.context_pb2 import PendingCall, ResumeRequest, ResumeResponse, StepInDoubt
from lorelog.v1.events_pb2 import Event
from lorelog_session.context import scanning, stale
from lorelog_session.context.arranging import Arrangement
from lorelog_session.context.building import quoted_memories
from lorelog_session.context.transcript import LOOK_BACK, MadeCall, Transcript
from lorelog_session.history import History
from lorelog_session.kinds import WRITES
from lorelog_session.rules import steps

_QUERY_CHARS = 2000
_MOOT_AFTER_INPUTS = 100


def resume(history: History, request: ResumeRequest, now_us: int) -> ResumeResponse:
    transcript = Transcript(history, request.agent)
    turn = _latest_turn(transcript)
    if not turn and not request.agent and (author := _last_to_reply(transcript)):
        transcript = Transcript(history, author)
        turn = _latest_turn(transcript)
    reply = next((event for event in reversed(turn) if transcript.is_reply(event)), None)
    answered = (reply.message.answers or reply.seq) if reply else 0
    pending = Arrangement(transcript, turn).pending()
    made_calls = any(transcript.calls(event) for event in filter(transcript.is_reply, turn))
    last = next(history.events(kinds=WRITES, newest_first=True), None) or history.event(history.forked_at + 1)
    response = ResumeResponse(
        away_us=max(0, now_us - last.time_us),
        pending_calls=[_pending(transcript, made) for made in pending],
        new_input=_has_input(transcript, request.seen or answered),
        unfinished=made_calls or _has_input(transcript, answered),
    )
    if request.with_latest_input:
        texts = (_text(transcript, event) for event in scanning.standing_input(transcript, after=0))
        response.latest_input = scrubbed("\n".join(texts)[:_QUERY_CHARS])
    if request.format:
        response.memory_ids.extend(quoted_memories(transcript, request.format))
    if not request.turn_only:
        response.stale.extend(stale.with_summary(transcript, stale.Observations(transcript, now_us).stale()))
        response.in_doubt.extend(map(_in_doubt, steps.in_doubt(history)))
    return response


def _recent(transcript: Transcript) -> Iterator[Event]:
    """Newest first, as far back as a call could still be waiting."""
    inputs = 0
    for event in islice(transcript.events(), 2 * LOOK_BACK):
        inputs += transcript.is_input(event)
        if inputs > _MOOT_AFTER_INPUTS:
            return
        yield event


def _last_to_reply(transcript: Transcript) -> str:
    return next((event.author for event in _recent(transcript) if transcript.role(event) == "assistant"), "")


def _latest_turn(transcript: Transcript) -> list[Event]:
    """From the first piece of the agent's latest reply on."""
    events: list[Event] = []
    first: Event | None = None
    for event in _recent(transcript):
        is_reply = transcript.is_reply(event)
        if first and not (transcript.same_turn(event, first) if is_reply else 0 < first.message.answers < event.seq):
            break
        events.append(event)
        first = event if is_reply else first
    return [event for event in reversed(events) if first and event.seq >= first.seq]


def _text(transcript: Transcript, event: Event) -> str:
    return transcript.view(event).text if event.HasField("message") else as_text(exactjson.loads(event.json))


def _has_input(transcript: Transcript, after: int) -> bool:
    return any(map(transcript.is_input, transcript.events(after=after)))


def _pending(transcript: Transcript, made: MadeCall) -> PendingCall:
    pending = PendingCall(
        key=made.key,
        json=json.dumps(made.call._asdict()).encode(),
        format=transcript.view(transcript.event(made.seq)).format,
    )
    if (asked := transcript.approval(made)) and asked.HasField("approval"):
        pending.approved = asked.approval.approved
    return pending


def _in_doubt(start: Event) -> StepInDoubt:
    step = start.step
    return StepInDoubt(
        seq=start.seq, key=step.key, name=step.name, arguments_json=step.args_json, idempotent=step.idempotent
    )
