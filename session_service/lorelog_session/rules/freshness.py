"""When an observation (a step's result, a tool result or a slot) no longer holds."""

from dataclasses import dataclass

from lorelog.v1.events_pb2 import Event, Freshness
from lorelog_session import tags
from lorelog_session.history import History
from lorelog_session.kinds import kind_of


@dataclass(frozen=True, slots=True)
class Staleness:
    age_us: int
    written_by: str
    """The key of the step that wrote its resource since, or "" if it is only too old."""


def freshness_of(event: Event) -> Freshness:
    freshness: Freshness = getattr(event, kind_of(event)).freshness
    return freshness


def staleness(history: History, event: Event, now_us: int, *, ignoring: str = "") -> Staleness | None:
    """Judges a message, a state change or a finished step. Writes by the step `ignoring` do not count.

    A write counts from its start, and even if it failed, since it may have taken effect all the same.
    """
    freshness, age_us = freshness_of(event), max(0, now_us - event.time_us)
    if freshness.resource:
        observed = event.step.started_seq or event.seq
        for write in history.tagged(tags.wrote(freshness.resource), after=observed):
            if write.step.key not in (ignoring, event.step.key):
                return Staleness(age_us, write.step.key)
    if 0 < freshness.fresh_for_us <= age_us:
        return Staleness(age_us, "")
    return None
