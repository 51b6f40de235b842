"""Whose memory it is, and the ids that follow from that.

Ids are hashes joined by hyphens, so they hold no text, and one index serves both look-ups and prefix scans:

    key       <scope ref>-<subject and attribute>
    memory    <key>-<value>
    evidence  <memory>-<claim>, or <key>-0-<claim> if it can supersede other memories of the key
    origin    <scope ref>-<incarnation>

None depends on the tenant, so they survive a copy. A record puts `Scope.stored` around each.
"""

import base64
import hashlib
import re
from dataclasses import dataclass, field
from functools import cached_property

REF = re.compile(r"[ua][a-z2-7]{16}")
MEMORY_ID = re.compile(REF.pattern + r"-[a-z2-7]{12}-[a-z2-7]{10}")


def digest(length: int, *parts: str | bytes) -> str:
    """So many characters, of five bits each and at most 24."""
    state = hashlib.blake2b(digest_size=15)
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
        state.update(len(data).to_bytes(4) + data)
    return base64.b32encode(state.digest())[:length].decode().lower()


def tenant_prefix(tenant: str) -> str:
    return digest(16, "tenant", tenant) + "-"


def key_of(memory_or_evidence_id: str) -> str:
    return memory_or_evidence_id[:30]


@dataclass(frozen=True)
class Scope:
    """A user's memories, or those shared by an agent's fleet."""

    tenant: str
    ref: str
    """`u` or `a`, then a hash of the name."""
    name: str = field(default="", compare=False)
    """The user or agent. It is empty where only an id was given, and once the user is forgotten."""

    @classmethod
    def of_user(cls, tenant: str, user: str) -> "Scope":
        return cls(tenant, "u" + digest(16, user), user)

    @classmethod
    def of_agent(cls, tenant: str, agent: str) -> "Scope":
        return cls(tenant, "a" + digest(16, agent), agent)

    @classmethod
    def of_id(cls, tenant: str, any_id: str) -> "Scope":
        return cls(tenant, any_id.partition("-")[0])

    @property
    def shared(self) -> bool:
        return self.ref.startswith("a")

    @cached_property
    def id(self) -> str:
        """Unique across tenants: 34 of a-z, 2-7 and a hyphen."""
        return self.stored(self.ref)

    def stored(self, any_id: str) -> str:
        """An id as a record keeps it, with its tenant."""
        return self._prefix + any_id

    @cached_property
    def _prefix(self) -> str:
        return tenant_prefix(self.tenant)
