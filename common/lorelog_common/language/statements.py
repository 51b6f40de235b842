"""Makes claims from a statement that is known to be worth keeping."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from lorelog.times import moment_us
from lorelog.v1.claims_pb2 import MEMORY_TYPE_EPISODIC, MEMORY_TYPE_PREFERENCE, MEMORY_TYPE_SEMANTIC, Claim
from lorelog_common.language import attributes, foreign
from lorelog_common.language.dates import resolve
from lorelog_common.language.entities import entities
from lorelog_common.language.facts import ANY, Fact
from lorelog_common.language.kinds import is_lasting, memory_type
from lorelog_common.language.mood import Mood, is_convention, mood, opening
from lorelog_common.language.sentences import LONGEST, clauses, sentences
from lorelog_common.language.words import pattern

_ANNOUNCES_CHANGE = pattern(
    r"\b(?:actually|update|correction|change of plan|scratch that|changed my mind|typo|oops|wait|sorry)"
)


def describe(text: str, *, subject: str, said: datetime) -> list[Claim]:
    """The claims of one given statement, without sources. The first holds the text, with its dates resolved."""
    spans = [span for sentence in sentences(text) for span in clauses(text, sentence)] if len(text) <= LONGEST else []
    start = opening(text[:LONGEST])
    instruction = mood(text[start:LONGEST]) is Mood.INSTRUCTION
    # With two clauses, replacing the one would retire the other too.
    found = facts_of(text[:start], text[start:], instruction) if len(spans) == 1 else []
    own = subject.lower() + ": "
    found = [replace(fact, attribute=fact.attribute.removeprefix(own)) for fact in found]
    # Here the first claim applies first, so none of the others may withdraw it.
    found[1:] = [fact for fact in found[1:] if not _withdraws(fact, found[0])]
    made = claims(text, found, subject=subject, said=said, instruction=instruction)
    made[0].text = resolve(text, said).text
    return made


def _withdraws(retraction: Fact, fact: Fact) -> bool:
    return retraction.attribute == fact.attribute and set(retraction.value.split()) <= set(fact.value.split())


def facts_of(opener: str, clause: str, instruction: bool) -> list[Fact]:
    if foreign.is_foreign(clause):
        return foreign.facts(clause)
    return attributes.facts(clause, instruction=instruction, changed=bool(_ANNOUNCES_CHANGE.search(opener)))


def claims(text: str, facts: Sequence[Fact], *, subject: str, said: datetime, instruction: bool) -> list[Claim]:
    """One claim for the statement, and one for each further thing that it retracts. None has a text or a source yet."""
    head = text[: 4 * LONGEST]
    dated = resolve(head, said)
    kind = memory_type(head, dated=dated.start is not None)
    convention = is_convention(head[:LONGEST])
    if instruction or (foreign.is_foreign(head) and foreign.is_preference(head)):
        kind = MEMORY_TYPE_SEMANTIC if convention else MEMORY_TYPE_PREFERENCE
    elif facts and facts[0].attribute.startswith(("preferred ", "called")):
        kind = MEMORY_TYPE_PREFERENCE
    elif facts and facts[0].attribute != ANY and kind == MEMORY_TYPE_EPISODIC:
        kind = MEMORY_TYPE_SEMANTIC
    made = [
        Claim(
            type=kind,
            subject=subject,
            attribute=fact.attribute,
            value=fact.value,
            single_valued=fact.single_valued,
            retracts=fact.retracts,
        )
        for fact in facts or [Fact("", "")]
    ]
    made[0].convention = convention
    made[0].lasting = is_lasting(head)
    made[0].entities.extend(name for name in entities(head) if name.lower() != subject.lower())
    if dated.start and dated.end:
        made[0].happened_from_us, made[0].happened_until_us = moment_us(dated.start), moment_us(dated.end)
    return made
