"""What the builder adds to a conversation: slots, memories, notes, and the turns that keep the roles in order."""

from collections.abc import Sequence
from itertools import chain, takewhile

from lorelog import exactjson
from lorelog.formats import tokens
from lorelog.times import SECOND
from lorelog.v1 import context_events_pb2 as pb
from lorelog.v1.context_events_pb2 import ContextNote, Omission, Placement
from lorelog.v1.context_pb2 import BuildContextRequest, StaleObservation
from lorelog.v1.events_pb2 import Event
from lorelog_session import tags
from lorelog_session.context import stale, wording
from lorelog_session.context.recorded import Recorded
from lorelog_session.context.rendering import Block, Piece, Renderer, of_kind
from lorelog_session.history import latest

INPUTS = (pb.PLACEMENT_KIND_INPUT, pb.PLACEMENT_KIND_STEERING)
_MODEL_TURNS = (pb.PLACEMENT_KIND_REPLY, pb.PLACEMENT_KIND_PAUSE)
_RESULTS = (pb.PLACEMENT_KIND_RESULT, pb.PLACEMENT_KIND_STAND_IN)
_LONG_PAUSE_US = 3600 * SECOND


class Additions:
    """Where a method takes `before`, that is the context which is being extended: an empty one for a fresh plan."""

    def __init__(self, renderer: Renderer, request: BuildContextRequest, now_us: int) -> None:
        self._renderer, self._request = renderer, request
        self._transcript, self._history = renderer.transcript, renderer.transcript.history
        self._observations = stale.Observations(self._transcript, now_us)
        self._stale: dict[tuple[range, ...], list[StaleObservation]] = {}

    def is_private(self, name: str) -> bool:
        last = latest(self._history, tags.slot(name))
        return last is not None and last.state.private

    def slots(self, before: Recorded) -> list[Block]:
        """The slots that have changed since, the most recently changed first."""
        shown = {event.state.name: event for event in self.events(before.of(pb.PLACEMENT_KIND_SLOT))}
        changes, after = [], before.through
        for tag in self._history.tags(tags.SLOT, after=after):
            event = latest(self._history, tag, visible_only=True)
            if event is None or event.seq <= after or event.state.private or self.is_private(event.state.name):
                continue
            old = shown.get(event.state.name)
            if event.json != (old.json if old else b"") or (old and old.state.HasField("freshness")):
                changes.append(self._transcript.keep(event).seq)
        newest_first = sorted(changes, reverse=True)
        return [self._renderer.block([Placement(kind=pb.PLACEMENT_KIND_SLOT, seq=seq)]) for seq in newest_first]

    def memories(self, before: Recorded, input_seq: int = 0, room: int | None = None) -> list[Block]:
        """A note of the offered memories that are not there yet. Its event is to follow the head."""
        notes = self.events(before.of(pb.PLACEMENT_KIND_MEMORIES))
        known = set(before.memory_ids(self._transcript))
        left = int(self._request.memory_budget / (self._request.token_scale or 1))
        left -= sum(tokens.of_text(exactjson.loads(note.json)) for note in notes if note.seq > input_seq)
        if room is not None:
            left = min(left, room - tokens.MESSAGE_TOKENS - 2)
        text = wording.MEMORIES
        ids: list[str] = []
        for offer in self._request.memories:
            if offer.source_seqs and all(map(self._history.hidden, offer.source_seqs)):
                continue
            longer = f"{text}\n{offer.text}"
            if not known.issuperset(offer.ids) and tokens.of_text(longer) <= left:
                text = longer
                ids += offer.ids
                known.update(offer.ids)
        if not ids:
            return []
        note = ContextNote(agent=self._transcript.agent, format=self._renderer.shape.format, memory_ids=ids)
        event = self._transcript.keep(Event(seq=self._history.head + 1, note=note, json=exactjson.dumps(text)))
        return [self._renderer.block([Placement(kind=pb.PLACEMENT_KIND_MEMORIES, seq=event.seq)])]

    def stale(self, omissions: Sequence[Omission]) -> list[StaleObservation]:
        """The stale observations that a context shows, or may carry in its summary."""
        gone = tuple(range(each.first, each.last + 1) for each in omissions if each.reason == "evicted")

        def is_shown(event: Event) -> bool:
            if event.HasField("state"):
                return not self.is_private(event.state.name)
            return not any(event.seq in span for span in gone) and not self._history.hidden(event.seq)

        if gone not in self._stale:
            self._stale[gone] = stale.with_summary(self._transcript, self._observations.stale(is_shown))
        return self._stale[gone]

    def stale_note(self, before: Recorded, omissions: Sequence[Omission] = ()) -> list[Block]:
        flagged = {seq for note in before.of(pb.PLACEMENT_KIND_NOTE) for seq in note.stale_seqs}
        unflagged = [read for read in self.stale(omissions) if read.seq not in flagged and read.kind != "summary"]
        found = stale.with_summary(self._transcript, unflagged)
        return [self._renderer.note(wording.stale(found), (read.seq for read in unflagged))] if found else []

    def time_note(self, before: Recorded, pieces: Sequence[Piece]) -> list[Block]:
        """Says how long it has been, when new input comes long after the last reply."""
        replies = of_kind(_last_round(pieces), pb.PLACEMENT_KIND_REPLY) or before.of(pb.PLACEMENT_KIND_REPLY)
        if not replies or not pieces or pieces[-1].kind not in INPUTS:
            return []
        pause_us = self._transcript.event(pieces[-1].seqs[0]).time_us - self._transcript.event(replies[-1].seq).time_us
        return [self._renderer.note(wording.time_passed(pause_us))] if pause_us >= _LONG_PAUSE_US else []

    def events(self, placements: Sequence[Placement]) -> list[Event]:
        return [self._transcript.event(placement.seq) for placement in placements]

    def composed(
        self, blocks: Sequence[Block], background: Sequence[Block], warnings: Sequence[Block], *, extends: bool
    ) -> list[Block]:
        """Background goes before the input that is waiting for an answer, and warnings go last."""
        at = len(blocks)
        while at and blocks[at - 1].kind in INPUTS:
            at -= 1
        whole = [*blocks[:at], *background, *blocks[at:], *warnings]
        if not whole:
            return [] if extends else [self._renderer.note(wording.OPENING)]
        if not self._renderer.shape.alternates:
            return whole
        starts_with_user = whole[0].messages[0]["role"] == "user"
        if extends and starts_with_user:  # merging it into the last message would change what was sent
            whole.insert(0, self._renderer.block([_pause(wording.NO_REPLY)]))
        elif not extends and not starts_with_user:
            whole.insert(0, self._renderer.note(wording.OPENING))
        if whole[-1].messages[-1]["role"] != "user":
            whole.append(self._renderer.note(wording.CONTINUE))
        return whole

    def is_signed(self, before: Recorded, added: Sequence[Placement]) -> bool:
        return any(map(self._renderer.is_signed, added)) or before.has_signed_reply(self._renderer)

    def in_signed_round(self, before: Recorded, added: Sequence[Placement]) -> bool:
        """Whether the model is in the middle of using tools, with reasoning that a new prefix would void."""
        newest_first = chain(reversed(added), reversed(before.placements))
        since_its_turn = takewhile(lambda placement: placement.kind not in _MODEL_TURNS, newest_first)
        return any(placement.kind in _RESULTS for placement in since_its_turn) and self.is_signed(before, added)

    def with_rounds_closed(self, pieces: list[Piece], before: Recorded) -> list[Piece]:
        """A round whose reasoning is gone cannot be continued, so it is ended and the model starts a new turn.

        That is the last round, and any pinned one, which an eviction may leave as the last.
        """
        last = _last_round(pieces)

        def closed(piece: Piece) -> Piece:
            at_risk = piece.placements[0].without_reasoning and (piece is last[0] or self.is_pinned(piece))
            if at_risk and self.in_signed_round(before, piece.placements):
                return Piece([*piece.placements, _pause(wording.ROUND_CLOSED)])
            return piece

        return [closed(piece) for piece in pieces]

    def is_pinned(self, piece: Piece) -> bool:
        pinned = self._transcript.pinned
        return bool(pinned) and not pinned.isdisjoint(piece.seqs)


def _last_round(pieces: Sequence[Piece]) -> list[Piece]:
    return next(([piece] for piece in reversed(pieces) if piece.kind == pb.PLACEMENT_KIND_REPLY), [])


def _pause(text: str) -> Placement:
    return Placement(kind=pb.PLACEMENT_KIND_PAUSE, text=text)
