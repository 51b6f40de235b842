"""Whose memory a request reaches. A flag or a token decides that, and no tool has an argument for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import jwt
from mcp.server.mcpserver.exceptions import ToolError

from lorelog import aio
from lorelog.errors import LorelogError, PermissionDeniedError, SetupError
from lorelog_common.caller import Caller, Verb
from lorelog_common.security.claims import user_claim
from lorelog_common.security.settings import TokenSettings
from lorelog_memory.scope import Scope


@dataclass(frozen=True, slots=True)
class Access:
    client: aio.Client
    user: str
    caller: Caller = Caller()  # noqa: RUF009

    @classmethod
    def of(cls, client: aio.Client, caller: Caller, user: str | None) -> "Access":
        """For the holder of a checked token. `user` is the only one that this server serves, if it has one."""
        if user is not None:
            caller.require_user(user)
        if not (whose := caller.user or (user if caller.session is None else None)):
            raise PermissionDeniedError("the token must name a user")
        return cls(aio.Client(client.rpc.transport.acting(tenant=caller.tenant, token=caller.token)), whose, caller)

    def owns(self, memory_id: str) -> bool:
        """A memory's id tells whose it is."""
        return Scope.of_id(self.caller.tenant, memory_id) == Scope.of_user(self.caller.tenant, self.user)

    @contextmanager
    def to(self, verb: Verb) -> Iterator[aio.Client]:
        """A folder checks no tokens, so the verb is checked here. A refusal reaches the model as the tool's error."""
        try:
            self.caller.require(verb)
            if verb is Verb.FORGET and self.caller.session is not None:
                raise PermissionDeniedError("the token is for one session, so it may not forget a memory")
            yield self.client
        except LorelogError as error:
            raise ToolError(str(error)) from None


def user_named_by(token: str | None, settings: TokenSettings) -> str:
    """For this process's own token. It is not checked here, since the server checks it with each call."""
    try:
        claims = jwt.decode(token, options={"verify_signature": False}) if token else {}
    except jwt.PyJWTError:
        raise SetupError("the token is not a well-formed JWT") from None
    user = claims.get(user_claim(claims, settings))
    if not user or not isinstance(user, str):
        raise SetupError("say whose memory to serve: give --user, or a --token that names a user")
    return user
