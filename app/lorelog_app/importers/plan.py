"""Decides what to append so that a session holds a transcript, given what it holds already.

A message's key is a hash of it and of all that came before it on its branch. Keys come from content alone, so they are
the same for a transcript and for a session, however that session was written.
"""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from lorelog import exactjson, formats
from lorelog_app.importers.model import ROOT, Transcript, Turn


def chained(before: str, message: bytes) -> str:
    return hashlib.blake2b(before.encode() + message, digest_size=12).hexdigest()


@dataclass(frozen=True, slots=True)
class Keyed:
    """A transcript, with the key and size of each turn of its tree."""

    transcript: Transcript
    keys: list[str]
    sizes: list[int]

    @classmethod
    def of(cls, transcript: Transcript) -> "Keyed":
        keyed = cls(transcript, [], [])
        for turn, parent in zip(transcript.tree, transcript.parents, strict=True):
            data = exactjson.dumps(turn.message, "message")
            keyed.keys.append(chained("" if parent == ROOT else keyed.keys[parent], data))
            keyed.sizes.append(len(data))
        return keyed

    def opening(self) -> str:
        """What stays the same as a conversation grows: all up to the first thing that the user said, and when."""
        turns = self.transcript.tree
        first = next((index for index, turn in enumerate(turns) if formats.read(turn.message).role == "user"), 0)
        return chained(self.keys[first], str(turns[first].said_at).encode())


@dataclass(slots=True)
class Held:
    """The messages of a session."""

    visible: list[tuple[str, int]] = field(default_factory=list)
    """The key and `seq` of those that are not rolled back."""
    seen: Counter[str] = field(default_factory=Counter)
    foreign: bool = False
    """Something other than an import has written here."""

    @property
    def tip(self) -> str:
        return self.visible[-1][0] if self.visible else ""

    def add(self, key: str, seq: int) -> None:
        self.visible.append((key, seq))
        self.seen[key] += 1

    def roll_back(self, to_seq: int) -> None:
        while self.visible and self.visible[-1][1] > to_seq:
            self.visible.pop()


@dataclass(slots=True)
class Stretch:
    """Roll back to the first `keep` visible messages, then append these turns of the tree."""

    keep: int
    turns: list[int]


def plan(keyed: Keyed, held: Held) -> list[Stretch]:
    """An abandoned branch is appended and rolled back, so it stays in the audit trail and gives no memories.

    A transcript with nothing new changes nothing, even if it is an older copy that ends on another branch.
    """
    transcript, keys = keyed.transcript, keyed.keys
    if all(key in held.seen for key in keys):
        return []
    visible = [key for key, _ in held.visible]
    depths = {key: depth for depth, key in enumerate(visible, 1)}
    stretches: list[Stretch] = []
    for goal in (*(index for index in _kept_last(transcript) if keys[index] not in held.seen), transcript.tip):
        missing, index = [], goal
        while index != ROOT and keys[index] not in depths:
            missing.append(index)
            index = transcript.parents[index]
        keep = 0 if index == ROOT else depths[keys[index]]
        if not stretches or keep < len(visible):
            stretches.append(Stretch(keep, []))
        while len(visible) > keep:
            del depths[visible.pop()]
        for index in reversed(missing):
            stretches[-1].turns.append(index)
            visible.append(keys[index])
            depths[keys[index]] = len(visible)
    return stretches


def _kept_last(transcript: Transcript) -> Iterator[int]:
    """Walks the tree depth first, taking the kept branch last at each fork, so that each turn is appended once."""
    kept = set(transcript.kept())
    children: dict[int, list[int]] = {}
    for index, parent in enumerate(transcript.parents):
        children.setdefault(parent, []).append(index)
    stack = [ROOT]
    while stack:
        if (index := stack.pop()) != ROOT:
            yield index
        stack.extend(sorted(children.get(index, []), key=lambda child: (child not in kept, -child)))


def without(transcript: Transcript, unwanted: set[int]) -> list[Turn]:
    """Takes these turns out of the tree, joining what followed them to what came before, and returns them."""
    tree, parents, tip = transcript.tree, transcript.parents, transcript.tip
    transcript.tree, transcript.parents = [], []
    moved = {ROOT: ROOT}
    for index, (turn, parent) in enumerate(zip(tree, parents, strict=True)):
        moved[index] = moved[parent] if index in unwanted else transcript.add(turn, moved[parent])
    transcript.tip = moved[tip]
    return [tree[index] for index in sorted(unwanted)]
