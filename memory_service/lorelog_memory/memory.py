"""A memory: what the claims with one key and value amount to. `rules.fold` makes them."""

import unicodedata
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from lorelog import memories
from lorelog.errors import InvalidInputError
from lorelog.times import SECOND
from lorelog.v1.claims_pb2 import MEMORY_TYPE_EPISODIC, MEMORY_TYPE_PREFERENCE, MEMORY_TYPE_PROCEDURAL, MemoryType
from lorelog_memory.scope import digest

NEVER = 2**63 - 1
DAY = 86_400 * SECOND
TYPES = tuple(map(memories.type_number, memories.TYPES))


class Source(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """As in claims.proto."""

    session_id: str = ""
    incarnation: str = ""
    seq: int = 0
    quote: str = ""
    said_at_us: int = 0
    utc_offset: int = 0
    speaker: str = ""
    agent: str = ""
    document: str = ""
    wording: str = ""
    """The memory's text at that time, if it has changed since."""


class Skill(msgspec.Struct, frozen=True, array_like=True, gc=False):
    name: str
    steps: str = ""
    front_matter: str = ""


class Memory(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Fields without a comment are as in Claim, and come from the claim that gives the text."""

    id: str
    type: MemoryType.ValueType
    text: str
    sources: tuple[Source, ...]
    """Oldest first, and never empty. Of many, only the first few and the latest."""
    periods: tuple[tuple[int, int], ...]
    """When it was current: from, and until (`NEVER` while it is). Someone who moves back gives it a second one."""
    mentions: int = 1
    superseded_by: str = ""
    subject: str = ""
    attribute: str = ""
    value: str = ""
    single_valued: bool = False
    retracts: bool = False
    entities: tuple[str, ...] = ()
    happened_from_us: int = 0
    happened_until_us: int = 0
    salience: float = 0.0
    lasting: bool = False
    pinned: bool = False
    expires_us: int = 0
    convention: bool = False
    heading: str = ""
    skill: Skill | None = None
    position: int = 0
    """Orders memories that were said at once."""
    cue: str = ""
    exact_value: bool = False

    @property
    def current(self) -> bool:
        return self.periods[-1][1] == NEVER

    @property
    def latest(self) -> Source:
        return self.sources[-1]

    @property
    def said_us(self) -> int:
        """When it was last said."""
        return self.sources[-1].said_at_us

    @property
    def shared(self) -> bool:
        return self.id.startswith("a")

    @property
    def permanent(self) -> bool:
        """Whether it holds whatever the task is, and never fades."""
        return self.current and (self.pinned or self.lasting or self.convention)

    @property
    def standing(self) -> bool:
        """Whether it holds whatever the task is, at least until it fades."""
        return self.permanent or (self.current and self.type in (MEMORY_TYPE_PREFERENCE, MEMORY_TYPE_PROCEDURAL))

    @property
    def in_profile(self) -> bool:
        stated = bool(self.attribute and self.value) and not self.retracts
        return stated and self.current and self.type != MEMORY_TYPE_EPISODIC

    @property
    def order(self) -> str:
        """Sorts by when it was last said, and is unique in a scope."""
        return f"{time_order(self.said_us)}{self.position:06x}{self.id.partition('-')[2]}"

    def entity_keys(self) -> list[str]:
        return sorted({entity_key(name) for name in self.entities})

    def visible(self, now_us: int, as_of_us: int | None = None) -> "Memory | None":
        """The memory if it is current, or as it stood at `as_of_us` if it was current then."""
        if self.expired(now_us):
            return None
        if as_of_us is None:
            return self if self.current else None
        then = self.as_of(as_of_us)
        return then if then and then.current else None

    def expired(self, now_us: int) -> bool:
        return 0 < self.expires_us <= now_us

    def as_of(self, moment_us: int) -> "Memory | None":
        """Without what was said later. None if it had not been said."""
        sources = tuple(source for source in self.sources if source.said_at_us <= moment_us)
        if not sources:
            return None
        periods = tuple(
            (start, end if end <= moment_us else NEVER) for start, end in self.periods if start <= moment_us
        )
        return replace(
            self,
            text=sources[-1].wording or self.text,
            sources=sources,
            periods=periods,
            mentions=self.mentions if len(sources) == len(self.sources) else len(sources),
            superseded_by=self.superseded_by if periods == self.periods else "",
        )


def check_types(types: Iterable[MemoryType.ValueType]) -> None:
    if unknown := set(types).difference(TYPES):
        raise InvalidInputError(f"{min(unknown)} is not a type of memory")


def time_order(moment_us: int) -> str:
    return f"{moment_us + 2**63:016x}"


def normal(text: str) -> str:
    """The form in which two spellings of a name, value or statement compare equal."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".!。 ")


def entity_key(name: str) -> str:
    return digest(12, normal(name))


pack = msgspec.msgpack.Encoder().encode
unpack = msgspec.msgpack.Decoder(Memory).decode
