"""What the clients of one session were told, and whether its events bear that out."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple

from lorelog.v1 import events_pb2 as pb


def digest(json: bytes) -> bytes:
    return blake2b(json, digest_size=8).digest()


class Receipt(NamedTuple):
    seq: int
    digest: bytes
    after: int
    """The highest `seq` that had been acknowledged when the call began."""


@dataclass
class Ledger:
    session: str
    user: str
    receipts: list[Receipt] = field(default_factory=list)
    highest: int = 0
    watched: list[tuple[int, bytes]] = field(default_factory=list)
    """The `seq` and digest of each event that the watcher got."""
    watch_ended: bool = False
    completed: bool = False
    compacted: bool = False

    def acknowledge(self, seq: int, json: bytes, after: int) -> None:
        self.receipts.append(Receipt(seq, digest(json), after))
        self.highest = max(self.highest, seq)


def violations(ledger: Ledger, events: Sequence[pb.Event]) -> list[str]:
    found = [*_in_writes(ledger, events), *_in_watch(ledger, events), *_in_compaction(ledger, events)]
    return [f"{ledger.session}: {each}" for each in found]


def _in_writes(ledger: Ledger, events: Sequence[pb.Event]) -> Iterator[str]:
    if [event.seq for event in events] != [*range(1, len(events) + 1)]:
        yield "its events are not numbered from 1 without a gap"
    # No two messages of a run are alike, so a resend that was stored again shows whatever id it got.
    copies = Counter(event.json for event in events if event.HasField("message"))
    if doubled := sum(count > 1 for count in copies.values()):
        yield f"{doubled} of its messages are doubled"
    stored = {event.seq: digest(event.json) for event in events}
    for receipt in ledger.receipts:
        if stored.get(receipt.seq) != receipt.digest:
            yield f"the message that was acknowledged at {receipt.seq} is lost, moved or changed"
        if receipt.seq <= receipt.after:
            yield f"the message at {receipt.seq} was sent after {receipt.after} had been acknowledged"


def _in_watch(ledger: Ledger, events: Sequence[pb.Event]) -> Iterator[str]:
    for place, (seen, event) in enumerate(itertools.zip_longest(ledger.watched, events[: len(ledger.watched)]), 1):
        if event is None or seen != (event.seq, digest(event.json)):
            yield f"the watcher's event number {place} is not the log's"
            return
    if ledger.watch_ended and len(ledger.watched) < ledger.highest:
        yield f"the watch ended at {len(ledger.watched)}, before {ledger.highest}"


def _in_compaction(ledger: Ledger, events: Sequence[pb.Event]) -> Iterator[str]:
    def span(range: pb.Range) -> tuple[int, int]:
        return range.first, range.last

    handed = [span(event.hand_off.range) for event in events if event.HasField("hand_off")]
    done = [span(event.compacted.range) for event in events if event.compacted.outcome == pb.COMPACTION_OUTCOME_DONE]
    if any(earlier[1] >= later[0] for earlier, later in itertools.pairwise(handed)):
        yield "its hand-offs overlap"
    if len(set(done)) < len(done):
        yield "a range was compacted twice"
    if ledger.completed and not all(any(a <= each.seq <= b for a, b in handed) for each in ledger.receipts):
        yield "it was completed, and not all of it was handed off"
    if ledger.compacted and set(handed) != set(done):
        yield "it was reported as compacted, and not all of it is"
