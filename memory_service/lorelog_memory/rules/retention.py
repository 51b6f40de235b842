"""What expiry and retention delete."""

from collections.abc import Collection, Mapping, Sequence

from lorelog.v1.claims_pb2 import MemoryType
from lorelog_memory.memory import Memory


def due(
    memories: Sequence[Memory], among: Collection[str], now_us: int, said_before: Mapping[MemoryType.ValueType, int]
) -> set[str]:
    """`memories` are all those of the keys concerned.

    What has expired was only true for a while, so what it replaced comes back. What is merely old takes with it all
    that it replaced, of whatever type, or an outdated fact would be current again.
    """
    asked = [memory for memory in memories if memory.id in among]
    old = {each.id for each in asked if not each.pinned and each.said_us < said_before.get(each.type, each.said_us)}
    while replaced := {memory.id for memory in memories if memory.superseded_by in old} - old:
        old |= replaced
    return old | {memory.id for memory in asked if memory.expired(now_us)}
