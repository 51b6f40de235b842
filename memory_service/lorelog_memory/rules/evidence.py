"""Gives claims, and what people do to memories, their place in the record."""

from collections.abc import Iterable

from lorelog.v1 import claims_pb2 as pb
from lorelog.v1.claims_pb2 import Claim, Evidence
from lorelog_common.language.facts import ANY
from lorelog_memory.memory import normal
from lorelog_memory.scope import Scope, digest, key_of


def is_sweeping(claim: Claim) -> bool:
    """Whether it is a retraction that reaches into every key."""
    return claim.retracts and claim.attribute == ANY


def sweeping_key(scope: Scope) -> str:
    return f"{scope.ref}-{'z' * 12}"


def rulings_of(key: str) -> str:
    """The prefix of a key's evidence that can supersede. While there is none, each memory folds on its own."""
    return f"{key}-0-"


def is_ruling(evidence: Evidence) -> bool:
    return evidence.kind != pb.EVIDENCE_KIND_ERASED and evidence.id.startswith(rulings_of(key_of(evidence.id)))


def is_shown(evidence: Evidence) -> bool:
    """Whether it is a source of its memory. A retraction with no text only withdraws."""
    return evidence.kind == pb.EVIDENCE_KIND_CLAIM and bool(evidence.claim.text)


def skill_id(scope: Scope, name: str) -> str:
    return f"{scope.ref}-{digest(12, 'skill', name)}-{digest(10)}"


def memory_id(scope: Scope, claim: Claim) -> str:
    if claim.skill.name:
        return skill_id(scope, claim.skill.name)
    subject = normal(claim.subject)
    if is_sweeping(claim):
        return f"{sweeping_key(scope)}-{digest(10, subject, normal(claim.value))}"
    if not claim.attribute:
        return f"{scope.ref}-{digest(12, 'text', subject, normal(claim.text))}-{digest(10)}"
    value = digest(10, "not", normal(claim.value)) if claim.retracts else digest(10, normal(claim.value or claim.text))
    return f"{scope.ref}-{digest(12, 'attribute', subject, normal(claim.attribute))}-{value}"


def session_origin(scope: Scope, incarnation: str) -> str:
    return f"{scope.ref}-{digest(20, 'incarnation', incarnation)}"


def given_origin(scope: Scope, statement_id: str) -> str:
    return f"{scope.ref}-{digest(20, 'given', statement_id)}"


def of_claim(scope: Scope, claim: Claim, origin: str, position: int) -> Evidence:
    memory = memory_id(scope, claim)
    rules = claim.attribute and not claim.skill.name and (claim.single_valued or claim.retracts)
    prefix = rulings_of(key_of(memory)) if rules else f"{memory}-"
    name = digest(12, memory, origin, str(claim.source.seq), claim.text)
    made = Evidence(
        id=prefix + name, kind=pb.EVIDENCE_KIND_CLAIM, memory_id=memory, origin=origin, position=position, claim=claim
    )
    if not claim.text:  # no memory shows this quote, so nobody could see it to forget it
        made.claim.source.ClearField("quote")
    return made


def pin(memory: str) -> Evidence:
    return Evidence(id=f"{memory}-pin", kind=pb.EVIDENCE_KIND_PIN, memory_id=memory)


def correction(wrong_memory: str, right: Evidence) -> Evidence:
    """It shares the new claim's origin, so that it goes when that does."""
    return Evidence(
        id=rulings_of(key_of(wrong_memory)) + digest(12, "correction", wrong_memory, right.origin),
        kind=pb.EVIDENCE_KIND_CORRECTION,
        memory_id=right.memory_id,
        origin=right.origin,
        position=right.position - 1,
        claim=Claim(source=pb.Source(said_at_us=right.claim.source.said_at_us)),
        target=wrong_memory,
    )


def promotion(basis: Evidence, fleet: Scope) -> Evidence:
    return Evidence(
        id=f"{basis.memory_id}-{digest(12, 'promotion', basis.id, fleet.name)}",
        kind=pb.EVIDENCE_KIND_PROMOTION,
        memory_id=basis.memory_id,
        origin=basis.origin,
        target=basis.id,
        agent=fleet.name,
        copy_id=memory_id(fleet, basis.claim),
    )


def copy_origin(promoted: Evidence) -> str:
    return f"{promoted.copy_id.partition('-')[0]}-{digest(20, 'copy', promoted.id)}"


def shared_copy(promoted: Evidence, basis: Evidence, fleet: Scope) -> Evidence:
    """The fleet gets the statement, and neither the user's own words nor where they were said."""
    claim = Claim()
    claim.CopyFrom(basis.claim)
    claim.ClearField("cue")
    said = basis.claim.source
    claim.source.CopyFrom(pb.Source(quote=claim.text, said_at_us=said.said_at_us, utc_offset=said.utc_offset))
    return of_claim(fleet, claim, copy_origin(promoted), basis.position)


def erased(evidence: Evidence) -> Evidence:
    """What is left of it: enough to refuse it in a restore, and to find the notes that quoted it."""
    return Evidence(
        id=evidence.id,
        kind=pb.EVIDENCE_KIND_ERASED,
        memory_id=evidence.memory_id,
        origin=evidence.origin,
        copy_id=evidence.copy_id,
    )


def live(evidence: Iterable[Evidence]) -> list[Evidence]:
    return [item for item in evidence if item.kind != pb.EVIDENCE_KIND_ERASED]
