"""Which scopes a caller reaches. Every RPC goes through one of these."""

from lorelog.errors import InvalidInputError, NotFoundError, PermissionDeniedError
from lorelog_common.caller import Caller, Verb
from lorelog_common.limits import Limits
from lorelog_memory.scope import MEMORY_ID, Scope


def require(caller: Caller, verb: Verb) -> None:
    caller.require(verb)
    if caller.session is not None and caller.user is None:
        raise PermissionDeniedError("the token is for one session and names no user, so it reaches no memory")


def require_admin(caller: Caller) -> None:
    caller.require(Verb.ADMIN)
    if caller.user is not None or caller.session is not None:
        raise PermissionDeniedError("this works on a whole tenant, and the token is for one user or session")


def of_user(caller: Caller, verb: Verb, limits: Limits, user: str) -> Scope:
    require(caller, verb)
    limits.check_id(user, "user")
    caller.require_user(user)
    return Scope.of_user(caller.tenant, user)


def of_agent(caller: Caller, verb: Verb, limits: Limits, agent: str) -> Scope:
    require(caller, verb)
    limits.check_id(agent, "agent")
    if verb is not Verb.RECALL:
        require_admin(caller)
    return Scope.of_agent(caller.tenant, agent)


def both(caller: Caller, limits: Limits, user: str, agent: str) -> list[Scope]:
    """The user's scope and then the agent's, of those that are named."""
    if not user and not agent:
        raise InvalidInputError("name a user or an agent")
    return [find(caller, Verb.RECALL, limits, name) for find, name in ((of_user, user), (of_agent, agent)) if name]


def either(caller: Caller, verb: Verb, limits: Limits, user: str, agent: str) -> Scope:
    if bool(user) == bool(agent):
        raise InvalidInputError("name either a user or an agent")
    return of_user(caller, verb, limits, user) if user else of_agent(caller, verb, limits, agent)


def of_memory(caller: Caller, verb: Verb, memory_id: str) -> Scope:
    require(caller, verb)
    if not memory_id:
        raise InvalidInputError("the memory's id must not be empty")
    if not MEMORY_ID.fullmatch(memory_id):
        raise no_memory(memory_id)
    scope = Scope.of_id(caller.tenant, memory_id)
    if scope.shared and verb is not Verb.RECALL:
        require_admin(caller)
    elif not scope.shared and not reaches(caller, scope):
        raise PermissionDeniedError("the token is for another user")
    return scope


def reaches(caller: Caller, scope: Scope) -> bool:
    return caller.user is None or scope == Scope.of_user(caller.tenant, caller.user)


def no_memory(memory_id: str) -> NotFoundError:
    return NotFoundError(f"there is no memory {memory_id[:80]!r}")
