"""The RPCs that read memories."""

from collections.abc import Iterable

from lorelog.errors import InvalidInputError, NotFoundError
from lorelog.v1 import memory_pb2 as pb
from lorelog.v1.claims_pb2 import MEMORY_TYPE_PREFERENCE, MEMORY_TYPE_PROCEDURAL, MEMORY_TYPE_SEMANTIC
from lorelog_common.caller import Caller, Verb
from lorelog_memory import access, wire
from lorelog_memory.memory import Memory, check_types, normal
from lorelog_memory.parts import Parts
from lorelog_memory.recall import packing
from lorelog_memory.recall.finder import Query
from lorelog_memory.record import Selection, Shelf
from lorelog_memory.rules import standing
from lorelog_memory.rules.evidence import skill_id
from lorelog_memory.rules.spelling import as_said
from lorelog_memory.scope import Scope

_QUERY_CHARACTERS = 32 << 10
_STANDING = 300
"""So many of the newest are weighed from each shelf."""
_HISTORY = 100


class Reading:
    parts: Parts

    async def recall(self, request: pb.RecallRequest, caller: Caller) -> pb.RecallResponse:
        scopes = access.both(caller, self.parts.limits, request.user, request.agent)
        check_types(request.types)
        query, budget = request.query[:_QUERY_CHARACTERS].strip(), request.budget or 500
        if not query and not request.standing:
            raise InvalidInputError("the query must not be empty")
        self.parts.announcer.make_way()
        as_of = request.as_of_us if request.HasField("as_of_us") else None
        now, exclude, reply = self.parts.clock(), set(request.exclude_ids), pb.RecallResponse()
        if request.standing:
            shelved = await self._standing(scopes, request, as_of)
            then = now if as_of is None else min(as_of, now)
            wanted = [memory for memory in standing.in_order(shelved, then) if memory.id not in exclude]
            reply.text, kept = packing.pack(wanted, budget // 2 if query else budget)
            for memory in kept:
                reply.memories.append(wire.memory(memory, now, steps=False))
                reply.memories[-1].score = reply.memories[-1].reasons["standing"] = 1.0
                exclude.add(memory.id)
            budget -= packing.tokens(reply.text + "\n") if kept else 0
        if query and budget > 0:
            related_only = request.standing or bool(request.exclude_ids)
            asked = Query(query, scopes, budget, frozenset(request.types), as_of, frozenset(exclude), related_only)
            found = await self.parts.finder.recall(asked)
            reply.text, reply.partial = "\n".join(filter(None, (reply.text, found.text))), found.partial
            for hit in found.hits:
                sent = wire.memory(hit.memory, now, steps=False)
                sent.score = hit.score
                sent.reasons.update(hit.reasons)
                reply.memories.append(sent)
        if unsure := set(request.shown_ids[-wire.MOST :]).difference(memory.id for memory in reply.memories):
            reply.outdated_ids.extend(await self._outdated(scopes, unsure, as_of))
        return reply

    async def _outdated(self, scopes: Iterable[Scope], ids: set[str], as_of: int | None) -> list[str]:
        now, outdated = self.parts.clock(), set[str]()
        for scope in scopes:
            if own := {each for each in ids if each.startswith(f"{scope.ref}-")}:
                found = await self.parts.record.get(scope, own)
                outdated |= own.difference(memory.id for memory in found if memory.visible(now, as_of))
        return sorted(outdated)

    async def _standing(self, scopes: Iterable[Scope], request: pb.RecallRequest, as_of: int | None) -> list[Memory]:
        now, found = self.parts.clock(), {}
        selections = [Selection(shelf, request.types) for shelf in (Shelf.PERMANENT, Shelf.STANDING)]
        if as_of is not None:  # what has been superseded since is on neither shelf
            types = request.types or (MEMORY_TYPE_PREFERENCE, MEMORY_TYPE_PROCEDURAL, MEMORY_TYPE_SEMANTIC)
            selections += [Selection(types=[each], history=True, said_until_us=as_of + 1) for each in set(types)]
        for scope in scopes:
            for selection in selections:
                for stored in await self.parts.record.select(scope, selection, _STANDING):
                    if (memory := stored.visible(now, as_of)) and memory.standing:
                        found[memory.id] = memory
        return list(found.values())

    async def list_memories(self, request: pb.ListMemoriesRequest, caller: Caller) -> pb.ListMemoriesResponse:
        scope = access.either(caller, Verb.RECALL, self.parts.limits, request.user, request.agent)
        check_types(request.types)
        as_of = request.as_of_us if request.HasField("as_of_us") else None
        now, size = self.parts.clock(), wire.page_size(request.page_size)
        selection = Selection(types=request.types, history=request.history or as_of is not None)
        page = await self.parts.record.select(scope, selection, size, request.page_token)

        def shown(stored: Memory) -> Memory | None:
            if not request.history:
                return stored.visible(now, as_of)
            return None if stored.expired(now) else stored if as_of is None else stored.as_of(as_of)

        listed = [(stored, memory) for stored in page if (memory := shown(stored))]
        sent = wire.fitting(wire.memory(memory, now) for _, memory in listed)
        if len(sent) < len(listed):
            return pb.ListMemoriesResponse(memories=sent, next_page_token=listed[len(sent) - 1][0].order)
        return pb.ListMemoriesResponse(memories=sent, next_page_token=page[-1].order if len(page) == size else "")

    async def get_memory(self, request: pb.GetMemoryRequest, caller: Caller) -> pb.GetMemoryResponse:
        if request.user:
            own = access.of_user(caller, Verb.RECALL, self.parts.limits, request.user)
            if Scope.of_id(caller.tenant, request.memory_id) != own:
                raise access.no_memory(request.memory_id)
        scope, record = access.of_memory(caller, Verb.RECALL, request.memory_id), self.parts.record
        if not (memory := await self._get(scope, request.memory_id)):
            raise access.no_memory(request.memory_id)
        chain, edge = {memory.id: memory}, [memory]
        while edge and len(chain) < _HISTORY:
            later = await record.get(scope, {each.superseded_by for each in edge} - {"", *chain})
            earlier = await record.predecessors(scope, [each.id for each in edge], _HISTORY)
            edge = [each for each in (*later, *earlier) if each.id not in chain][: _HISTORY - len(chain)]
            chain |= {each.id: each for each in edge}
        now = self.parts.clock()
        history = sorted((each for each in chain.values() if not each.expired(now)), key=lambda each: each.order)
        return pb.GetMemoryResponse(
            memory=wire.memory(memory, now), history=[wire.memory(each, now, steps=False) for each in history]
        )

    async def _get(self, scope: Scope, memory_id: str) -> Memory | None:
        found = await self.parts.record.get(scope, [memory_id])
        return found[0] if found and not found[0].expired(self.parts.clock()) else None

    async def get_profile(self, request: pb.GetProfileRequest, caller: Caller) -> pb.GetProfileResponse:
        scope = access.of_user(caller, Verb.RECALL, self.parts.limits, request.user)
        page = await self.parts.record.select(scope, Selection(Shelf.PROFILE), wire.MOST, request.page_token)
        subject, now = normal(request.subject or request.user), self.parts.clock()
        attributes = [
            pb.Attribute(name=each.attribute, value=as_said(each), single_valued=each.single_valued, memory_id=each.id)
            for each in page
            if normal(each.subject) == subject and not each.expired(now)
        ]
        token = page[-1].order if len(page) == wire.MOST else ""
        return pb.GetProfileResponse(attributes=attributes, next_page_token=token)

    async def get_skill(self, request: pb.GetSkillRequest, caller: Caller) -> pb.GetSkillResponse:
        scopes = access.both(caller, self.parts.limits, request.user, request.agent)
        self.parts.limits.check_id(request.name, "name")
        for scope in scopes:
            if (memory := await self._get(scope, skill_id(scope, request.name))) and memory.current:
                return pb.GetSkillResponse(memory=wire.memory(memory, self.parts.clock()))
        raise NotFoundError(f"there is no skill {request.name!r}")

    async def get_graph(self, request: pb.GetGraphRequest, caller: Caller) -> pb.GetGraphResponse:
        scope = access.either(caller, Verb.RECALL, self.parts.limits, request.user, request.agent)
        now, limit = self.parts.clock(), wire.page_size(request.limit, 200)
        if request.entity:
            page = await self.parts.record.mentioning(scope, request.entity, limit)
        else:
            page = await self.parts.record.select(scope, Selection(), limit)
        memories = wire.fitting(wire.memory(each, now, steps=False) for each in page if each.visible(now))
        entities: dict[str, pb.Entity] = {}
        for memory in memories:
            for key, name in {normal(name): name for name in memory.entities}.items():
                entities.setdefault(key, pb.Entity(name=name)).memory_ids.append(memory.id)
        ranked = sorted(entities.values(), key=lambda entity: (-len(entity.memory_ids), entity.name))
        return pb.GetGraphResponse(entities=ranked, memories=memories)
