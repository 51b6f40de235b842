"""Ways to say less: cutting outputs short, and a digest of what was evicted."""

from collections.abc import Callable, Iterable, Sequence

from lorelog import exactjson
from lorelog.formats import tokens
from lorelog.formats.view import as_text
from lorelog.v1 import context_events_pb2 as pb
from lorelog.v1.context_events_pb2 import Placement
from lorelog_session.context import wording
from lorelog_session.context.rendering import Block, Piece, Renderer
from lorelog_session.context.transcript import Transcript

SHORTEST = 200
"""No output is cut to fewer characters."""

_CUTTABLE = (
    pb.PLACEMENT_KIND_RESULT,
    pb.PLACEMENT_KIND_LATE_RESULT,
    pb.PLACEMENT_KIND_QUOTE,
    pb.PLACEMENT_KIND_SLOT,
    pb.PLACEMENT_KIND_SUMMARY,
)
_LEAST_SAVING = 10
_CHARS_PER_TOKEN = 6  # more than the estimate gives any text


def shortened(
    renderer: Renderer, blocks: Sequence[Block], room: int, cost: Callable[[Sequence[Block]], int]
) -> list[Block]:
    """Cuts the longest outputs until the blocks fit, or can be cut no more. What people said is never cut."""
    sizes = [_cuttable(renderer, block) for block in blocks]

    def cut_to(max_chars: int) -> list[Block]:
        return [_cut(renderer, block, whole, max_chars) for block, whole in zip(blocks, sizes, strict=True)]

    best = cut_to(SHORTEST)
    low, high = SHORTEST, room * _CHARS_PER_TOKEN if cost(best) <= room else 0
    while high - low > low // 20:
        middle = (low + high) // 2
        if cost(trial := cut_to(middle)) <= room:
            best, low = trial, middle
        else:
            high = middle
    return best


def _cuttable(renderer: Renderer, block: Block) -> dict[int, int]:
    """The tokens of each placement that may be cut, by position."""
    return {
        at: renderer.block([placement]).tokens
        for at, placement in enumerate(block.placements)
        if placement.kind in _CUTTABLE and not renderer.transcript.event(placement.seq).message.pinned
    }


def _cut(renderer: Renderer, block: Block, sizes: dict[int, int], max_chars: int) -> Block:
    placements = list(block.placements)
    for at, whole in sizes.items():
        shorter = Placement()
        shorter.CopyFrom(placements[at])
        shorter.max_chars = max_chars
        if renderer.block([shorter]).tokens < whole - _LEAST_SAVING:
            placements[at] = shorter
    return renderer.block(placements) if sizes else block


def digest(renderer: Renderer, evicted: Iterable[Piece], room: int) -> list[Block]:
    """The last requests and calls among `evicted` (newest first), or failing that a line to say that some were.

    It quotes whole messages and skips none, so it never shows a plan without the words that called it off. It quotes
    no result, which might go stale.
    """
    lines: list[str] = []
    left = room - renderer.note(wording.DIGEST).tokens
    for line in (line for piece in evicted for line in reversed(_lines(renderer.transcript, piece))):
        left -= tokens.of_text(line) + 1
        if left < 0:
            break
        lines.append(line)
    note = renderer.note("\n".join([wording.DIGEST, *reversed(lines)]) if lines else wording.LEFT_OUT)
    return [note] if note.tokens <= room else []


def _lines(transcript: Transcript, piece: Piece) -> list[str]:
    lines = []
    for placement in piece.placements:
        if placement.kind == pb.PLACEMENT_KIND_STEERING:
            lines.append(f"- user: {as_text(exactjson.loads(transcript.event(placement.seq).json))}")
        elif placement.kind == pb.PLACEMENT_KIND_INPUT:
            view = transcript.view(transcript.event(placement.seq))
            lines.append(f"- {view.speaker or ('system' if view.instructs else 'user')}: {view.text}")
        elif placement.kind == pb.PLACEMENT_KIND_REPLY:
            calls = transcript.view(transcript.event(placement.seq)).calls
            lines += [f"- you called {wording.call(call.name, call.arguments, 80)}" for call in calls]
    return lines
