"""Starting on Neo4j, replicas, outages and kills."""

import asyncio
import re
import ssl
import subprocess
import time
import uuid
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path

import confluent_kafka
import pytest

import lorelog
from lorelog.v1 import memory_pb2
from lorelog.v1.changes_pb2 import MemoryChange
from lorelog.v1.events_pb2 import COMPACTION_OUTCOME_DONE
from lorelog_common import settings
from lorelog_common.caller import Caller
from lorelog_common.topics import Record, TopicName, open_topics
from lorelog_memory.index.base import Search
from lorelog_memory.intake import apply
from lorelog_memory.record.neo4j import open_neo4j
from lorelog_memory.record.sqlite import open_sqlite
from lorelog_memory.settings import Neo4jSettings
from servers import Weaviate
from support.backends import new_prefix, running
from support.deployments import ServerProcess
from support.memory import ANA, claim, cypher, deployed, everything, extracted, lives, mirror, texts
from support.recall import eventually, files_holding


def opened(flags):
    return open_neo4j(settings.load(Neo4jSettings, flags))


def busy_sessions(count):
    """They all write to the same keys, and each has a fact of its own."""
    return [
        extracted(f"s{n}", lives(f"City{n % 4}", n), claim("Ana plays oboe", on=n), claim(f"Ana owns gadget{n}", on=n))
        for n in range(count)
    ]


async def by_one_writer(folder, records):
    async with open_sqlite(folder / "alone.db") as record:
        for each in records:
            await apply(record, each)
        return await everything(record)


@pytest.mark.parametrize("held", ["memory", "value"])
async def test_a_folder_with_an_embedded_record_refuses_neo4j(tmp_path, empty_neo4j, held):
    async with deployed(tmp_path, {}, ["memory"]):
        pass
    async with deployed(tmp_path, empty_neo4j, ["memory"]):
        pass
    async with deployed(tmp_path, {}, ["memory"]) as deployment:
        client = deployment.client
        await (client.remember("Kept here.", user="ana") if held == "memory" else client.store.put("a", "b", 1))
    with pytest.raises(lorelog.SetupError, match="lorelog copy"):
        async with deployed(tmp_path, empty_neo4j, ["memory"]):
            pass


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"neo4j_password": "not-the-password"}, "--neo4j-password"),
        ({"neo4j_database": "missing"}, "no database 'missing'"),
        ({"neo4j": "http://127.0.0.1:1"}, "Bolt URL"),
        ({"neo4j_tls_ca": "missing.pem"}, "--neo4j-tls-ca"),
    ],
    ids=str,
)
async def test_a_wrong_setting_is_named_at_start(empty_neo4j, wrong, named):
    with pytest.raises(lorelog.SetupError, match=named):
        async with opened(empty_neo4j | wrong):
            pass


async def test_replicas_create_the_schema_together_and_refuse_a_newer_one(empty_neo4j):
    async def start():
        async with opened(empty_neo4j) as record:
            return record.ready()

    for undo in ("MATCH (n:Lorelog) DELETE n", "DROP CONSTRAINT lorelog_value_id IF EXISTS"):
        cypher(empty_neo4j, undo)
    assert await asyncio.gather(start(), start(), start()) == [True] * 3
    assert cypher(empty_neo4j, "MATCH (n:Lorelog) SET n.version = n.version + 1 RETURN n.version") == [2]
    try:
        with pytest.raises(lorelog.SetupError, match="upgrade"):
            await start()
    finally:
        cypher(empty_neo4j, "MATCH (n:Lorelog) SET n.version = n.version - 1")


