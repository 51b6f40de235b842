"""The interface of an extractor, and its input.

An extractor proposes claims. It sets `source.seq` and `source.quote` on each, and `checks` fills in the rest of the
source, or drops the claim.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from lorelog.v1.claims_pb2 import Claim


@dataclass(frozen=True, slots=True)
class Turn:
    seq: int
    role: Literal["user", "assistant"]
    """Only a "user" turn holds a person's own words. The assistant's are there to make sense of them."""
    speaker: str
    """The name that the message gave, or ""."""
    text: str
    """With secrets masked and harness text taken out. It is never empty, and always encodes as UTF-8."""
    said_at: datetime
    """In the speaker's own time zone."""
    context: bool = False
    """It came before the range and has been extracted already."""

    @property
    def quotable(self) -> bool:
        """Whether a claim may have it as its source."""
        return self.role == "user" and not self.context


@dataclass(frozen=True, slots=True)
class Conversation:
    user: str
    agent: str
    turns: Sequence[Turn]
    """In order, with earlier context first."""
    acted: bool = False
    """The agent called tools, so an episode tells the details of its task."""

    def subject(self, turn: Turn) -> str:
        """The subject of every claim that quotes this turn."""
        return turn.speaker or self.user


class Extractor(Protocol):
    async def extract(self, conversation: Conversation) -> list[Claim]:
        """Gives what people said that is worth keeping. An empty list means that there is nothing.

        Raises `UnavailableError` when its model cannot be reached or loaded, which is retried for as long as it
        lasts. Any other error counts toward a dead letter. Several calls run at once on one event loop, so work on
        the CPU belongs in a thread.
        """
        ...
