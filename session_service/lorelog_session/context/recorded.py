"""What earlier builds recorded. A context is the latest boundary's layout, and those of the notes after it."""

from collections import defaultdict
from itertools import groupby, zip_longest

from lorelog.v1 import context_events_pb2 as pb
from lorelog.v1.context_events_pb2 import ContextLayout, Omission, Placement
from lorelog.v1.events_pb2 import Event
from lorelog_session import tags
from lorelog_session.context.rendering import Block, Renderer
from lorelog_session.context.transcript import Transcript
from lorelog_session.history import History, latest


class Recorded:
    """One agent's context in one format, as the builds that no rollback hides left it.

    It only grows at its end, so what is worked out from it is kept, and brought up to date when it is next asked for.
    """

    def __init__(self) -> None:
        self.seq = 0
        """Of the last layout. 0 if there is none."""
        self.through = self.budget = 0
        self.prompt_hash = b""
        self.text_bytes = 0
        """Of the request that was last made from it."""
        self.placements: list[Placement] = []
        self.omissions: list[Omission] = []
        self._by_kind: defaultdict[int, list[Placement]] = defaultdict(list)
        self._stretches = [Block([])]
        """What has been rendered, cut at each note of memories."""
        self._awaited: dict[tuple[int, int], int] = {}
        self._rendered = self._checked_for_results = self._unsigned_replies = 0

    def add(self, seq: int, layout: ContextLayout) -> None:
        if not self.seq:
            self.prompt_hash, self.budget = layout.prompt_hash, layout.budget
        self.seq, self.through = seq, layout.through_seq
        self.omissions += layout.omissions
        for placement in layout.placements:
            self.placements.append(placement)
            self._by_kind[placement.kind].append(placement)

    def of(self, kind: int) -> list[Placement]:
        return self._by_kind[kind]

    def memory_ids(self, transcript: Transcript) -> list[str]:
        notes = (transcript.event(placement.seq).note for placement in self.of(pb.PLACEMENT_KIND_MEMORIES))
        return [memory_id for note in notes for memory_id in note.memory_ids]

    def replay(self, renderer: Renderer) -> Block:
        """All of it, as it was sent. Memories are read each time, so that forgetting one leaves no copy here."""
        memories = pb.PLACEMENT_KIND_MEMORIES
        for are_notes, run in groupby(self.placements[self._rendered :], lambda placement: placement.kind == memories):
            if are_notes:
                self._stretches += [Block([]) for _ in run]
            else:
                self._stretches[-1].extend(renderer.block([*run]))
        self._rendered = len(self.placements)
        whole = Block([])
        for stretch, note in zip_longest(self._stretches, self.of(memories)):
            whole.extend(stretch)
            if note:
                whole.extend(renderer.block([note]))
        return whole

    def awaited(self, renderer: Renderer) -> dict[tuple[int, int], int]:
        """Where the calls are that have no message for a result, each with the step's outcome that was shown, or 0."""
        for placement in self.placements[self._checked_for_results :]:
            if placement.call_seq:
                place = (placement.call_seq, placement.call_index)
                self._awaited[place] = placement.seq
                if placement.seq and renderer.transcript.event(placement.seq).HasField("message"):
                    del self._awaited[place]
        self._checked_for_results = len(self.placements)
        return self._awaited

    def has_signed_reply(self, renderer: Renderer) -> bool:
        for reply in self.of(pb.PLACEMENT_KIND_REPLY)[self._unsigned_replies :]:
            if renderer.is_signed(reply):
                return True
            self._unsigned_replies += 1
        return False


def recorded(history: History, tag: str, known: Recorded | None = None) -> Recorded:
    """Extends `known`, from an earlier reading of the same history, unless a boundary or rollback has ended it."""
    found = Recorded()
    layouts: list[tuple[int, ContextLayout]] = []
    for event in history.tagged(tag, visible_only=True):
        if known and event.seq == known.seq:
            found = known
            break
        is_boundary = event.HasField("boundary")
        layouts.append((event.seq, event.boundary.layout if is_boundary else event.note.layout))
        if is_boundary:
            break
    for seq, layout in reversed(layouts):
        found.add(seq, layout)
    return found


def latest_summary(history: History) -> Event | None:
    return latest(history, tags.SUMMARY, visible_only=True)
