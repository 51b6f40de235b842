"""Lays out a whole context afresh, which is what happens at the first build and at every boundary."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lorelog.v1 import context_events_pb2 as pb
from lorelog.v1.context_events_pb2 import Omission, Placement
from lorelog.v1.events_pb2 import Event
from lorelog_session.context import scanning, shrinking, wording
from lorelog_session.context.additions import Additions
from lorelog_session.context.arranging import Arrangement
from lorelog_session.context.recorded import Recorded, latest_summary
from lorelog_session.context.rendering import Block, Piece, Renderer, cost

_REFILL = 0.5
"""The share of the free room that an eviction leaves filled. The rest is how long the next prefix will last."""
_CUT_TO = 0.8
_DIGEST_TOKENS = 300


class Plan(NamedTuple):
    blocks: list[Block]
    omissions: list[Omission]

    @property
    def placements(self) -> list[Placement]:
        return [placement for block in self.blocks for placement in block.placements]


class Planner:
    """`start` is the last event of the session's own system prompt, and `room` what the prompt leaves of the budget."""

    def __init__(self, renderer: Renderer, additions: Additions, before: Recorded, start: int, room: int) -> None:
        self._renderer, self._additions, self._start, self._room = renderer, additions, start, room
        self._transcript, self._before = renderer.transcript, before
        self._summary = latest_summary(self._transcript.history)
        self._summarized = self._summary.summary.through_seq if self._summary else 0
        self._window = scanning.newest(self._transcript, after=start, room=room, summarized=self._summarized)

    def whole(self, *, first: bool) -> Plan | None:
        """Everything that no summary covers, if it fits. A first build trusts the reasoning that it finds."""
        if self._window.unread > self._summarized:
            return None
        pieces, omissions = self._pieces(trusting=first and not self._summary)
        required = self._required(pieces)
        kept = self._renderer.blocks(
            piece for at, piece in enumerate(pieces) if at in required or not self._is_summarized(piece)
        )
        omissions += self._evictions(pieces, kept)
        additions, nothing = self._additions, Recorded()
        background = [*additions.slots(nothing), *additions.memories(nothing), *additions.time_note(nothing, kept)]
        warnings = additions.stale_note(nothing, omissions)
        composed = additions.composed([*self._summary_block(), *kept], background, warnings, extends=False)
        return Plan(composed, omissions) if cost(composed) <= self._room else None

    def evicting(self) -> Plan:
        """What is required, then what is most useful. If the required part is too large, the plan is just that."""
        additions, room, nothing = self._additions, self._room, Recorded()
        pieces, omissions = self._pieces(trusting=False)
        chosen = {at: self._renderer.block(pieces[at].placements) for at in sorted(self._required(pieces))}
        summary = self._summary_block()

        def required_cost(required: Sequence[Block]) -> int:
            return cost(additions.composed(required, [], [], extends=False))

        if required_cost([*summary, *chosen.values()]) > room:
            cut = shrinking.shortened(self._renderer, [*summary, *chosen.values()], int(room * _CUT_TO), required_cost)
            summary, chosen = cut[: len(summary)], dict(zip(chosen, cut[len(summary) :], strict=True))
        left = room - cost([*summary, *chosen.values()])
        if self._renderer.shape.alternates:
            left -= cost(map(self._renderer.note, (wording.OPENING, wording.CONTINUE)))

        # The note can only shrink once it is known what stays.
        reserved = cost(_fitting(additions.stale_note(nothing), left))
        slots, left_out = self._slots((left - reserved) // 2)
        left -= reserved + cost(slots)
        memories = additions.memories(nothing, room=left // 2)
        background = [*slots, *memories, *_fitting(additions.time_note(nothing, pieces), left // 4)]
        left -= cost(background[len(slots) :])
        for_digest = min(left, max(min(_DIGEST_TOKENS, room // 10), self._renderer.note(wording.LEFT_OUT).tokens))

        refill = (left - for_digest) * _REFILL
        for at in reversed(range(len(pieces))):
            if at not in chosen:
                block = self._renderer.block(pieces[at].placements)
                refill -= block.tokens
                if refill < 0 or self._is_summarized(block):
                    break
                chosen[at] = block
        kept = [chosen[at] for at in sorted(chosen)]
        gone = [piece for at, piece in enumerate(pieces) if at not in chosen]
        evictions = self._evictions(gone, kept)
        evicted = (piece for piece in reversed(gone) if not self._is_summarized(piece))
        any_evicted = any(omission.reason == "evicted" for omission in evictions)
        digest = shrinking.digest(self._renderer, evicted, for_digest) if any_evicted else []
        warnings = _fitting(additions.stale_note(nothing, evictions), reserved)
        composed = additions.composed([*summary, *digest, *kept], background, warnings, extends=False)
        return Plan(composed, [*evictions, *omissions, *left_out])

    def _is_summarized(self, piece: Piece) -> bool:
        return bool(self._summarized) and max(piece.seqs) <= self._summarized

    def _summary_block(self) -> list[Block]:
        seqs = [self._summary.seq] if self._summary else []
        return [self._renderer.block([Placement(kind=pb.PLACEMENT_KIND_SUMMARY, seq=seq)]) for seq in seqs]

    def _pieces(self, *, trusting: bool) -> tuple[list[Piece], list[Omission]]:
        """The window, after the older pins and the request that the agent is working on."""
        transcript, (events, unread) = self._transcript, self._window

        def keeps_reasoning(reply: Event, _: bool) -> bool:
            return trusting and not reply.message.answers

        older: dict[int, Piece] = {}
        if unread:
            for span in scanning.pinned_rounds(transcript, after=self._start, through=unread, room=self._room):
                found = Arrangement(transcript, span).pieces(self._renderer, keeps_reasoning)
                older |= {piece.seqs[0]: piece for piece in found if self._additions.is_pinned(piece)}
            if not any(map(transcript.is_request, events)):
                found = Arrangement(transcript, self._standing_input()).pieces(self._renderer, keeps_reasoning)
                older |= {piece.seqs[0]: piece for piece in found}
        arrangement = Arrangement(transcript, events)
        pieces = [older[seq] for seq in sorted(older)] + arrangement.pieces(self._renderer, keeps_reasoning)
        return self._additions.with_rounds_closed(pieces, self._before), arrangement.omissions

    def _standing_input(self) -> list[Event]:
        """The latest request before the window, and any steering since. Oldest first."""
        transcript, unread = self._transcript, self._window.unread
        standing = [*scanning.standing_input(transcript, after=max(self._start, self._summarized), through=unread)]
        if not any(map(transcript.is_request, standing)):  # too far back to search, but the last context had it
            shown = self._additions.events(self._before.of(pb.PLACEMENT_KIND_INPUT))
            requests = [
                event for event in filter(transcript.is_request, shown) if self._summarized < event.seq <= unread
            ]
            standing += requests[-1:]
        return standing[::-1]

    def _required(self, pieces: Sequence[Piece]) -> set[int]:
        """Pins, the newest piece, the latest request and steering since, and a round that the model has yet to see."""
        required = {at for at, piece in enumerate(pieces) if at == len(pieces) - 1 or self._additions.is_pinned(piece)}
        wanted: set[int] = {pb.PLACEMENT_KIND_STEERING, pb.PLACEMENT_KIND_REPLY}
        for at, piece in reversed([*enumerate(pieces)]):
            if self._is_summarized(piece):
                continue
            first = self._transcript.event(piece.seqs[0])
            if piece.kind == pb.PLACEMENT_KIND_INPUT and self._transcript.is_request(first):
                return required | {at}
            if piece.kind in wanted:
                wanted.remove(piece.kind)
                required.add(at)
        return required

    def _slots(self, room: int) -> tuple[list[Block], list[Omission]]:
        slots = self._additions.slots(Recorded())
        if cost(slots) > room:
            slots = shrinking.shortened(self._renderer, slots, room, cost)
        kept, omissions = [], []
        for slot in slots:
            if slot.tokens <= room:
                room -= slot.tokens
                kept.append(slot)
            else:
                seq = slot.seqs[0]
                name = self._transcript.event(seq).state.name
                omissions.append(Omission(first=seq, last=seq, reason="evicted", detail=f"the state {name!r}"))
        return kept, omissions

    def _evictions(self, pieces: Sequence[Piece], kept: Sequence[Block]) -> list[Omission]:
        """The ranges of messages that are gone: few, however many messages they hold."""
        staying = {seq for block in kept for seq in block.seqs}
        last = max([self._window.unread, *(seq for piece in pieces for seq in piece.seqs if seq not in staying)])
        omissions = []
        for after, through in _gaps(self._start, last, sorted(staying)):
            middle = min(max(after, self._summarized), through)
            for reason, low, high in (("summarized", after, middle), ("evicted", middle, through)):
                if first := next(self._transcript.events(after=low, through=high, newest_first=False), None):
                    omissions.append(Omission(first=first.seq, last=high, reason=reason))
        return omissions


def _gaps(after: int, through: int, seqs: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The parts of (after, through] between the sorted `seqs`, in the same form."""
    for seq in (*(seq for seq in seqs if after < seq <= through), through + 1):
        if after < seq - 1:
            yield after, seq - 1
        after = seq


def _fitting(blocks: list[Block], room: int) -> list[Block]:
    return blocks if cost(blocks) <= room else []
