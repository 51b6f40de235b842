"""From evidence to memories.

The evidence of one key is put in the order in which it was said, and played through. Nothing else goes in: not the
order of arrival, not the time, and not the memories as they were. So a repeated or late delivery changes nothing, and
taking evidence away leaves memory as if it had never been there.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from lorelog.v1 import claims_pb2 as pb
from lorelog.v1.claims_pb2 import Claim, Evidence
from lorelog_common.language.words import content
from lorelog_memory.memory import NEVER, Memory, Skill, Source, normal
from lorelog_memory.rules.evidence import is_shown, is_sweeping

FIRST_SOURCES, LAST_SOURCES = 4, 16


@dataclass
class _Track:
    """One memory, as far as the play has come."""

    said: list[Evidence] = field(default_factory=list)
    worded: list[Claim] = field(default_factory=list)
    """After each claim, the one that gave the text."""
    periods: list[tuple[int, int]] = field(default_factory=list)
    superseded_by: str = ""
    reword: bool = False
    steps: Counter[str] = field(default_factory=Counter)

    def hear(self, evidence: Evidence) -> None:
        claim = evidence.claim
        if not self.periods or self.periods[-1][1] != NEVER:
            self.periods.append((claim.source.said_at_us, NEVER))
            self.superseded_by, self.reword = "", True
        if claim.skill.name:
            self.steps[claim.value or claim.skill.steps] += 1
        self.worded.append(claim if self.reword or self._is_better(claim, self.worded[-1]) else self.worded[-1])
        self.said.append(evidence)
        self.reword = False

    def _is_better(self, new: Claim, old: Claim) -> bool:
        """The fullest wording tells most. A skill that someone wrote beats the commonest that was learned."""
        if not new.skill.name:
            return len(new.text) >= len(old.text)
        if not new.source.session_id or not old.source.session_id:
            return not new.source.session_id
        return self.steps[new.value or new.skill.steps] >= self.steps[old.value or old.skill.steps]


class _Play:
    def __init__(self) -> None:
        self.tracks: dict[str, _Track] = {}
        self.current: dict[str, _Track] = {}
        self.denials: dict[str, _Track] = {}
        """The current memories that are retractions."""

    def correct(self, evidence: Evidence) -> None:
        if evidence.target in self.current:
            if evidence.target == evidence.memory_id:
                self.current[evidence.target].reword = True
            else:
                self._end(evidence.target, evidence, evidence.memory_id)

    def sweep(self, evidence: Evidence) -> None:
        self._end_those(self.current, lambda old: sweeps(evidence.claim, old), evidence)

    def say(self, evidence: Evidence) -> None:
        new = evidence.claim
        if new.attribute and not new.skill.name:
            if new.retracts:
                self._end_those(self.current, lambda old: not old.retracts and _words(new) <= _words(old), evidence)
            elif new.single_valued:
                self._end_those(self.current, lambda old: True, evidence)
            else:
                self._end_those(self.denials, lambda old: _words(old) in (_words(new), set()), evidence)
        if is_shown(evidence):
            track = self.tracks.setdefault(evidence.memory_id, _Track())
            track.hear(evidence)
            self.current[evidence.memory_id] = track
            if new.retracts:
                self.denials[evidence.memory_id] = track

    def _end_those(self, among: dict[str, _Track], test: Callable[[Claim], bool], by: Evidence) -> None:
        for memory_id, track in list(among.items()):
            if memory_id != by.memory_id and test(track.worded[-1]):
                self._end(memory_id, by, by.memory_id if is_shown(by) else "")

    def _end(self, memory_id: str, by: Evidence, successor: str) -> None:
        track = self.current.pop(memory_id)
        self.denials.pop(memory_id, None)
        track.periods[-1] = (track.periods[-1][0], by.claim.source.said_at_us)
        track.superseded_by = successor


def sweeps(retraction: Claim, old: Claim) -> bool:
    """Whether "forget what I said about..." is about this claim."""
    if old.skill.name or is_sweeping(old) or normal(old.subject) != normal(retraction.subject):
        return False
    words = _words(retraction)
    return bool(words) and words <= set(content(old.text))


def _words(claim: Claim) -> set[str]:
    return set(normal(claim.value).split())


def _when(evidence: Evidence) -> tuple[int, str, int, int, str]:
    source = evidence.claim.source
    # Statements given in one call have an origin each, and keep the order of the call.
    session = evidence.origin if source.session_id else ""
    return source.said_at_us, session, source.seq, evidence.position, evidence.id


def fold(evidence: Iterable[Evidence], sweeping: Sequence[Evidence] = ()) -> list[Memory]:
    """The memories of one key, given its evidence and the scope's retractions that reach into every key."""
    own = {item.id: item for item in evidence}
    pinned = {item.memory_id for item in own.values() if item.kind == pb.EVIDENCE_KIND_PIN}
    spoken = [item for item in own.values() if item.kind in (pb.EVIDENCE_KIND_CLAIM, pb.EVIDENCE_KIND_CORRECTION)]
    play = _Play()
    for item in sorted([*spoken, *(item for item in sweeping if item.id not in own)], key=_when):
        if item.id not in own:
            play.sweep(item)
        elif item.kind == pb.EVIDENCE_KIND_CORRECTION:
            play.correct(item)
        else:
            play.say(item)
    return [_memory(memory_id, track, memory_id in pinned) for memory_id, track in play.tracks.items()]


def _memory(memory_id: str, track: _Track, pinned: bool) -> Memory:
    best, claims = track.worded[-1], [item.claim for item in track.said]
    # One event is one mention, however many ways it put the thing.
    mentions = list({(item.origin, item.claim.source.seq): n for n, item in enumerate(track.said)}.values())
    kept = mentions[:FIRST_SOURCES] + mentions[FIRST_SOURCES:][-LAST_SOURCES:]
    expiries = [claim.expires_us for claim in claims]
    return Memory(
        id=memory_id,
        type=best.type,
        text=best.text,
        sources=tuple(_source(claims[n].source, track.worded[n].text, best.text) for n in kept),
        periods=tuple(track.periods),
        mentions=len(mentions),
        superseded_by=track.superseded_by,
        subject=best.subject,
        attribute="" if best.skill.name else best.attribute,
        value="" if best.skill.name else best.value,
        single_valued=claims[-1].single_valued,
        retracts=best.retracts,
        entities=tuple(best.entities),
        happened_from_us=best.happened_from_us,
        happened_until_us=best.happened_until_us,
        salience=max(claim.salience for claim in claims),
        lasting=any(claim.lasting for claim in claims),
        pinned=pinned,
        expires_us=max(expiries) if all(expiries) else 0,
        convention=any(claim.convention for claim in claims),
        heading=next((claim.heading for claim in reversed(claims) if claim.convention), ""),
        skill=Skill(best.skill.name, best.skill.steps, best.skill.front_matter) if best.skill.name else None,
        position=track.said[-1].position,
        cue=best.cue,
        exact_value=best.exact_value,
    )


def _source(said: pb.Source, then: str, now: str) -> Source:
    return Source(
        said.session_id,
        said.incarnation,
        said.seq,
        said.quote,
        said.said_at_us,
        said.utc_offset,
        said.speaker,
        said.agent,
        said.document,
        wording="" if then == now else then,
    )
