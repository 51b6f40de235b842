"""The small fold of a session's events that every write consults."""

import msgspec

from lorelog.v1 import events_pb2 as pb
from lorelog_session.kinds import WRITES


class LiveRun(msgspec.Struct):
    agent: str
    started_us: int
    lease_us: int


class OpenStream(msgspec.Struct):
    run_id: str
    first_seq: int


class Unanswered(msgspec.Struct):
    """A hand-off that memory has not applied."""

    seq: int
    time_us: int
    failed: bool = False


class Status(msgspec.Struct):
    head: int = 0
    time_us: int = 0
    written: int = 0
    """The last event that was not bookkeeping."""
    written_us: int = 0
    deadline_us: int | None = None
    sealed_us: int | None = None
    runs: dict[str, LiveRun] = {}
    streams: dict[str, OpenStream] = {}
    handed_off: int = 0
    """Events up to this one are not, or are no longer, this session's to hand off."""
    unanswered: dict[int, Unanswered] = {}
    """By the first `seq` of the range."""
    scored: int = 0
    """The `compacted` event with the scores of the latest range."""
    scored_through: int = 0
    restoring_through: int = 0

    @property
    def restoring(self) -> bool:
        """It is a copy that is not whole yet, and any other write would take the place of one still to come."""
        return self.head < self.restoring_through

    @property
    def settled(self) -> bool:
        """Whether memory has applied all that was written."""
        return self.written <= self.handed_off and not self.unanswered

    def apply(self, event: pb.Event, kind: str) -> bool:
        """Folds in the next event.

        Returns False for a plain write: one whose whole effect is repeated by applying the next plain write. So a
        store need only save the status when this is True, and apply the last event when it loads one.
        """
        self.head, self.time_us = event.seq, event.time_us
        if kind not in WRITES:
            self._keep_books(event, kind)
            return True
        self.written, self.written_us = self.head, self.time_us
        if kind == "message":
            return bool(self.streams) and self.streams.pop(event.message.stream_id, None) is not None
        if kind == "delta" and event.delta.stream_id not in self.streams:
            self.streams[event.delta.stream_id] = OpenStream(event.run_id, event.seq)
            return True
        return False

    def _keep_books(self, event: pb.Event, kind: str) -> None:
        match kind:
            case "created":
                self.handed_off, self.written_us = event.seq - 1, event.time_us
                self.restoring_through = event.created.restoring_through
                if event.created.lifetime_us:
                    self.deadline_us = event.time_us + event.created.lifetime_us
            case "sealed":
                self.sealed_us = event.time_us
            case "run" if event.run.phase == pb.RUN_PHASE_STARTED:
                self.runs[event.run_id] = LiveRun(event.author, event.time_us, event.run.lease_us)
            case "run":
                self.runs.pop(event.run_id, None)
            case "hand_off":
                self.handed_off = event.hand_off.range.last
                self.unanswered[event.hand_off.range.first] = Unanswered(event.seq, event.time_us)
            case "compacted":
                answer = event.compacted
                if answer.outcome == pb.COMPACTION_OUTCOME_DONE:
                    self.unanswered.pop(answer.range.first, None)
                elif answer.range.first in self.unanswered:
                    self.unanswered[answer.range.first].failed = True
                if answer.HasField("scores") and answer.range.last >= self.scored_through:
                    self.scored, self.scored_through = event.seq, answer.range.last
