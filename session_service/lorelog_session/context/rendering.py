"""From placements to a provider's messages. The same placements always give the same messages."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from lorelog import exactjson
from lorelog.formats import Result, tokens
from lorelog.formats.shapes import Read, Shape
from lorelog.formats.shapes.base import scrubbed
from lorelog.formats.view import Json, as_text
from lorelog.v1 import context_events_pb2 as pb
from lorelog.v1.context_events_pb2 import Omission, Placement
from lorelog.v1.events_pb2 import Event
from lorelog_session.context import wording
from lorelog_session.context.transcript import Transcript


@dataclass(slots=True)
class Piece:
    """Placements that are kept or dropped together. Only those that may be kept are worth rendering."""

    placements: list[Placement]

    @property
    def kind(self) -> int:
        return self.placements[0].kind

    @property
    def seqs(self) -> list[int]:
        return [seq for placement in self.placements if (seq := placement.seq)]


@dataclass(slots=True)
class Block(Piece):
    """A piece with what it comes to."""

    messages: list[Json] = field(default_factory=list)
    losses: list[Omission] = field(default_factory=list)
    tokens: int = 0

    def extend(self, other: "Block") -> None:
        self.placements += other.placements
        self.messages += other.messages
        self.losses += other.losses
        self.tokens += other.tokens

    def lose(self, seq: int, reason: str, detail: str = "") -> None:
        self.losses.append(Omission(first=seq, last=seq, reason=reason, detail=scrubbed(detail)))


def cost(blocks: Iterable[Block]) -> int:
    return sum(block.tokens for block in blocks)


def of_kind(pieces: Iterable[Piece], kind: int) -> list[Placement]:
    return [placement for piece in pieces for placement in piece.placements if placement.kind == kind]


class Renderer:
    def __init__(self, transcript: Transcript, shape: Shape) -> None:
        self.transcript, self.shape = transcript, shape

    def note(self, text: str, stale_seqs: Iterable[int] = ()) -> Block:
        return self.block([Placement(kind=pb.PLACEMENT_KIND_NOTE, text=scrubbed(text), stale_seqs=stale_seqs)])

    def block(self, placements: Sequence[Placement]) -> Block:
        block = Block([*placements])
        for group in _turns(placements):
            first = group[0]
            if first.kind == pb.PLACEMENT_KIND_REPLY:
                self._reply(block, group)
            elif first.kind == pb.PLACEMENT_KIND_INPUT:
                block.messages += self.shape.input(self._read(block, first.seq))
            elif first.kind in (pb.PLACEMENT_KIND_RESULT, pb.PLACEMENT_KIND_STAND_IN):
                block.messages.append(self._result(block, first))
            elif text := self._text(block, first):
                role = "assistant" if first.kind == pb.PLACEMENT_KIND_PAUSE else "user"
                block.messages.append(self.shape.text(role, text))
        block.tokens = tokens.of_messages(block.messages)
        return block

    def blocks(self, pieces: Iterable[Piece]) -> list[Block]:
        return [self.block(piece.placements) for piece in pieces]

    def is_empty(self, piece: Piece) -> bool:
        """Whether it comes to no message. Most can be judged without rendering them."""
        kind, transcript = piece.kind, self.transcript
        if kind == pb.PLACEMENT_KIND_INPUT:
            return not self.shape.input(transcript.read(transcript.event(piece.placements[0].seq)))
        if kind == pb.PLACEMENT_KIND_REPLY and transcript.says_something(transcript.event(piece.placements[0].seq)):
            return False
        return not self.block(piece.placements).messages

    def is_signed(self, placement: Placement) -> bool:
        """Whether it is a reply with reasoning that holds only after its own prefix."""
        if placement.kind != pb.PLACEMENT_KIND_REPLY or not self.shape.binds_reasoning:
            return False
        read = self.transcript.read(self.transcript.event(placement.seq))
        return "reasoning" in read.view.other and self.shape.is_native(read)

    def _read(self, block: Block, seq: int) -> Read:
        read = self.transcript.read(self.transcript.event(seq))
        if read.view.other and not self.shape.is_native(read):
            block.lose(seq, "untranslatable", ", ".join(dict.fromkeys(read.view.other)))
        return read

    def _reply(self, block: Block, turn: list[Placement]) -> None:
        reads = [self._read(block, placement.seq) for placement in turn]
        block.messages += self.shape.reply(reads, reasoning=not turn[0].without_reasoning)
        for placement in turn:
            if placement.without_reasoning and self.is_signed(placement):
                block.lose(placement.seq, "reasoning", "it was signed for another prefix")

    def _result(self, block: Block, placement: Placement) -> Json:
        call = self.transcript.call_at(placement.call_seq, placement.call_index).call
        if placement.kind == pb.PLACEMENT_KIND_STAND_IN:
            return self.shape.answer(call, placement.text, is_error=True)
        event = self.transcript.event(placement.seq)
        if event.HasField("message") and not placement.max_chars:
            return self.shape.result(call, self._read(block, event.seq), placement.index)
        result = self._output(event, placement.index)
        return self.shape.answer(call, _clipped(block, placement, result.text), is_error=result.is_error)

    def _output(self, event: Event, index: int) -> Result:
        if event.HasField("message"):
            return self.transcript.view(event).results[index]
        if event.json:
            return Result("", as_text(exactjson.loads(event.json)))
        return Result("", wording.failed(event.step.error), is_error=True)

    def _text(self, block: Block, placement: Placement) -> str:
        if not placement.seq:
            return placement.text
        event = self.transcript.event(placement.seq)
        if placement.kind == pb.PLACEMENT_KIND_QUOTE:
            return _clipped(block, placement, wording.quoted(event.author, self.transcript.view(event)))
        if placement.kind == pb.PLACEMENT_KIND_LATE_RESULT:
            result = self._output(event, placement.index)
            return wording.late_result(placement.text, _clipped(block, placement, result.text), result.is_error)
        text = _clipped(block, placement, as_text(exactjson.loads(event.json))) if event.json else None
        match placement.kind:
            case pb.PLACEMENT_KIND_SLOT:
                return wording.slot(event.state.name, text)
            case pb.PLACEMENT_KIND_STEERING:
                return wording.steering(text or "")
            case pb.PLACEMENT_KIND_SUMMARY:
                return wording.summary(text or "")
        return text or ""


def _clipped(block: Block, placement: Placement, text: str) -> str:
    if placement.max_chars:
        block.lose(placement.seq, "shortened", f"to at most {placement.max_chars:,} characters of text")
    return wording.clipped(text, placement.max_chars)


def _turns(placements: Sequence[Placement]) -> Iterator[list[Placement]]:
    group: list[Placement] = []
    for placement in placements:
        if group and not placement.continues:
            yield group
            group = []
        group.append(placement)
    if group:
        yield group
