"""Which types of memory are kept from each agent's sessions. They are values in a part of the store of their own."""

import json
from collections.abc import Collection

from lorelog.v1.claims_pb2 import MemoryType
from lorelog.v1.memory_pb2 import AgentSettings
from lorelog_memory.memory import TYPES, check_types
from lorelog_memory.record import MemoryRecord, Value
from lorelog_memory.scope import tenant_prefix


def root(tenant: str) -> str:
    return f"{tenant_prefix(tenant)}a"


def _path(tenant: str, agent: str) -> str:
    return f"{root(tenant)}#{agent.encode().hex()}"


def read(value: Value) -> AgentSettings:
    agent = bytes.fromhex(value.path.rpartition("#")[2]).decode()
    return AgentSettings(agent=agent, keep=[kind for kind in TYPES if kind in json.loads(value.json)])


async def kept_types(record: MemoryRecord, tenant: str, agent: str) -> Collection[MemoryType.ValueType]:
    values = await record.values([_path(tenant, agent)])
    return read(values[0]).keep if values else TYPES


async def store(record: MemoryRecord, tenant: str, settings: AgentSettings) -> None:
    check_types(settings.keep)
    value = Value(_path(tenant, settings.agent), json.dumps(sorted(set(settings.keep))).encode())
    await record.change_values([value.path], lambda _: [value])
