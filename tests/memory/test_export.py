"""ExportMemory and RestoreMemory."""

import pytest

import lorelog
from lorelog.v1 import memory_pb2 as pb
from lorelog_memory import wire
from support.memory import claim, deployed, extracted, lives


async def pages(client):
    request, found = pb.ExportMemoryRequest(), []
    while True:
        reply = await client.rpc.call(request, pb.ExportMemoryResponse)
        found.append(reply.page)
        if not reply.next_page_token:
            return found
        request.page_token = reply.next_page_token


async def restore(client, exported):
    for page in exported:
        await client.rpc.call(pb.RestoreMemoryRequest(page=page), pb.RestoreMemoryResponse)


async def served(client):
    memories = [*await client.memories(user="ana", history=True), *await client.memories(agent="support")]
    facts = [(each.id, each.text, each.sources, each.superseded_by, each.pinned) for each in memories]
    return facts, await client.store.search(), await client.kept_types(agent="support")


async def test_a_restored_tenant_is_identical_and_still_forgets(either_record, tmp_path, monkeypatch):
    async with deployed(tmp_path / "source", {}) as deployment:
        source = deployment.client
        await deployment.deliver(extracted("s", lives("Porto", 0), lives("Graz", 1), claim("Ravi plays the oboe")))
        await deployment.deliver(extracted("gone", claim("Forgotten words"), user="ben"))
        graz, oboe = await source.memories(user="ana")
        await source.pin(graz.id)
        await source.promote(graz.id, agent="support")
        await source.correct(oboe.id, "Ravi plays the flute")
        await source.store.put(("users", "ana"), "k", {"n": 2**70})
        await source.keep_types(["procedural"], agent="support")
        await source.forget(user="ben")
        monkeypatch.setattr(wire, "MOST", 2)
        exported, expected = await pages(source), await served(source)

    target = either_record.client_of(tenant="moved")
    await restore(target, exported[: len(exported) // 2] + exported)
    assert await pages(target) == exported
    assert await served(target) == expected
    assert "flute" in (await target.recall("What does Ravi play?", user="ana")).text

    await either_record.deliver(extracted("gone", claim("Forgotten words"), user="ben", tenant="moved"))
    await target.rpc.call(pb.ForgetRequest(user="ana"), pb.ForgetResponse)
    await restore(target, exported)
    assert (await served(target))[0] == await target.memories(user="ben") == []


async def test_a_page_cannot_write_outside_its_scope(embedded):
    await embedded.client.remember("Ravi plays the oboe.", user="ana")
    (page,) = [page for page in await pages(embedded.client) if page.evidence]
    page.name = "ben"
    with pytest.raises(lorelog.InvalidInputError):
        await restore(embedded.client, [page])
