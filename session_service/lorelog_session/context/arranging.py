"""Puts events in an order that providers accept: each reply after what it answered, each result after its call."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from lorelog.formats import Result
from lorelog.formats.shapes.base import scrubbed
from lorelog.v1 import context_events_pb2 as pb
from lorelog.v1.context_events_pb2 import Omission, Placement
from lorelog.v1.events_pb2 import STEP_PHASE_FAILED, STEP_PHASE_FINISHED, Event
from lorelog_session import tags
from lorelog_session.context import wording
from lorelog_session.context.rendering import Piece, Renderer
from lorelog_session.context.transcript import MadeCall, Transcript
from lorelog_session.history import latest


@dataclass
class _Round:
    """One turn of the model, and the results of its calls."""

    replies: list[Event] = field(default_factory=list)
    unanswered: list[MadeCall] = field(default_factory=list)
    results: list[Placement] = field(default_factory=list)


class Arrangement:
    """Takes events oldest first. Where they extend a recorded context, `awaited` is `Recorded.awaited`."""

    def __init__(
        self, transcript: Transcript, events: Iterable[Event], awaited: Mapping[tuple[int, int], int] | None = None
    ) -> None:
        self._transcript = transcript
        self._items: list[_Round | Placement] = []
        self._open: list[_Round] = []
        self._awaited = {place: (transcript.call_at(*place), told) for place, told in (awaited or {}).items()}
        self.omissions: list[Omission] = []
        for event in events:
            self._add(event)

    def pending(self) -> list[MadeCall]:
        """The calls of the latest reply that have no result."""
        return next((item.unanswered for item in reversed(self._items) if isinstance(item, _Round)), [])

    def pieces(self, renderer: Renderer, keeps_reasoning: Callable[[Event, bool], bool]) -> list[Piece]:
        """`keeps_reasoning` is given a reply, and whether nothing stands before it."""
        pieces: list[Piece] = []
        for item in [*self._items, *self._late_outcomes()]:
            if isinstance(item, _Round):
                bare = renderer.shape.binds_reasoning and not keeps_reasoning(item.replies[0], not pieces)
                piece = Piece(self._round(item, bare, by_position=renderer.shape.format == "gemini"))
            else:
                piece = Piece([item])
            if not renderer.is_empty(piece):
                pieces.append(piece)
            else:
                events = map(self._transcript.event, piece.seqs)
                self.omissions += [_omission(e, "empty") for e in events if not self._transcript.results(e)]
        return pieces

    def _add(self, event: Event) -> None:
        transcript, role = self._transcript, self._transcript.role(event)
        if not event.HasField("message"):
            self._items.append(Placement(kind=pb.PLACEMENT_KIND_STEERING, seq=event.seq))
        elif transcript.is_reply(event):
            self._add_reply(event)
        elif role == "assistant" or (role == "system" and transcript.is_of_other_run(event)):
            self._items.append(Placement(kind=pb.PLACEMENT_KIND_QUOTE, seq=event.seq))
        else:
            results = enumerate(transcript.results(event))
            orphans = [(index, result) for index, result in results if not self._add_result(event, index, result)]
            if orphans and transcript.is_of_other_run(event):
                self._items.append(Placement(kind=pb.PLACEMENT_KIND_QUOTE, seq=event.seq))
                return
            for index, result in orphans:
                if event.message.pinned:
                    kind, name = pb.PLACEMENT_KIND_LATE_RESULT, scrubbed(result.name or result.call_id)
                    self._items.append(Placement(kind=kind, seq=event.seq, index=index, text=name))
                else:
                    self.omissions.append(_omission(event, "orphan", f"no call awaits {result.call_id[:64]!r}"))
            self._items.append(Placement(kind=pb.PLACEMENT_KIND_INPUT, seq=event.seq))

    def _add_reply(self, event: Event) -> None:
        at = len(self._items)
        while at and isinstance(item := self._items[at - 1], Placement) and 0 < event.message.answers < item.seq:
            at -= 1  # it arrived while the model was writing
        before = self._items[at - 1] if at else None
        if isinstance(before, _Round) and not before.results and self._transcript.same_turn(before.replies[-1], event):
            turn = before
        else:
            self._items.insert(at, turn := _Round())
            self._open.append(turn)
        turn.replies.append(event)
        turn.unanswered += self._transcript.calls(event)

    def _add_result(self, event: Event, index: int, result: Result) -> bool:
        self._open = [turn for turn in self._open[:-1] if turn.unanswered] + self._open[-1:]
        for turn in reversed(self._open):
            for made in turn.unanswered:
                if self._transcript.answers(event, result, made):
                    turn.unanswered.remove(made)
                    turn.results.append(_for_call(pb.PLACEMENT_KIND_RESULT, made, seq=event.seq, index=index))
                    return True
        for place, (made, _) in reversed(self._awaited.items()):
            if self._transcript.answers(event, result, made):
                del self._awaited[place]
                self._items.append(_late(made, event.seq, index))
                return True
        return False

    def _round(self, turn: _Round, bare: bool, *, by_position: bool) -> list[Placement]:
        results = [*turn.results, *map(self._stand_in, turn.unanswered)]
        if len(results) > 1:
            ids = {self._transcript.call_at(result.call_seq, result.call_index).call.id for result in results}
            if by_position or turn.unanswered or len(ids) < len(results):
                results.sort(key=lambda result: (result.call_seq, result.call_index))
        replies = [
            Placement(kind=pb.PLACEMENT_KIND_REPLY, seq=reply.seq, continues=at > 0, without_reasoning=bare)
            for at, reply in enumerate(turn.replies)
        ]
        return replies + results

    def _stand_in(self, made: MadeCall) -> Placement:
        history = self._transcript.history
        if outcome := self._outcome(made):
            return _for_call(pb.PLACEMENT_KIND_RESULT, made, seq=outcome.seq)
        text = wording.UNKNOWN_OUTCOME
        if (asked := self._transcript.approval(made)) and not latest(history, tags.step(made.key)):
            if asked.HasField("approval_request"):
                text = wording.AWAITS_APPROVAL
            elif not asked.approval.approved:
                text = wording.DENIED
        return _for_call(pb.PLACEMENT_KIND_STAND_IN, made, text=text)

    def _outcome(self, made: MadeCall) -> Event | None:
        record = latest(self._transcript.history, tags.step(made.key))
        return record if record and record.step.phase in (STEP_PHASE_FINISHED, STEP_PHASE_FAILED) else None

    def _late_outcomes(self) -> list[Placement]:
        """Steps that have ended, or been resolved, since the model was told otherwise."""
        outcomes = ((made, told, self._outcome(made)) for made, told in self._awaited.values())
        return [_late(made, outcome.seq) for made, told, outcome in outcomes if outcome and outcome.seq != told]


def _for_call(
    kind: "pb.PlacementKind.ValueType", made: MadeCall, seq: int = 0, index: int = 0, text: str = ""
) -> Placement:
    return Placement(kind=kind, seq=seq, index=index, text=text, call_seq=made.seq, call_index=made.position)


def _late(made: MadeCall, seq: int, index: int = 0) -> Placement:
    text = scrubbed(wording.call(made.call.name, made.call.arguments))
    return _for_call(pb.PLACEMENT_KIND_LATE_RESULT, made, seq, index, text)


def _omission(event: Event, reason: str, detail: str = "") -> Omission:
    return Omission(first=event.seq, last=event.seq, reason=reason, detail=detail)
