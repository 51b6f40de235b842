from contextlib import aclosing

import pytest

import lorelog
from lorelog.transport import METHODS
from lorelog.v1 import memory_pb2
from lorelog_common.caller import Verb
from support.memory import claim, extracted, texts


async def test_every_call_is_refused_to_a_token_without_memory_verbs_or_for_one_anonymous_session(embedded):
    memory = await embedded.client.remember("Ravi plays the oboe.", user="ana")
    fields = {"user": "ana", "memory_id": memory.id, "query": "oboe", "name": "skill"}
    browser = embedded.client_of(verbs=frozenset({Verb.READ, Verb.SEND, Verb.WRITE}))
    for client in (browser, embedded.client_of(session="s")):
        for method in (method for method in METHODS.values() if method.component == "memory"):
            known = method.request.DESCRIPTOR.fields_by_name
            request = method.request(**{name: value for name, value in fields.items() if name in known})
            with pytest.raises(lorelog.PermissionDeniedError):
                if method.streams:
                    async with aclosing(client.rpc.stream(request, method.response)) as stream:
                        await anext(stream)
                else:
                    await client.rpc.call(request, method.response)


async def test_a_users_token_reaches_only_that_user_and_reads_what_is_shared(embedded):
    admin, ben = embedded.client, embedded.client_of(user="ben")
    await embedded.deliver(extracted("anas", claim("Ana's locker is 7")))
    (hers,) = await admin.memories(user="ana")
    shared = await admin.remember("Refunds take five days.", agent="support")
    his = await ben.remember("Ben plays the oboe.", user="ben")
    assert (await ben.get_memory(shared.id)).id == (await ben.recall("refunds", agent="support")).memories[0].id
    for call in (
        ben.recall("locker", user="ana"),
        ben.memories(user="ana"),
        ben.profile(user="ana"),
        ben.entities(user="ana"),
        ben.skill("x", user="ana"),
        ben.remember("x", user="ana"),
        ben.remember("x", agent="support"),
        ben.get_memory(hers.id),
        ben.correct(hers.id, "x"),
        ben.correct(shared.id, "x"),
        ben.pin(hers.id),
        ben.promote(his.id, agent="support"),
        ben.keep_types([], agent="support"),
        ben.forget(user="ana"),
        ben.forget(memory=hers.id),
        ben.forget(memory=shared.id),
        ben.rpc.call(memory_pb2.ExportMemoryRequest(), memory_pb2.ExportMemoryResponse),
    ):
        with pytest.raises(lorelog.PermissionDeniedError):
            await call
    assert (await ben.forget(session="anas")).claims == 0
    with pytest.raises(lorelog.NotFoundError):
        await embedded.client_of(tenant="other").get_memory(hers.id)
    await embedded.client_of(tenant="other").forget(memory=hers.id)
    assert texts(await admin.memories(user="ana")) == [hers.text]


async def test_a_users_token_reaches_only_that_users_values(either_record):
    admin, ben = either_record.client.store, either_record.client_of(user="ben").store
    await admin.write([(("users", "ana"), "k", 1), (("app",), "k", 2)])
    await ben.put(("mine",), "k", 3)
    await admin.put(("mine",), "k", 4)
    assert [(item.value, item.user) for item in await ben.search()] == [(4, "ben")]
    assert (await ben.namespaces(), await ben.get(("users", "ana"), "k"), await ben.get("app", "k")) == (
        [("mine",)],
        None,
        None,
    )
    planted = [ben.put(("users", "ana"), "new", 5, user=user) for user in (None, "ana", "ben")]
    for call in (ben.put("app", "k", 5), ben.delete("app", "k"), *planted):
        with pytest.raises(lorelog.PermissionDeniedError):
            await call
    assert [item.value for item in await admin.search()] == [2, 4, 1]
