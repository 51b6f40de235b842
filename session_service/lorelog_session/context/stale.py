"""Which of a session's observations can no longer be trusted."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from lorelog import exactjson
from lorelog.formats.shapes.base import scrubbed
from lorelog.v1.context_pb2 import StaleObservation
from lorelog.v1.events_pb2 import Event
from lorelog_session import tags
from lorelog_session.context import wording
from lorelog_session.context.recorded import latest_summary
from lorelog_session.context.transcript import Transcript
from lorelog_session.history import latest
from lorelog_session.rules import freshness, steps

WATCHED = 200
"""How many of the newest perishable observations are judged."""


class Observations:
    def __init__(self, transcript: Transcript, now_us: int) -> None:
        self._transcript, self._now_us = transcript, now_us
        self._events = [*islice(transcript.history.tagged(tags.PERISHABLE, visible_only=True), WATCHED)]

    def stale(self, wanted: Callable[[Event], bool] = lambda _: True) -> list[StaleObservation]:
        """Newest first. One that has been read again since is not among them."""
        history = self._transcript.history
        judged = ((event, freshness.staleness(history, event, self._now_us)) for event in filter(wanted, self._events))
        verdicts = {event.seq: stale for event, stale in judged if stale}
        oldest = min(verdicts, default=history.head + 1)
        found = []
        for event, observation in _latest_reads(self._transcript, (e for e in self._events if e.seq >= oldest)):
            if stale := verdicts.get(event.seq):
                observation.seq, observation.age_us = event.seq, stale.age_us
                observation.resource = freshness.freshness_of(event).resource
                observation.reason = f"is {wording.span(stale.age_us)} old"
                if stale.written_by:
                    observation.reason += f", and {observation.resource} has been changed since"
                found.append(observation)
        return found


def with_summary(transcript: Transcript, found: list[StaleObservation]) -> list[StaleObservation]:
    """Adds the summary, if it covers any of them."""
    summary = latest_summary(transcript.history)
    covered = [read for read in found if summary and read.seq <= summary.summary.through_seq]
    if not summary or not covered:
        return found
    age_us = max(read.age_us for read in covered)
    reason = f"may carry a value that is {wording.span(age_us)} old"
    return [*found, StaleObservation(seq=summary.seq, kind="summary", age_us=age_us, reason=reason)]


def _latest_reads(transcript: Transcript, events: Iterable[Event]) -> Iterator[tuple[Event, StaleObservation]]:
    history = transcript.history
    seen = set()
    for event in events:
        if event.HasField("state"):
            current = latest(history, tags.slot(event.state.name), visible_only=True)
            if current and current.seq == event.seq and not event.state.deleted:
                yield event, StaleObservation(kind="slot", key=event.state.name)
            continue
        if event.HasField("step"):
            record = steps.last_record(history, event.step.key)
            if record and record.seq != event.seq and record.json:
                continue
            arguments = exactjson.loads(steps.start_of(history, event).step.args_json or b"{}")
            read = _read("step", event.step.key, event.step.name, arguments)
        elif made := transcript.call_for(event):
            read = _read("result", made.key, made.call.name, made.call.arguments)
        else:
            yield event, StaleObservation(kind="result")
            continue
        identity = (read.name, read.arguments_json, freshness.freshness_of(event).resource)
        if identity not in seen:
            seen.add(identity)
            yield event, read


def _read(kind: str, key: str, name: str, arguments: Any) -> StaleObservation:
    canonical = json.dumps(arguments, sort_keys=True).encode()
    return StaleObservation(kind=kind, key=key, name=scrubbed(name), arguments_json=canonical)
