"""The one way in which a scope is written: read what the new evidence bears on, fold it, and save the difference."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from lorelog.v1 import claims_pb2 as pb
from lorelog.v1.claims_pb2 import Evidence, Mark
from lorelog_memory.memory import Memory
from lorelog_memory.record import Transaction
from lorelog_memory.rules import evidence as rules
from lorelog_memory.rules import revise
from lorelog_memory.rules.fold import sweeps
from lorelog_memory.scope import Scope, key_of

_SCAN = 5000
_IN_A_THREAD = 500
"""Folding more evidence than this would hold up the event loop."""


@dataclass
class Written:
    scopes: set[Scope] = field(default_factory=set)
    """Those whose memories changed."""
    memories: dict[str, Memory] = field(default_factory=dict)
    """The memories that the write bore on, changed or not."""


async def write(
    tx: Transaction,
    scope: Scope,
    put: Sequence[Evidence] = (),
    *,
    drop: Collection[str] = (),
    marks: Sequence[Mark] = (),
    restoring: bool = False,
) -> Written:
    """Stores and drops evidence in a scope that is locked, and keeps its shared copies in step.

    When `restoring`, evidence that is there already is kept, unless the new one erases it. Pins, promotions and
    shared copies are taken as they come, since what they refer to may be on a later page.
    """
    before, prefixes, sweeping = await _read(tx, scope, put, drop)
    after = {name: item for name, item in before.items() if name not in drop}
    for item in put:
        if not restoring or item.id not in before or item.kind == pb.EVIDENCE_KIND_ERASED:
            after[item.id] = item
    if not restoring:
        after = revise.without_orphans(after)
    stored = await tx.memories(scope, prefixes) if before else []
    if len(after) > _IN_A_THREAD:
        edit = await asyncio.to_thread(revise.plan, before, after, stored, sweeping)
    else:
        edit = revise.plan(before, after, stored, sweeping)
    edit.marks = list(marks)
    await tx.save(scope, edit)

    replaced = {memory.id for memory in edit.replaced}
    memories = [*(memory for memory in stored if memory.id not in replaced), *edit.memories]
    written = Written({scope} if edit.changes else set(), {memory.id: memory for memory in memories})
    if not restoring:
        asked = {item.id for item in put}
        changed = asked | {item.id for item in edit.evidence}
        promotions = [
            item for item in after.values() if item.copy_id and (item.id in changed or item.memory_id in replaced)
        ]
        await _share(tx, scope.tenant, promotions, asked, after, written)
    return written


async def _read(
    tx: Transaction, scope: Scope, put: Sequence[Evidence], drop: Collection[str]
) -> tuple[dict[str, Evidence], set[str], list[Evidence]]:
    """The evidence to fold again, the prefixes of the memories that it makes, and the sweeping retractions."""
    names = {*(item.id for item in put), *drop}
    sweeping_key = rules.sweeping_key(scope)
    prefixes = {name.rpartition("-")[0] + "-" for name in names}
    prefixes |= {rules.rulings_of(key) for key in (sweeping_key, *map(key_of, names))}
    found = {item.id: item for item in await tx.evidence(scope, prefixes)}

    old_sweeps = {name: item for name, item in found.items() if key_of(name) == sweeping_key}
    new_sweeps = {item.id: item for item in put if key_of(item.id) == sweeping_key}
    if not new_sweeps:
        found = {name: item for name, item in found.items() if name not in old_sweeps}
    whole = {key_of(item.id) for item in (*found.values(), *put) if rules.is_ruling(item)}
    if new_sweeps:
        moved = [*new_sweeps.values(), *(item for name, item in old_sweeps.items() if name in new_sweeps)]
        whole |= await _swept_keys(tx, scope, rules.live(moved))
    if whole:
        found |= {item.id: item for item in await tx.evidence(scope, [f"{key}-" for key in whole])}
    alone = {name.rpartition("-")[0] for name in names if key_of(name) not in whole}
    return found, alone | whole, rules.live((old_sweeps | new_sweeps).values())


async def _swept_keys(tx: Transaction, scope: Scope, retractions: Sequence[Evidence]) -> set[str]:
    """No index knows what such a retraction is about, so this reads the whole scope. They are rare."""

    def matching(page: Iterable[Evidence]) -> set[str]:
        return {key_of(old.id) for old in page if any(sweeps(new.claim, old.claim) for new in retractions)}

    keys: set[str] = set()
    after = ""
    while retractions and (page := await tx.scan_evidence(scope, _SCAN, after)):
        keys |= await asyncio.to_thread(matching, page)
        after = page[-1].id
    return keys


async def _share(
    tx: Transaction,
    tenant: str,
    promotions: Sequence[Evidence],
    asked: Collection[str],
    evidence: dict[str, Evidence],
    written: Written,
) -> None:
    """A shared copy is there while its original is current. One that was forgotten returns only if asked for."""
    by_fleet: defaultdict[Scope, list[Evidence]] = defaultdict(list)
    for item in promotions:
        by_fleet[Scope.of_id(tenant, item.copy_id)].append(item)
    for unnamed, items in sorted(by_fleet.items(), key=lambda pair: pair[0].id):
        fleet = Scope(tenant, unnamed.ref, max(item.agent for item in items))
        await tx.lock(fleet)
        copies = {copy.origin: copy for copy in await tx.evidence_from(fleet, list(map(rules.copy_origin, items)))}
        put, drop = [], []
        for item in items:
            copy = copies.get(rules.copy_origin(item))
            if item.kind == pb.EVIDENCE_KIND_ERASED:
                put += [rules.erased(copy)] if copy else []
            elif not written.memories[item.memory_id].current:
                drop += [copy.id] if copy and rules.is_shown(copy) else []
            elif copy is None or item.id in asked:
                put.append(rules.shared_copy(item, evidence[item.target], fleet))
        shared = await write(tx, fleet, put, drop=drop)
        written.scopes |= shared.scopes
        written.memories |= shared.memories


async def evidence_of(tx: Transaction, scope: Scope, memory_id: str) -> list[Evidence]:
    """All that makes a memory, with what else the same statements did: their corrections and silent retractions."""
    found = await tx.evidence(scope, [f"{memory_id}-", rules.rulings_of(key_of(memory_id))])
    own = [item for item in found if item.memory_id == memory_id]
    given = {item.origin for item in own if rules.is_shown(item) and not item.claim.source.session_id}
    effects = [item for item in await tx.evidence_from(scope, given) if not rules.is_shown(item)]
    return list({item.id: item for item in (*own, *effects)}.values())


async def erase(tx: Transaction, scope: Scope, evidence: Iterable[Evidence], marks: Sequence[Mark] = ()) -> Written:
    remaining = rules.live(evidence)
    pins = {item.id for item in remaining if item.kind == pb.EVIDENCE_KIND_PIN}
    put = [rules.erased(item) for item in remaining if item.id not in pins]
    return await write(tx, scope, put, drop=pins, marks=marks)
