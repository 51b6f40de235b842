"""The session service's settings."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from lorelog_common.limits import MIB, Count, Limits, Seconds
from lorelog_common.settings import setting


@dataclass(frozen=True)
class SessionSettings(Limits):
    lifetime: Seconds = setting(5 * 3600.0, "Seconds until a session is sealed, unless it asks for another lifetime.")
    grace: Annotated[float, Meta(ge=0)] = setting(600.0, "Seconds that a live run may go on past its session's end.")
    idle_after: Seconds = setting(600.0, "Seconds without a write after which a session is handed off.")
    retention: Seconds | None = setting(None, "Seconds after sealing when a session is deleted. By default, never.")
    resend_after: Seconds = setting(10.0, "Seconds until an unanswered hand-off is first sent again.")
    hand_off_events: Count = setting(1000, "The most events in one hand-off.")
    max_slot_bytes: Count = setting(4 * MIB, "The largest value of a state slot that has no limit of its own.")
    max_queued_calls: Count = setting(20_000, "Writes that may wait for a commit before more are turned away.")
    max_queued_bytes: Count = setting(256 * MIB, "Bytes that may wait for a commit before more are turned away.")
    max_watchers: Count = setting(10_000, "The most watchers on one replica.")