async def test_tls_trusts_the_named_authority_and_no_other(empty_neo4j, tmp_path):
    cert, key, port = tmp_path / "cert.pem", tmp_path / "key.pem", int(empty_neo4j["neo4j"].rpartition(":")[2])
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)

    async def pipe(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()

    async def terminate(reader, writer):
        inner_reader, inner_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(pipe(reader, inner_writer), pipe(inner_reader, writer))

    async with await asyncio.start_server(terminate, "127.0.0.1", 0, ssl=context) as proxy:
        secure = empty_neo4j | {"neo4j": f"bolt+s://127.0.0.1:{proxy.sockets[0].getsockname()[1]}"}
        async with opened(secure | {"neo4j_tls_ca": str(cert)}) as trusting, opened(secure) as doubting:
            assert await trusting.heads(1) == []
            with pytest.raises(lorelog.UnavailableError, match=r"(?i)certificate|encrypted"):
                await doubting.heads(1)


async def test_the_graph_can_be_browsed(empty_neo4j):
    async with opened(empty_neo4j) as record:
        await apply(
            record, extracted("trip", lives("Porto", 0, entities=["Porto"]), lives("Graz", 1, entities=["Graz"]))
        )
        await apply(record, extracted("again", lives("Porto", -1, entities=["Porto"])))
    query = """MATCH (:Scope {tenant: 'default', name: 'ana'})-[:HOLDS]->(old:Memory)-[:SUPERSEDED_BY]->(new),
        (old)-[:MENTIONS]->(entity), (old)<-[:SUPPORTS]-(said)-[:SAID_IN]->(:Session)
        RETURN [old.current, new.value, entity.name, said.session_id] ORDER BY said.said_at_us"""
    assert cypher(empty_neo4j, query) == [[False, "graz", "Porto", "again"], [False, "graz", "Porto", "trip"]]
    page = (Path(__file__).parents[2] / "docs/neo4j.md").read_text()
    documented = [cypher(empty_neo4j, query) for query in re.findall(r"```cypher\n(.*?)```", page, re.DOTALL)]
    assert documented == [["Ana lives in Graz"], ["Ana lives in Porto"], ["Graz"]]


async def test_two_replicas_writing_at_once_end_with_what_one_would(cluster, tmp_path):
    records = busy_sessions(16)
    async with deployed(tmp_path / "a", cluster, ["memory"]) as a, deployed(tmp_path / "b", cluster, ["memory"]) as b:
        await asyncio.gather(*map(a.deliver, records[:10]), *map(b.deliver, records[6:][::-1]))
        assert await everything(a.service.parts.record) == await by_one_writer(tmp_path, records)
        memory = await a.client.remember("Ana keeps bees.", user="ana")
        found = await b.client.recall("Does she keep bees?", user="ana")
        assert (found.memories[0].id, found.partial) == (memory.id, False)


async def test_calls_fail_quickly_while_neo4j_is_frozen_and_records_wait(own_neo4j, empty_neo4j, tmp_path):
    async with deployed(tmp_path, empty_neo4j | {"neo4j_timeout": 2}, ["memory"]) as deployment:
        service, hasty = deployment.service, deployment.host.transport(Caller())
        await eventually(lambda: deployment.client.remember("Ana keeps bees.", user="ana", id="bees"))
        listing = memory_pb2.ListMemoriesRequest(user="ana")
        own_neo4j.pause()
        try:
            for patience in (60, 1):  # the first call is in flight when the outage is noticed
                with pytest.raises(lorelog.UnavailableError, match="Neo4j"):
                    await hasty.call(listing, memory_pb2.ListMemoriesResponse, patience)
            assert not service.ready()
            delivery = asyncio.create_task(deployment.deliver(extracted("s", claim("Ana plays oboe"))))
            await eventually(lambda: deployment.topics[TopicName.EXTRACTED].lag())
        finally:
            own_neo4j.resume()
        assert (await delivery).outcome == COMPACTION_OUTCOME_DONE
        assert texts(await deployment.client.memories(user="ana")) == ["Ana keeps bees.", "Ana plays oboe"]


async def test_without_weaviate_writes_and_recall_go_on_and_forget_waits(empty_neo4j, tmp_path):
    with running(Weaviate, tmp_path / "weaviate") as weaviate:
        async with deployed(tmp_path / "data", empty_neo4j | weaviate.flags | {"weaviate_timeout": 20}) as deployment:
            client = deployment.client
            await client.remember("Ana's boat is the Zanzibar.", user="ana")
            weaviate.kill()
            await client.remember("I live in Graz.", user="ben")
            found = await client.recall("Where does he live?", user="ben")
            assert (texts(found.memories), found.partial) == (["I live in Graz."], True)
            assert files_holding(weaviate.data, b"zanzibar")
            with pytest.raises(lorelog.UnavailableError):
                await deployment.client_of(timeout=1).forget(user="ana")
            await asyncio.to_thread(weaviate.start)
            await client.forget(user="ana")
            assert files_holding(weaviate.data, b"zanzibar") == []

            async def whole():
                return not (await client.recall("Where does he live?", user="ben")).partial

            await eventually(whole)


async def test_killing_a_replica_and_neo4j_in_mid_write_loses_no_memory_vector_or_change(
    own_neo4j, cluster, kafka, tmp_path
):
    flags = cluster | kafka | {"topic_prefix": new_prefix(), "kafka_session_timeout": 3}
    records = busy_sessions(80)
    expected = await by_one_writer(tmp_path, records)
    current = {memory.id: memory.text for memory in expected if memory.current}

    async def publish_until_applied(topic, record, batch):
        """Returns while the rest of the batch is being written."""
        before = (await record.gather(ANA, ())).head.position
        await topic.publish([Record(each.incarnation, each.SerializeToString()) for each in batch])

        async def begun():
            return (await record.gather(ANA, ())).head.position > before

        await eventually(begun)

    async with AsyncExitStack() as stack:
        doomed = stack.enter_context(await asyncio.to_thread(ServerProcess(tmp_path / "a", "memory", **flags).start))
        record = await stack.enter_async_context(opened(flags))
        topic = (await stack.enter_async_context(open_topics(tmp_path, flags)))[TopicName.EXTRACTED]
        await publish_until_applied(topic, record, records[:40])
        doomed.kill()
        survivor = await stack.enter_async_context(deployed(tmp_path / "b", flags, ["memory"]))
        await publish_until_applied(topic, record, records[40:])
        own_neo4j.kill()
        await asyncio.to_thread(own_neo4j.start)

        async def complete():
            return await everything(record) == expected and not await record.unpublished(1)

        await eventually(complete, 120)

        finder = survivor.service.parts.finder
        (vector,) = await finder.embed(["gadget"])

        async def all_found():
            hits = await finder._index.search(ANA.id, Search(["ana"], vector, limit=1000))
            return hits.vector.keys() == hits.keyword.keys() == current.keys()

        await eventually(all_found)

    consumer = confluent_kafka.Consumer(
        {"bootstrap.servers": kafka["kafka"], "group.id": uuid.uuid4().hex, "auto.offset.reset": "earliest"}
    )
    changes, deadline = [], time.monotonic() + 60
    with closing(consumer):
        consumer.subscribe([f"{flags['topic_prefix']}memory.changes"])
        while mirror(changes) != {ANA.id: current} and time.monotonic() < deadline:
            changes += [MemoryChange.FromString(message.value()) for message in consumer.consume(1000, 0.2)]
    assert mirror(changes) == {ANA.id: current}
    first_copies = list(dict.fromkeys(change.position for change in changes))
    assert first_copies == list(range(1, len(first_copies) + 1))
