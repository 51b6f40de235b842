"""Holding a role, alone or shared, for as long as a process lives."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

import msgspec

from lorelog.errors import SetupError
from lorelog_common.logs import get_logger
from lorelog_common.topics.kafka.group import Group, Member

logger = get_logger(__name__)

_GRANTED = b"granted"


class _Wish(msgspec.Struct):
    shared: bool
    holds: bool = False


class _Claim:
    kind = "lorelog-claim"

    def __init__(self, shared: bool, refusal: str) -> None:
        self.wish = _Wish(shared)
        self.decided = asyncio.Event()
        self._refusal = refusal

    def describe(self) -> bytes:
        return msgspec.json.encode(self.wish)

    def assign(self, members: Mapping[str, bytes]) -> dict[str, bytes]:
        wishes = {member: msgspec.json.decode(wish, type=_Wish) for member, wish in members.items()}
        first = min(wishes, key=lambda member: (not wishes[member].holds, member))
        return {
            member: _GRANTED if member == first or (wish.shared and wishes[first].shared) else b"refused"
            for member, wish in wishes.items()
        }

    def accept(self, assignment: bytes) -> None:
        if not self.decided.is_set():
            self.wish.holds = assignment == _GRANTED
            self.decided.set()
        elif self.wish.holds and assignment != _GRANTED:
            logger.error("another process took this role while this one was out of reach", problem=self._refusal)


@asynccontextmanager
async def claim(group: Group, shared: bool, refusal: str) -> AsyncIterator[None]:
    """A holder that was killed is waited for until its membership lapses."""
    strategy = _Claim(shared, refusal)
    async with Member(group, strategy).joined():
        await strategy.decided.wait()
        if not strategy.wish.holds:
            raise SetupError(refusal)
        yield
