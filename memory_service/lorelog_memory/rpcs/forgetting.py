"""Memory's part of `forget`.

Evidence is replaced by its hashes rather than deleted. So a call that is run again finds the same ids, and goes on to
clean the index and the topics even though the record has nothing more to erase.
"""

from collections import defaultdict
from collections.abc import Sequence

from lorelog.errors import InvalidInputError, PermissionDeniedError
from lorelog.times import SECOND
from lorelog.v1 import memory_pb2 as pb
from lorelog.v1.changes_pb2 import CHANGE_KIND_SCOPE_FORGOTTEN, MemoryChange
from lorelog.v1.claims_pb2 import Evidence, Mark
from lorelog_common.caller import Caller, Verb
from lorelog_common.topics import Record, TopicName
from lorelog_memory import access, intake, ledger, wire
from lorelog_memory.parts import Parts
from lorelog_memory.record import Change, Edit, Transaction
from lorelog_memory.rules import evidence, marks
from lorelog_memory.scope import Scope
from lorelog_memory.store.ranking import Vectors

BATCH = 2000
"""So much is erased in one transaction."""
PAGE = 20_000
"""And so much in one call."""


class Forgetting:
    parts: Parts
    vectors: Vectors

    async def forget(self, request: pb.ForgetRequest, caller: Caller) -> pb.ForgetResponse:
        selector, user = request.WhichOneof("selector"), None
        if selector is None:
            raise InvalidInputError("name exactly one of a user, a session and a memory")
        _check_session(caller, request)
        if selector == "memory_id":
            found = await self._of_memory(access.of_memory(caller, Verb.FORGET, request.memory_id), request.memory_id)
        elif selector == "user":
            user = access.of_user(caller, Verb.FORGET, self.parts.limits, request.user)
            found = await self._of_user(user, request, caller)
        else:
            found = await self._of_session(request, caller)

        page = sorted((item for item in found if item.id > request.page_token), key=lambda item: item.id)[:PAGE]
        token = page[-1].id if len(page) == PAGE else ""
        reply = pb.ForgetResponse(next_page_token=token, has_sessions=selector == "session_id")
        named = {request.memory_id, *(item.memory_id for item in page), *(item.copy_id for item in page)}
        reply.memory_ids.extend(sorted(named - {""}))
        reply.claims = await self._erase(caller.tenant, page)
        if user and not reply.next_page_token:
            reply.values = await self._erase_scope(user)
        within = await self._clean_extracted(caller.tenant, request, page)
        if page or user or request.page_token:
            within = max(within, await self._clean_copies(caller.tenant, user, reply))
        reply.bytes_gone_within_us = int(within * SECOND)
        return reply

    async def _of_memory(self, scope: Scope, memory_id: str) -> list[Evidence]:
        async def work(tx: Transaction) -> list[Evidence]:
            await tx.lock(scope)
            return await ledger.evidence_of(tx, scope, memory_id)

        return await self.parts.record.write(work)

    async def _of_user(self, scope: Scope, request: pb.ForgetRequest, caller: Caller) -> list[Evidence]:
        if not request.page_token:
            if any(session.user != request.user for session in request.sessions):
                raise InvalidInputError("a session to forget belongs to another user")
            await self._close(scope, self._given_marks(request, caller))
            after = ""
            while known := await self.parts.record.scan_marks(scope, BATCH, after):
                await self._close(scope, [mark for mark in known if not mark.erased])
                after = known[-1].origin
        return await self.parts.record.scan_evidence(scope, PAGE, request.page_token)

    async def _of_session(self, request: pb.ForgetRequest, caller: Caller) -> list[Evidence]:
        access.require(caller, Verb.FORGET)
        self.parts.limits.check_id(request.session_id, "session")
        name = marks.session_hash(request.session_id)
        family = await self.parts.record.family(caller.tenant, marks.family_hash(request.session_id))
        known = [mark for mark in family if mark.session == name or (request.forks and mark.family == name)]
        by_scope: defaultdict[Scope, list[Mark]] = defaultdict(list)
        for mark in (*known, *self._given_marks(request, caller)):
            if access.reaches(caller, scope := Scope.of_id(caller.tenant, mark.origin)):
                by_scope[scope].append(mark)
        found: list[Evidence] = []
        for scope, closing in by_scope.items():
            await self._close(scope, closing)
            found += await self._evidence_from(scope, {mark.origin for mark in closing})
        return found

    async def _evidence_from(self, scope: Scope, origins: set[str]) -> list[Evidence]:
        return await self.parts.record.write(lambda tx: tx.evidence_from(scope, origins))

    def _given_marks(self, request: pb.ForgetRequest, caller: Caller) -> list[Mark]:
        limits = self.parts.limits
        return [
            marks.blank(access.of_user(caller, Verb.FORGET, limits, each.user), each.session_id, each.incarnation)
            for each in request.sessions
            if each.user
        ]

    async def _close(self, scope: Scope, sessions: Sequence[Mark]) -> None:
        """From here on, no record of these sessions is taken."""

        async def close(batch: Sequence[Mark]) -> None:
            async def work(tx: Transaction) -> None:
                await tx.lock(scope)
                await tx.save(scope, Edit(marks=[marks.erased(mark) for mark in batch]))

            await self.parts.record.write(work)

        unique = list({mark.origin: mark for mark in sessions}.values())
        for start in range(0, len(unique), BATCH):
            await close(unique[start : start + BATCH])

    async def _erase(self, tenant: str, page: Sequence[Evidence]) -> int:
        async def erase(scope: Scope, batch: Sequence[Evidence]) -> None:
            async def work(tx: Transaction) -> None:
                await tx.lock(scope)
                await ledger.erase(tx, scope, batch)

            await self.parts.record.write(work)

        by_scope: defaultdict[Scope, list[Evidence]] = defaultdict(list)
        for item in evidence.live(page):
            by_scope[Scope.of_id(tenant, item.id)].append(item)
        for scope, items in by_scope.items():
            for start in range(0, len(items), BATCH):
                await erase(scope, items[start : start + BATCH])
        return sum(map(evidence.is_shown, page))

    async def _erase_scope(self, scope: Scope) -> int:
        """If a new session has given the user a memory meanwhile, the scope stays."""

        async def work(tx: Transaction) -> None:
            await tx.lock(scope)
            if (head := await tx.head(scope)).epoch and not head.memories:
                await tx.save(scope, Edit(changes=[Change(CHANGE_KIND_SCOPE_FORGOTTEN, "")], forgotten=True))

        await self.parts.record.write(work)
        values = 0
        while dropped := await self.parts.record.drop_values(scope.id, BATCH):
            values += dropped
        self.vectors.clear()
        return values

    async def _clean_extracted(self, tenant: str, request: pb.ForgetRequest, page: Sequence[Evidence]) -> float:
        """A record that also holds claims to keep, and is not applied yet, comes again with its hand-off."""
        origins, incarnations = {item.origin for item in page}, {session.incarnation for session in request.sessions}

        def is_forgotten(record: Record) -> bool:
            extracted = intake.read(record)
            if extracted is None or extracted.tenant != tenant:
                return False
            origin = evidence.session_origin(Scope.of_user(tenant, extracted.user), extracted.incarnation)
            return origin in origins or extracted.incarnation in incarnations

        return await self.parts.topics[TopicName.EXTRACTED].erase(is_forgotten)

    async def _clean_copies(self, tenant: str, user: Scope | None, reply: pb.ForgetResponse) -> float:
        """Removes what the topic of changes, the record's free space and the index still hold."""
        parts, now, forgotten = self.parts, self.parts.clock(), set(reply.memory_ids)
        touched: defaultdict[Scope, set[str]] = defaultdict(set, {user: set()} if user else {})
        for memory_id in forgotten:
            touched[Scope.of_id(tenant, memory_id)].add(memory_id)
        surviving: dict[str, pb.Memory] = {}
        nameless = set()
        for scope, ids in touched.items():
            found = await parts.record.gather(scope, ids)
            surviving |= {memory.id: wire.memory(memory, now) for memory in found.hits}
            reply.has_sessions |= bool(await parts.record.scan_marks(scope, 1))
            if not found.head.epoch:
                nameless.add(scope.id)

        def is_stale(change: MemoryChange) -> bool:
            if change.scope in nameless and change.user:
                return True
            if change.tenant != tenant or change.memory_id not in forgotten or not change.HasField("memory"):
                return False
            return _content(change.memory) != _content(surviving.get(change.memory_id, pb.Memory()))

        within = await parts.announcer.erase(is_stale)
        parts.announcer.wake()
        if not reply.next_page_token:
            await parts.record.scrub()
        for scope in touched:
            await parts.finder.erase(scope)
        return within


def _content(memory: pb.Memory) -> object:
    return memory.text, memory.skill, memory.sources, memory.entities, memory.heading


def _check_session(caller: Caller, request: pb.ForgetRequest) -> None:
    if caller.session is None:
        return
    named = [request.session_id, *(session.session_id for session in request.sessions)]
    if not all(name == caller.session or name.startswith(f"{caller.session}~") for name in named):
        raise PermissionDeniedError("the token is for one session, and may forget only that")
