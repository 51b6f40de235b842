"""From what was given to Remember, to claims."""

from datetime import UTC, datetime, timedelta, timezone

from lorelog.errors import InvalidInputError, LimitError
from lorelog.memories import SKILL_NAME
from lorelog.times import from_us, moment_us
from lorelog.v1 import claims_pb2 as pb
from lorelog.v1.claims_pb2 import Claim
from lorelog.v1.memory_pb2 import Statement
from lorelog_common.language import describe
from lorelog_common.limits import Limits
from lorelog_common.masking import mask
from lorelog_memory.memory import check_types

TEXT_BYTES, STEPS_BYTES = 32 << 10, 256 << 10
_EARLIEST, _LATEST = (moment_us(datetime(year, 1, 1, tzinfo=UTC)) for year in (1000, 9000))


def check(statement: Statement, limits: Limits) -> None:
    if not statement.text.strip():
        raise InvalidInputError("the text to remember must not be empty")
    for name in ("id", "heading", "attribute", "value"):
        limits.check_id(getattr(statement, name), name, optional=True)
    skill = statement.skill
    for name, text, most in (
        ("text", statement.text, TEXT_BYTES),
        ("document", statement.document, TEXT_BYTES),
        ("steps", skill.steps, STEPS_BYTES),
        ("front matter", skill.front_matter, TEXT_BYTES),
    ):
        if len(text.encode()) > most:
            raise LimitError(f"a statement's {name} is longer than the limit of {most:,} bytes")
    if statement.type:
        check_types([statement.type])
    if statement.HasField("skill") and not SKILL_NAME.fullmatch(skill.name):
        raise InvalidInputError(
            f"{skill.name[:80]!r} is not a skill's name: use 1 to 64 of a-z, 0-9 and single inner hyphens"
        )
    if skill.name and (statement.type not in (0, pb.MEMORY_TYPE_PROCEDURAL) or statement.attribute):
        raise InvalidInputError("a skill is procedural, and has no attribute")
    if bool(statement.attribute.strip()) != bool(statement.value.strip()):
        raise InvalidInputError("give both an attribute and a value, or neither")
    if not all(_EARLIEST <= moment < _LATEST for moment in (statement.said_at_us, statement.expires_us)):
        raise InvalidInputError("said_at and expires must lie between the years 1000 and 9000")
    if abs(statement.utc_offset) >= 86_400:
        raise InvalidInputError("utc_offset must be less than a day")


def claims_of(statement: Statement, subject: str, said_us: int) -> list[Claim]:
    """The first holds the text. Any others only withdraw."""
    text = mask(statement.text.strip())
    said = from_us(said_us).astimezone(timezone(timedelta(seconds=statement.utc_offset)))
    claim, *withdrawals = describe(text, subject=subject, said=said)
    claim.type = statement.type or (pb.MEMORY_TYPE_SEMANTIC if statement.convention else claim.type)
    if statement.skill.name or statement.convention or claim.type == pb.MEMORY_TYPE_PROCEDURAL:
        # A rule or a skill is kept as it was written, and only a person's correction replaces it.
        claim = Claim(type=claim.type, text=text, subject=subject, entities=claim.entities)
        claim.convention, claim.heading = statement.convention, mask(statement.heading)
        withdrawals = []
    if (skill := statement.skill).name:
        claim.type, claim.convention, claim.lasting = pb.MEMORY_TYPE_PROCEDURAL, False, True
        claim.skill.CopyFrom(pb.Skill(name=skill.name, steps=mask(skill.steps), front_matter=mask(skill.front_matter)))
    elif statement.attribute:
        claim.attribute, claim.value = mask(statement.attribute), mask(statement.value)
        claim.single_valued, claim.exact_value, claim.retracts, withdrawals = True, True, False, []
    claim.salience, claim.expires_us = 1.0, statement.expires_us
    source = pb.Source(quote=text, said_at_us=said_us, utc_offset=statement.utc_offset, document=statement.document)
    for each in (claim, *withdrawals):
        each.source.CopyFrom(source)
    return [claim, *withdrawals]


def is_repeat(old: Claim, new: Claim) -> bool:
    """Whether two statements with one id say the same. When they were said does not count."""

    def given(claim: Claim) -> tuple[object, ...]:
        stated = (claim.attribute, claim.value) if claim.exact_value else None
        return claim.source.quote, claim.skill, claim.type, claim.heading, stated

    return given(old) == given(new)
