"""What a write to a scope comes to: the evidence to store, the memories that follow, and the changes to announce."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from lorelog.v1 import changes_pb2
from lorelog.v1 import claims_pb2 as pb
from lorelog.v1.claims_pb2 import Evidence
from lorelog_memory.memory import Memory
from lorelog_memory.record import Change, Edit
from lorelog_memory.rules.evidence import erased, is_shown
from lorelog_memory.rules.fold import fold
from lorelog_memory.scope import key_of


def without_orphans(evidence: Mapping[str, Evidence]) -> dict[str, Evidence]:
    """A pin goes with its memory's last claim, and a promotion with the claim that it shared."""
    supported = {item.memory_id for item in evidence.values() if is_shown(item)}
    kept = {}
    for name, item in evidence.items():
        if item.kind == pb.EVIDENCE_KIND_PROMOTION and not is_shown(evidence.get(item.target, Evidence())):
            kept[name] = erased(item)
        elif item.kind != pb.EVIDENCE_KIND_PIN or item.memory_id in supported:
            kept[name] = item
    return kept


def plan(
    before: Mapping[str, Evidence],
    after: Mapping[str, Evidence],
    stored: Collection[Memory],
    sweeping: Sequence[Evidence],
) -> Edit:
    """`before` and `after` hold all the evidence that the `stored` memories, and any new ones, depend on."""
    by_key: defaultdict[str, list[Evidence]] = defaultdict(list)
    for item in after.values():
        by_key[key_of(item.id)].append(item)
    old = {memory.id: memory for memory in stored}
    new = {memory.id: memory for evidence in by_key.values() for memory in fold(evidence, sweeping)}
    same = {name for name, item in before.items() if (now := after.get(name)) is item or now == item}
    edit = Edit(
        evidence=[item for name, item in after.items() if name not in same],
        dropped_evidence=[name for name in before if name not in same],
        memories=sorted((memory for memory in new.values() if old.get(memory.id) != memory), key=_announced),
        replaced=[memory for memory in old.values() if new.get(memory.id) != memory],
    )
    edit.changes = [Change(changes_pb2.CHANGE_KIND_FORGOTTEN, memory_id) for memory_id in edit.removed()]
    edit.changes += [Change(_kind(old.get(memory.id), memory), memory.id) for memory in edit.memories]
    return edit


def _announced(memory: Memory) -> tuple[bool, str]:
    """What ends is told before what replaces it, so that a follower never holds both."""
    return memory.current, memory.order


def _kind(old: Memory | None, new: Memory) -> changes_pb2.ChangeKind.ValueType:
    if not new.current:
        return changes_pb2.CHANGE_KIND_SUPERSEDED
    return changes_pb2.CHANGE_KIND_UPDATED if old and old.current else changes_pb2.CHANGE_KIND_ADDED
