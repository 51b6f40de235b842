"""The RPCs that work on a whole tenant: agents' settings, reindexing, export and restore."""

import re
from collections.abc import AsyncIterator

from lorelog.errors import InvalidInputError
from lorelog.v1 import claims_pb2
from lorelog.v1 import memory_pb2 as pb
from lorelog_common.caller import Caller, Verb
from lorelog_memory import access, agents, ledger, wire
from lorelog_memory.memory import check_types
from lorelog_memory.parts import Parts
from lorelog_memory.record import Transaction
from lorelog_memory.rules import evidence, marks
from lorelog_memory.scope import MEMORY_ID, REF, Scope, tenant_prefix
from lorelog_memory.store import values

_TOKEN = re.compile(r"(agents|values|marks|evidence):(\w*):(.*)")


class Admin:
    parts: Parts

    async def get_agent_settings(
        self, request: pb.GetAgentSettingsRequest, caller: Caller
    ) -> pb.GetAgentSettingsResponse:
        access.require(caller, Verb.RECALL)
        self.parts.limits.check_id(request.agent, "agent", optional=True)
        keep = await agents.kept_types(self.parts.record, caller.tenant, request.agent)
        return pb.GetAgentSettingsResponse(settings=pb.AgentSettings(agent=request.agent, keep=keep))

    async def set_agent_settings(
        self, request: pb.SetAgentSettingsRequest, caller: Caller
    ) -> pb.SetAgentSettingsResponse:
        access.require_admin(caller)
        self.parts.limits.check_id(request.settings.agent, "agent", optional=True)
        await agents.store(self.parts.record, caller.tenant, request.settings)
        return pb.SetAgentSettingsResponse()

    async def reindex(self, request: pb.ReindexRequest, caller: Caller) -> AsyncIterator[pb.ReindexResponse]:
        access.require_admin(caller)
        scopes = [access.of_user(caller, Verb.ADMIN, self.parts.limits, request.user)] if request.user else []
        while not request.user and (
            heads := await self.parts.record.heads(wire.MOST, scopes[-1].id if scopes else "", caller.tenant)
        ):
            scopes += [head.scope for head in heads]
        async for progress in self.parts.finder.reindex(scopes):
            yield pb.ReindexResponse(done=progress.done, total=progress.total)

    async def export_memory(self, request: pb.ExportMemoryRequest, caller: Caller) -> pb.ExportMemoryResponse:
        """Agents' settings, the store, then each scope's marks and evidence. A token is `<stage>:<scope>:<after>`."""
        access.require_admin(caller)
        record, tenant, page = self.parts.record, caller.tenant, pb.MemoryPage()
        if not (place := _TOKEN.fullmatch(request.page_token or "agents::")):
            raise InvalidInputError("the page token is not one that this call gave")
        stage, ref, after = place.groups()
        if stage == "agents":
            found = await record.scan_values(agents.root(tenant), wire.MOST, after)
            page.agents.extend(map(agents.read, found))
            token = f"agents::{found[-1].path}" if found else "values::"
        elif stage == "values":
            found = await record.scan_values(values.root(tenant), wire.MOST, after)
            page.values.extend(wire.fitting(map(values.sent, found)))
            token = f"values::{found[len(page.values) - 1].path}" if found else await self._next_scope(tenant, "")
        else:
            scope = (await record.gather(Scope(tenant, ref), ())).head.scope
            page.scope, page.name = ref, scope.name
            if stage == "marks":
                page.marks.extend(wire.fitting(await record.scan_marks(scope, wire.MOST, after)))
                after = ""
            if page.marks:
                token = f"marks:{ref}:{page.marks[-1].origin}"
            elif items := wire.fitting(await record.scan_evidence(scope, wire.MOST, after)):
                page.evidence.extend(items)
                token = f"evidence:{ref}:{items[-1].id}"
            else:
                token = await self._next_scope(tenant, ref)
        return pb.ExportMemoryResponse(page=page, next_page_token=token)

    async def _next_scope(self, tenant: str, after: str) -> str:
        heads = await self.parts.record.heads(1, tenant_prefix(tenant) + after, tenant)
        return f"marks:{heads[0].scope.ref}:" if heads else ""

    async def restore_memory(self, request: pb.RestoreMemoryRequest, caller: Caller) -> pb.RestoreMemoryResponse:
        access.require_admin(caller)
        page, record, tenant = request.page, self.parts.record, caller.tenant
        for settings in page.agents:
            await agents.store(record, tenant, settings)
        if page.values:
            given = [values.checked(tenant, value, self.parts.limits) for value in page.values]
            await record.change_values([value.path for value in given], lambda old: values.newer(given, old))
        if page.marks or page.evidence:
            scope = _checked_scope(tenant, page)
            written = await record.write(lambda tx: _restore(tx, scope, page))
            await self.parts.changed(written.scopes)
        return pb.RestoreMemoryResponse()


def _checked_scope(tenant: str, page: pb.MemoryPage) -> Scope:
    scope = Scope(tenant, page.scope, page.name)
    ids = [*(mark.origin for mark in page.marks), *(item.id for item in page.evidence)]
    if (
        not REF.fullmatch(page.scope)
        or (page.name and scope not in (Scope.of_user(tenant, page.name), Scope.of_agent(tenant, page.name)))
        or not all(name.startswith(f"{page.scope}-") for name in ids)
        or not all(MEMORY_ID.fullmatch(item.memory_id) for item in page.evidence)
    ):
        raise InvalidInputError("the page is not one that ExportMemory gave")
    check_types([item.claim.type for item in page.evidence if item.kind == claims_pb2.EVIDENCE_KIND_CLAIM])
    return scope


async def _restore(tx: Transaction, scope: Scope, page: pb.MemoryPage) -> ledger.Written:
    await tx.lock(scope)
    origins = {*(mark.origin for mark in page.marks), *(item.origin for item in page.evidence)} - {""}
    known = {mark.origin: mark for mark in await tx.marks(scope, origins)}
    merged = [
        mark if mark.erased else marks.noting(known.get(mark.origin, mark), mark.ranges, mark.retracted)
        for mark in page.marks
    ]
    items = [
        evidence.erased(item) if item.origin in known and known[item.origin].erased else item for item in page.evidence
    ]
    return await ledger.write(tx, scope, items, marks=merged, restoring=True)
