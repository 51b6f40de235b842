"""The RPCs by which people add to memory: remember, correct, pin and promote."""

import asyncio
import secrets
from collections.abc import Sequence

from lorelog.errors import ConflictError, InvalidInputError
from lorelog.v1 import memory_pb2 as pb
from lorelog.v1.claims_pb2 import Evidence
from lorelog_common.caller import Caller, Verb
from lorelog_memory import access, ledger, wire
from lorelog_memory.memory import Memory
from lorelog_memory.parts import Parts
from lorelog_memory.record import Transaction
from lorelog_memory.rules import evidence, statements
from lorelog_memory.scope import Scope

_IN_A_THREAD = 4000
"""Reading more bytes of statements than this would hold up the event loop."""


class Writing:
    parts: Parts
    _last_said_us = 0

    def _said_now(self) -> int:
        """Of two calls in a row the second is the newer, even if the clock has not moved."""
        self._last_said_us = max(self.parts.clock(), self._last_said_us + 1)
        return self._last_said_us

    async def remember(self, request: pb.RememberRequest, caller: Caller) -> pb.RememberResponse:
        scope = access.either(caller, Verb.REMEMBER, self.parts.limits, request.user, request.agent)
        wire.check_count(len(request.statements), "statements")
        for statement in request.statements:
            statements.check(statement, self.parts.limits)
        arguments = scope, request.statements, scope.name, self._said_now()
        given = await asyncio.to_thread(_read, *arguments) if request.ByteSize() > _IN_A_THREAD else _read(*arguments)

        async def work(tx: Transaction) -> tuple[set[Scope], int, list[Memory]]:
            await tx.lock(scope)
            firsts, fresh = await _unseen(tx, scope, given)
            written = await ledger.write(tx, scope, [item for items in fresh for item in items])
            memories = await tx.memories(scope, {first.memory_id for first in firsts} - written.memories.keys())
            found = written.memories | {memory.id: memory for memory in memories}
            return written.scopes, len(fresh), [found[first.memory_id] for first in firsts]

        changed, added, memories = await self.parts.record.write(work)
        await self.parts.changed(changed | {scope})
        now = self.parts.clock()
        return pb.RememberResponse(memories=[wire.memory(memory, now) for memory in memories], added=added)

    async def correct_memory(self, request: pb.CorrectMemoryRequest, caller: Caller) -> pb.CorrectMemoryResponse:
        scope = access.of_memory(caller, Verb.REMEMBER, request.memory_id)
        statements.check(request.statement, self.parts.limits)
        now = self._said_now()

        async def work(tx: Transaction) -> tuple[set[Scope], Memory]:
            wrong = await self._locked(tx, scope, request.memory_id)
            statement = _inheriting(request.statement, wrong)
            given = _read(scope, [statement], wrong.subject, max(now, wrong.said_us + 1, wrong.periods[-1][0] + 1))
            (right,), fresh = await _unseen(tx, scope, given)
            if not fresh:
                return set(), await self._locked(tx, scope, right.memory_id)
            if not wrong.current:
                raise ConflictError(f"the memory {wrong.id} has been superseded: correct the current one")
            written = await ledger.write(tx, scope, [evidence.correction(wrong.id, right), *fresh[0]])
            return written.scopes, written.memories[right.memory_id]

        changed, memory = await self.parts.record.write(work)
        await self.parts.changed(changed | {scope})
        return pb.CorrectMemoryResponse(memory=wire.memory(memory, self.parts.clock()))

    async def pin_memory(self, request: pb.PinMemoryRequest, caller: Caller) -> pb.PinMemoryResponse:
        scope, pin = access.of_memory(caller, Verb.REMEMBER, request.memory_id), evidence.pin(request.memory_id)

        async def work(tx: Transaction) -> ledger.Written:
            await self._locked(tx, scope, request.memory_id)
            return await (ledger.write(tx, scope, [pin]) if request.pinned else ledger.write(tx, scope, drop=[pin.id]))

        return pb.PinMemoryResponse(memory=await self._written(await self.parts.record.write(work), request.memory_id))

    async def promote_memory(self, request: pb.PromoteMemoryRequest, caller: Caller) -> pb.PromoteMemoryResponse:
        fleet = access.of_agent(caller, Verb.ADMIN, self.parts.limits, request.agent)
        scope = access.of_memory(caller, Verb.ADMIN, request.memory_id)
        if scope.shared:
            raise InvalidInputError("only a user's memory can be promoted, and this one is shared already")

        async def work(tx: Transaction) -> tuple[ledger.Written, str]:
            memory = await self._locked(tx, scope, request.memory_id)
            if not memory.current:
                raise ConflictError(f"the memory {memory.id} has been superseded: promote the current one")
            wording = memory.text, memory.skill.steps if memory.skill else ""
            claims = await ledger.evidence_of(tx, scope, memory.id)
            basis = max(
                (item for item in claims if (item.claim.text, item.claim.skill.steps) == wording),
                key=lambda item: (item.claim.source.said_at_us, item.id),
            )
            promotion = evidence.promotion(basis, fleet)
            return await ledger.write(tx, scope, [promotion]), promotion.copy_id

        return pb.PromoteMemoryResponse(memory=await self._written(*await self.parts.record.write(work)))

    async def _locked(self, tx: Transaction, scope: Scope, memory_id: str) -> Memory:
        await tx.lock(scope)
        for memory in await tx.memories(scope, [memory_id]):
            if not memory.expired(self.parts.clock()):
                return memory
        raise access.no_memory(memory_id)

    async def _written(self, written: ledger.Written, memory_id: str) -> pb.Memory:
        await self.parts.changed(written.scopes)
        return wire.memory(written.memories[memory_id], self.parts.clock())


def _read(scope: Scope, given: Sequence[pb.Statement], subject: str, now_us: int) -> list[list[Evidence]]:
    """Each statement's evidence, its claim first."""
    read, position = [], 1
    for statement in given:
        origin = evidence.given_origin(scope, statement.id or secrets.token_hex(16))
        claims = statements.claims_of(
            statement, subject, statement.said_at_us if statement.HasField("said_at_us") else now_us
        )
        items = [evidence.of_claim(scope, claim, origin, n) for n, claim in enumerate(claims, position)]
        read.append([*items, evidence.pin(items[0].memory_id)] if statement.pin else items)
        position += len(claims)
    return read


async def _unseen(
    tx: Transaction, scope: Scope, given: Sequence[list[Evidence]]
) -> tuple[list[Evidence], list[list[Evidence]]]:
    """The claim that stands for each statement, and the statements whose ids are new.

    Giving a forgotten statement again is a deliberate act, unlike a late record, so it counts as new.
    """
    stored = await tx.evidence_from(scope, {items[0].origin for items in given})
    known = {item.origin: item for item in stored if evidence.is_shown(item)}
    fresh = []
    for items in given:
        first = known.setdefault(items[0].origin, items[0])
        if first is items[0]:
            fresh.append(items)
        elif not statements.is_repeat(first.claim, items[0].claim):
            raise ConflictError("a statement with this id was remembered before, with other content")
    return [known[items[0].origin] for items in given], fresh


def _inheriting(statement: pb.Statement, wrong: Memory) -> pb.Statement:
    filled = pb.Statement(type=wrong.type, pin=wrong.pinned, convention=wrong.convention, heading=wrong.heading)
    if wrong.skill:
        filled.skill.name, filled.skill.steps = wrong.skill.name, wrong.skill.steps
        filled.skill.front_matter = wrong.skill.front_matter
    filled.MergeFrom(statement)
    filled.ClearField("said_at_us")
    return filled
