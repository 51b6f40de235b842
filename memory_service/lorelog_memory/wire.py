"""Memories as the protocol sends them, and the size of a page."""

from collections.abc import Iterable
from typing import TypeVar

from google.protobuf.message import Message

from lorelog.errors import LimitError
from lorelog.v1 import claims_pb2, memory_pb2
from lorelog_memory.memory import Memory
from lorelog_memory.record.base import PAGE_BYTES
from lorelog_memory.rules.decay import strength

M = TypeVar("M", bound=Message)

MOST = 1000
"""The most items in a page, or in one call."""


def memory(found: Memory, now_us: int, *, steps: bool = True) -> memory_pb2.Memory:
    sent = memory_pb2.Memory(
        id=found.id,
        type=found.type,
        text=found.text,
        mentions=found.mentions,
        subject=found.subject,
        attribute=found.attribute,
        value=found.value,
        entities=found.entities,
        superseded_us=None if found.current else found.periods[-1][1],
        superseded_by=found.superseded_by,
        strength=strength(found, now_us),
        pinned=found.pinned,
        lasting=found.lasting,
        shared=found.shared,
        expires_us=found.expires_us,
        happened_from_us=found.happened_from_us,
        happened_until_us=found.happened_until_us,
        convention=found.convention,
        heading=found.heading,
    )
    for said in found.sources:
        sent.sources.add(
            session_id=said.session_id,
            incarnation=said.incarnation,
            seq=said.seq,
            quote=said.quote,
            said_at_us=said.said_at_us,
            utc_offset=said.utc_offset,
            speaker=said.speaker,
            agent=said.agent,
            document=said.document,
        )
    if skill := found.skill:
        whole = claims_pb2.Skill(name=skill.name, steps=skill.steps, front_matter=skill.front_matter)
        sent.skill.CopyFrom(whole if steps else claims_pb2.Skill(name=skill.name))
    return sent


def page_size(asked: int, default: int = 100) -> int:
    return min(asked or default, MOST)


def check_count(count: int, what: str) -> None:
    if count > MOST:
        raise LimitError(f"the call has {count:,} {what}, past the limit of {MOST:,}")


def fitting(messages: Iterable[M]) -> list[M]:
    """The first of them, up to about the bytes of a page. Never none, if there are any."""
    page: list[M] = []
    size = 0
    for message in messages:
        size += message.ByteSize()
        if page and size > PAGE_BYTES:
            break
        page.append(message)
    return page
