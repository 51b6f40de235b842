"""Which types of memory are kept from each agent's sessions. They are values in a part of the store of their own."""

import json
from collections.abc import Collection

from lorelog.errors import InvalidInputError
from lorelog.v1.claims_pb2 import MemoryType
from lorelog.v1.memory_pb2 import AgentSettings
from lorelog_memory.record import MemoryRecord, Value
from lorelog_memory.rules.decay import HALF_LIVES
from lorelog_memory.scope import tenant_prefix

ALL_TYPES: Collection[MemoryType.ValueType] = tuple(HALF_LIVES)


def check_types(types: Collection[MemoryType.ValueType]) -> None:
    if unknown := set(types) - set(ALL_TYPES):
        raise InvalidInputError(f"{min(unknown)} is not a type of memory")


def root(tenant: str) -> str:
    return f"{tenant_prefix(tenant)}a"


def _path(tenant: str, agent: str) -> str:
    return f"{root(tenant)}#{agent.encode().hex()}"


def read(value: Value) -> AgentSettings:
    agent = bytes.fromhex(value.path.rpartition("#")[2]).decode()
    return AgentSettings(agent=agent, keep=[kind for kind in ALL_TYPES if kind in json.loads(value.json)])


async def kept_types(record: MemoryRecord, tenant: str, agent: str) -> Collection[MemoryType.ValueType]:
    values = await record.values([_path(tenant, agent)])
    return read(values[0]).keep if values else ALL_TYPES


async def store(record: MemoryRecord, tenant: str, settings: AgentSettings) -> None:
    check_types(settings.keep)
    value = Value(_path(tenant, settings.agent), json.dumps(sorted(set(settings.keep))).encode())
    await record.change_values([value.path], lambda _: [value])
