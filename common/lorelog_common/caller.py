"""Who is calling, and what they may do."""

from dataclasses import dataclass, field
from enum import StrEnum

from lorelog.errors import PermissionDeniedError

DEFAULT_TENANT = "default"


class Verb(StrEnum):
    READ = "read"
    """Read and watch sessions. Private slots need WRITE too."""
    SEND = "send"
    """Open a session, and add user messages, steering, approvals and cancels: what a browser may do."""
    WRITE = "write"
    """Everything that an agent does to a session."""
    RECALL = "recall"
    REMEMBER = "remember"
    FORGET = "forget"
    ADMIN = "admin"
    """Work on a whole tenant: copy, reindex and promote."""
    SERVICE = "service"
    """Act for any tenant, as lorelog's own components do."""


@dataclass(frozen=True, slots=True)
class Caller:
    """The default is a caller on a server without auth, who may do anything."""

    tenant: str = DEFAULT_TENANT
    user: str | None = None
    """If set, the only user whose data the caller reaches."""
    session: str | None = None
    """If set, the only session (with its forks) that the caller reaches."""
    verbs: frozenset[Verb] = frozenset(Verb)
    expires_us: int | None = None
    token: str | None = field(default=None, repr=False)
    """Passed on with the call, to another replica or from the gateway."""
    forwarded: bool = False
    """Another replica sent this call on, so it must not be forwarded again."""
    outside: bool = False
    """It is not one of lorelog's own components, so rate limits apply, and it never borrows a service token."""

    def require(self, verb: Verb) -> None:
        if verb not in self.verbs:
            raise PermissionDeniedError(f"the token lacks the verb {verb.value!r}")
        if verb is Verb.ADMIN and (self.user is not None or self.session is not None):
            raise PermissionDeniedError("this works on a whole tenant, and the token is for one user or session")

    def require_user(self, user: str) -> None:
        if self.user is not None and self.user != user:
            raise PermissionDeniedError("the token is for another user")
