"""What earlier builds recorded. A context is the latest boundary's layout, and those of the notes after it."""

from dataclasses import dataclass, field

from lorelog.v1.context_events_pb2 import ContextLayout, Omission, Placement
from lorelog.v1.events_pb2 import Event
from lorelog_session import tags
from lorelog_session.history import History, latest


@dataclass
class Recorded:
    """One agent's context in one format, as the builds that no rollback hides left it."""

    seq: int = 0
    """Of the last layout. 0 if there is none."""
    through: int = 0
    prompt_hash: bytes = b""
    budget: int = 0
    placements: list[Placement] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)


def recorded(history: History, tag: str) -> Recorded:
    layouts: list[tuple[int, ContextLayout]] = []
    for event in history.tagged(tag, visible_only=True):
        is_boundary = event.HasField("boundary")
        layouts.append((event.seq, event.boundary.layout if is_boundary else event.note.layout))
        if is_boundary:
            break
    if not layouts:
        return Recorded()
    (seq, last), (_, first) = layouts[0], layouts[-1]
    return Recorded(
        seq,
        last.through_seq,
        first.prompt_hash,
        first.budget,
        [placement for _, layout in reversed(layouts) for placement in layout.placements],
        [omission for _, layout in reversed(layouts) for omission in layout.omissions],
    )


def latest_summary(history: History) -> Event | None:
    return latest(history, tags.SUMMARY, visible_only=True)
