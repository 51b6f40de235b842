"""The backups that docs/operations.md describes."""

import asyncio
import copy
import shutil

import lorelog
import lorelog.aio
from cli.runner import lorelog_cli
from lorelog_app.bench import Bench, Plan
from lorelog_app.bench.ledger import violations
from support.backends import new_prefix
from support.deployments import hosting
from support.fleet import embedded
from support.replicas import until


async def test_a_snapshot_of_a_folder_under_load_holds_all_that_was_acknowledged_and_compacts_it(tmp_path):
    async with embedded(tmp_path) as fleet, lorelog.aio.connect(fleet.address) as client:
        bench = Bench(client, Plan(rate=20, seconds=170, sessions=4, turns=2, users=1, keep=True))
        load = asyncio.create_task(bench.offer())
        await until(lambda: sum(ledger.compacted for ledger in bench.agents.ledgers) >= 3)
        ledgers = copy.deepcopy(bench.agents.ledgers)
        fleet.memory.pause()  # a volume's snapshot is of one instant
        shutil.copytree(fleet.memory.data, tmp_path / "restored")
        fleet.memory.resume()
        load.cancel()
        await asyncio.wait([load])

    async with lorelog.aio.connect(tmp_path / "restored") as client:
        for ledger in ledgers:
            session = await client.get_session(ledger.session)
            assert violations(ledger, [event.raw async for event in session.events()]) == []
        said = [ledger for ledger in ledgers if ledger.receipts]
        for ledger in said:
            session = await client.get_session(ledger.session)
            for run in (await session.info()).runs.values():
                await session.cancel(run)
            await session.complete(wait=True)
        memories = await client.memories(user=ledgers[0].user, history=True)
        assert {source.session_id for each in memories for source in each.sources} >= {each.session for each in said}


def test_a_cluster_is_copied_to_a_folder_and_restored_into_empty_stores(tmp_path, kafka, neo4j, weaviate, tenant):
    def cluster(name):
        prefix = new_prefix()
        own = {"topic_prefix": prefix, "weaviate_prefix": prefix.strip(".").title(), "kafka_partitions": 1}
        return hosting(tmp_path / name, **kafka, **neo4j, **weaviate, **own)

    with cluster("lost") as host, lorelog.connect(host.address, tenant=tenant, timeout=90) as client:
        session = client.session("trip", user="ana")
        session.append({"role": "user", "content": "I live in Graz."})
        session.complete(wait=True)
        client.store.put(("app",), "theme", {"dark": True})
        events = session.events()
        lorelog_cli("copy", host.address, tmp_path / "backup", "--from-tenant", tenant, "--to-tenant", tenant)

    # Neo4j Community has one database, in which another tenant is as good as empty.
    with cluster("new") as host, lorelog.connect(host.address, tenant=f"{tenant}-new", timeout=90) as client:
        lorelog_cli("copy", tmp_path / "backup", host.address, "--from-tenant", tenant, "--to-tenant", f"{tenant}-new")
        assert client.get_session("trip").events() == events
        assert "Graz" in client.recall("Where does she live?", user="ana").text
        assert client.store.get(("app",), "theme") == {"dark": True}
