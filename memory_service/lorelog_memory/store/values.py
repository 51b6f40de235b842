"""How the store's values are named, and whose they are.

A path is the tenant's root, each label in hex followed by `/`, then `#` and the key in hex. So labels are compared as
exact bytes, a prefix of labels is a prefix of the path, and a namespace's own values sort before those further down.
"""

import itertools
from collections.abc import Iterable, Sequence

from lorelog import exactjson
from lorelog.errors import InvalidInputError, LimitError, PermissionDeniedError
from lorelog.v1.store_pb2 import StoredValue
from lorelog_common.limits import Limits
from lorelog_memory.record.base import AFTER_ALL, Value
from lorelog_memory.scope import Scope, tenant_prefix

NAME_BYTES = 3000
"""In hex, this is what Neo4j can index."""
_BEFORE_A_USER = ("users", "user")


def root(tenant: str) -> str:
    return f"{tenant_prefix(tenant)}v/"


def prefix(tenant: str, labels: Iterable[str]) -> str:
    return root(tenant) + "".join(f"{label.encode().hex()}/" for label in labels)


def path(tenant: str, namespace: Sequence[str], key: str) -> str:
    if not namespace or not all(namespace):
        raise InvalidInputError("a namespace needs at least one label, and no label may be empty")
    if sum(len(part.encode()) + 1 for part in namespace) + len(key.encode()) > NAME_BYTES:
        raise LimitError(f"a namespace and key together are longer than the limit of {NAME_BYTES:,} bytes")
    return f"{prefix(tenant, namespace)}#{key.encode().hex()}"


def labels(value: Value) -> list[str]:
    return [bytes.fromhex(part).decode() for part in value.path.split("/")[1:-1]]


def past_own_values(tenant: str, namespace: Sequence[str]) -> str:
    return prefix(tenant, namespace) + "$"


def past_all_values(tenant: str, namespace: Sequence[str]) -> str:
    return prefix(tenant, namespace) + AFTER_ALL


def sent(value: Value) -> StoredValue:
    return StoredValue(
        namespace=labels(value),
        key=bytes.fromhex(value.path.rpartition("#")[2]).decode(),
        json=value.json,
        user=value.user,
        created_us=value.created_us,
        updated_us=value.updated_us,
        expires_us=value.expires_us,
    )


def checked(tenant: str, given: StoredValue, limits: Limits, user: str = "") -> Value:
    """`user` is whose it is unless it says."""
    user = given.user or user
    limits.check_id(user, "user", optional=True)
    if given.json:
        exactjson.parse(given.json)
    owner = Scope.of_user(tenant, user).id if user else ""
    name = path(tenant, given.namespace, given.key)
    return Value(name, given.json, user, owner, given.created_us, given.updated_us, given.expires_us)


def user_named_in(namespace: Sequence[str]) -> str:
    return next((label for before, label in itertools.pairwise(namespace) if before in _BEFORE_A_USER), "")


def is_live(value: Value, now_us: int) -> bool:
    return not 0 < value.expires_us <= now_us


def written(given: Iterable[Value], stored: Iterable[Value], only_user: str | None, now_us: int) -> list[Value]:
    """What to store for a write by a caller who reaches `only_user`, or anybody."""
    old = {value.path: value for value in stored if is_live(value, now_us)}
    new = {}
    for value in given:
        was = old.get(value.path, value._replace(created_us=now_us))
        if only_user is not None and {value.user, was.user} != {only_user}:
            raise PermissionDeniedError("the token is for one user, and this value is not theirs")
        whose = value if value.user else was
        new[value.path] = value._replace(
            user=whose.user, owner=whose.owner, created_us=was.created_us, updated_us=now_us
        )
    return list(new.values())


def newer(given: Iterable[Value], stored: Iterable[Value]) -> list[Value]:
    """What to store of a restored page."""
    old = {value.path: value.updated_us for value in stored}
    return [value for value in given if value.path not in old or value.updated_us > old[value.path]]
