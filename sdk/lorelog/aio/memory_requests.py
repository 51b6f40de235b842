"""Building and sending the requests of the memory calls."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from google.protobuf.message import Message

from lorelog.aio.rpc import Rpc
from lorelog.arguments import optional_text
from lorelog.arguments import text as checked
from lorelog.errors import InvalidInputError, LorelogError
from lorelog.memories import Statement, type_number
from lorelog.times import Duration, duration_us, moment_us
from lorelog.transport.base import R
from lorelog.v1 import claims_pb2, memory_pb2

_SLOW = 300.0


async def call_slow(rpc: Rpc, request: Message, reply: type[R]) -> R:
    """For work that may take minutes, such as erasing. An outage is still given up on at the usual deadline."""
    if rpc.closed:
        raise InvalidInputError("the client is closed")
    return await rpc.retrying(lambda: rpc.transport.call(request, reply, _SLOW))


@contextmanager
def arguments() -> Iterator[None]:
    """Around the building of a request: protobuf refuses a wrong type or a lone surrogate in its own terms."""
    try:
        yield
    except LorelogError:
        raise
    except (TypeError, ValueError) as error:
        raise InvalidInputError(f"an argument is not valid: {error}") from None


def named(value: str | None, name: str) -> str:
    """An empty id is refused rather than read as "not given"."""
    return optional_text(value, name) or ""


def string(value: object, name: str) -> str:
    """It may be empty."""
    return "" if value == "" else checked(value, name)


def well_formed(text: str) -> str:
    """Text that was cut inside a character gets U+FFFD there."""
    if not isinstance(text, str):
        raise InvalidInputError(f"the text must be a string, not {type(text).__name__}")
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def types(names: Iterable[str] | None) -> list[claims_pb2.MemoryType.ValueType]:
    return [type_number(name) for name in ([names] if isinstance(names, str) else names or ())]


def as_of_us(moment: datetime | None) -> int | None:
    return None if moment is None else moment_us(moment, "as_of")


def expires_us(expires: datetime | Duration | None) -> int:
    if expires is None:
        return 0
    if isinstance(expires, datetime):
        return moment_us(expires, "expires")
    return moment_us(datetime.now(UTC)) + duration_us(expires, "expires")


def statement(given: Statement) -> memory_pb2.Statement:
    sent = memory_pb2.Statement(
        id=named(given.id, "id") or uuid.uuid4().hex,
        text=well_formed(given.text),
        type=claims_pb2.MEMORY_TYPE_UNSPECIFIED if given.type is None else type_number(given.type),
        expires_us=expires_us(given.expires),
        pin=given.pin,
        convention=given.convention,
        heading=string(given.heading, "heading"),
        document=well_formed(given.document),
        attribute=string(given.attribute, "attribute"),
        value=string(given.value, "value"),
    )
    if given.said_at is not None:
        sent.said_at_us = moment_us(given.said_at, "said_at")
        sent.utc_offset = (given.said_at.utcoffset() or timedelta()) // timedelta(seconds=1)
    if given.name or given.steps or given.front_matter:
        sent.skill.CopyFrom(
            claims_pb2.Skill(
                name=string(given.name, "name"),
                steps=well_formed(given.steps),
                front_matter=string(given.front_matter, "front_matter"),
            )
        )
    return sent
