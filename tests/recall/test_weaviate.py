"""What only the index on Weaviate has to get right, on real servers."""

import asyncio
import random
import shutil
import subprocess
import time

import httpx
import pytest

import lorelog
from lorelog.errors import SetupError, UnavailableError
from lorelog_memory.index.base import Mark, Search
from lorelog_memory.index.embedded import EmbeddedIndex
from lorelog_memory.index.weaviate.layout import entry_object
from servers import Weaviate, free_port
from support.backends import running
from support.deployments import hosting
from support.recall import (
    NOW,
    ask,
    claim,
    entry,
    eventually,
    files_holding,
    filled,
    finding,
    new_user,
    open_weaviate,
    say,
    texts,
    vector,
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running(Weaviate, tmp_path_factory.mktemp("faults")) as started:
        yield started


def rest(flags, method, path):
    headers = {"authorization": f"Bearer {flags['weaviate_api_key']}"}
    return httpx.request(method, f"{flags['weaviate']}/v1/{path}", headers=headers, trust_env=False, timeout=60)


def awake(flags, index):
    tenants = rest(flags, "GET", f"schema/{index._names.memories}/tenants").json()
    return {tenant["name"] for tenant in tenants if tenant["activityStatus"] in ("HOT", "ACTIVE")}


async def back(index):
    async def maintained():
        await index.maintain()
        return await index.marks() is not None

    await eventually(maintained)


async def test_recall_answers_from_the_record_in_an_outage_and_recovers(server, record, monkeypatch):
    ana = new_user()
    async with open_weaviate(server.flags, weaviate_timeout=60) as index, finding(record, index) as finder:
        await say(record, ana, claim("Ana lives in Graz", attribute="home", value="graz"), "Ana keeps bees")
        for _ in range(2):  # The second waits for the look that the indexer takes after each write.
            await finder.sync(ana)
        server.pause()
        try:
            with monkeypatch.context() as hasty:
                hasty.setattr(index._weaviate, "_timeout", 0.5)
                assert (await ask(finder, ana, "Where does Ana live?")).partial
            began = time.monotonic()
            await say(record, ana, "Ana plays the oboe")
            await finder.sync(ana)
            found = await ask(finder, ana, "oboe")
            assert time.monotonic() - began < 60, "only the first call waits for the time-out"
            assert (texts(found)[0], found.partial) == ("Ana plays the oboe", True)
            with pytest.raises(UnavailableError):
                await finder.erase(ana)
        finally:
            server.resume()
        await back(index)
        found = await ask(finder, ana, "oboe")
        assert (texts(found)[0], found.partial) == ("Ana plays the oboe", False)


async def test_a_kill_loses_no_vector_and_a_replica_starts_without_weaviate(server, record):
    users = [new_user() for _ in range(4)]
    async with open_weaviate(server.flags, weaviate_prefix="Killed") as index, finding(record, index) as finder:
        for user in users:
            await say(record, user, *(f"Ana owns item{number}" for number in range(40)))
        await finder.upkeep.apply_outbox()
        for user in users[2:]:
            await say(record, user, *(f"Ana sold item{number}" for number in range(40)))
        writing = [asyncio.create_task(finder.sync(user)) for user in users[2:]]
        await asyncio.wait(writing, return_when=asyncio.FIRST_COMPLETED)
        server.kill()
    async with open_weaviate(server.flags, weaviate_prefix="Killed") as index, finding(record, index) as finder:
        assert (await ask(finder, users[0], "item7")).partial
        server.start()
        await back(index)

        async def applied():
            await finder.upkeep.apply_outbox()
            return not await record.unindexed(1)

        await eventually(applied)  # Weaviate answers before it has loaded every tenant.
        found = [await index.search(user.id, Search(vector=vector("ana"))) for user in users]
        assert [len(hits.vector) for hits in found] == [40, 40, 80, 80]
    await asyncio.wait(writing)


async def test_an_old_backup_is_brought_up_to_date_and_loses_whom_it_brought_back(server, record, tmp_path):
    ana = new_user()
    async with open_weaviate(server.flags) as index, finding(record, index) as finder:
        await say(record, ana, "Ana keeps bees")
        await finder.upkeep.apply_outbox()
        forgotten = await filled(index, entry("a", "locker qx7731"))
        server.pause()
        shutil.copytree(server.data, tmp_path / "backup")
        server.resume()
        await index.drop(forgotten)
        await say(record, ana, "Ana plays the oboe")
        await finder.upkeep.apply_outbox()
        server.kill()
        shutil.rmtree(server.data)
        shutil.move(tmp_path / "backup", server.data)
        server.start()
        await back(index)
        assert (await index.marks())[ana.id].position == 1
        await finder.upkeep.compare()
        assert list(await index.marks()) == [ana.id]
        assert len((await index.search(ana.id, Search(["ana"]))).keyword) == 2


async def test_a_dropped_user_is_in_no_file_even_asleep_or_under_an_earlier_model(server):
    flags = server.flags | {"weaviate_prefix": "Erased"}
    async with (
        open_weaviate(flags, "old", weaviate_prefix="Erased", weaviate_max_active=1) as old,
        open_weaviate(flags, "new", weaviate_prefix="Erased") as new,
    ):
        scope = await filled(old, entry("a", "locker zq9942"))
        await filled(old, entry("a", "oboe"))
        await old.maintain()
        assert scope not in awake(flags, old)
        assert await new.mark(scope) == Mark()
        await new.create(scope, "epoch")
        await new.apply(scope, [entry("a", "locker zq9942")], (), Mark("epoch", 1, 1))
        assert files_holding(server.data, b"zq9942")
        await new.drop(scope)
        await new.scrub(scope)
        assert not files_holding(server.data, b"zq9942")


async def test_deleted_collections_are_made_and_filled_again(weaviate, record):
    ana = new_user()
    async with open_weaviate(weaviate) as index, finding(record, index) as finder:
        await say(record, ana, "Ana keeps bees")
        await finder.upkeep.apply_outbox()
        for names in ([index._names.memories], [index._names.ledger], [index._names.memories, index._names.ledger]):
            for name in names:
                rest(weaviate, "DELETE", f"schema/{name}").raise_for_status()
            await finder.upkeep.compare()
            assert (await index.marks())[ana.id].embedded == 1
            assert len((await index.search(ana.id, Search(["bee"]))).keyword) == 1


async def test_idle_users_sleep_unless_another_replica_uses_them_and_wake_when_asked(weaviate, prefix):
    now = NOW
    settings = {"clock": lambda: now, "flavour": "idle", "weaviate_prefix": prefix, "weaviate_idle_after": 100}
    async with open_weaviate(weaviate, **settings) as one, open_weaviate(weaviate, **settings) as other:
        idle, busy = [await filled(one, entry("a", "tea")) for _ in range(2)]
        for _ in range(5):
            now += 30_000_000
            await other.search(busy, Search(["tea"]))
            await other.maintain()
            await one.maintain()
        await one.marks()
        assert awake(weaviate, one) == {busy}
        assert list((await one.search(idle, Search(["tea"]))).keyword) == ["a"]


async def test_replicas_start_together(weaviate, prefix):
    async def start():
        async with open_weaviate(weaviate, "together", weaviate_prefix=prefix) as index:
            return await index.marks()

    assert await asyncio.gather(start(), start(), start()) == [{}] * 3


async def test_a_keyword_engine_that_drops_recent_writes_is_refused(tmp_path):
    with running(Weaviate, tmp_path, env={"USE_INVERTED_SEARCHABLE": "true"}) as faulty:
        with pytest.raises(SetupError, match="USE_INVERTED_SEARCHABLE=false"):
            async with open_weaviate(faulty.flags):
                pass
        collections = rest(faulty.flags, "GET", "schema").json()["classes"]
        assert not [collection for collection in collections if "memories" in collection["class"]]


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"weaviate_api_key": "wrong"}, "--weaviate-api-key"),
        ({"weaviate": "weaviate:8080"}, "must look like http://"),
        ({"weaviate_grpc": "http://127.0.0.1"}, "--weaviate-grpc"),
        ({"weaviate_prefix": "my-team"}, "--weaviate-prefix"),
        ({"weaviate_tls_ca": "ca.pem"}, "needs an https URL"),
    ],
)
async def test_a_wrong_setting_is_named_at_start(weaviate, wrong, named):
    with pytest.raises(SetupError, match=named):
        async with open_weaviate(weaviate, **wrong):
            pass


class SecureWeaviate(Weaviate):
    def __init__(self, folder):
        self.certificate, key, port = str(folder / "cert.pem"), str(folder / "key.pem"), free_port()
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([*request.split(), "-out", self.certificate, "-keyout", key], check=True, capture_output=True)
        super().__init__(folder, env={"GRPC_CERT_FILE": self.certificate, "GRPC_KEY_FILE": key})
        self.servers[0].command += ["--scheme=https", "--tls-host=127.0.0.1", f"--tls-port={port}"]
        self.servers[0].command += [f"--tls-certificate={self.certificate}", f"--tls-key={key}"]
        self.flags["weaviate"] = f"https://127.0.0.1:{port}"


async def test_tls_covers_both_ports_and_an_unknown_certificate_is_refused(tmp_path):
    with running(SecureWeaviate, tmp_path) as secure:
        async with open_weaviate(secure.flags, weaviate_tls_ca=secure.certificate) as index:
            scope = await filled(index, entry("a", "tea"))
            assert list((await index.search(scope, Search(["tea"]))).keyword) == ["a"]
        with pytest.raises(SetupError, match="--weaviate-tls-ca"):
            async with open_weaviate(secure.flags):
                pass


async def test_a_vector_that_a_kill_took_comes_back_when_its_entry_is_written_again(server):
    """The kill falls between a batch and its mark, where Weaviate keeps the objects and loses their vectors."""
    entries = [entry(str(number), f"item{number}") for number in range(20)]
    async with open_weaviate(server.flags) as index:
        scopes = [await filled(index) for _ in range(4)]
        for scope in scopes:
            await index._weaviate.put([entry_object(index._names.memories, scope, each) for each in entries])
        server.kill()
        server.start()
        await back(index)
        for scope in scopes:
            assert await index.mark(scope) == Mark("epoch")
            await index.apply(scope, entries, (), Mark("epoch", 20, 20))
            assert len((await index.search(scope, Search(vector=vector("item")))).vector) == 20


async def test_both_indexes_give_the_same_recall(weaviate, prefix, record, tmp_path):
    ana, pick = new_user(), random.Random(1)
    vocabulary = [f"word{letter}{other}" for letter in "bcdfghjk" for other in "lmnpqrt"]
    said = [" ".join(pick.sample(vocabulary, pick.randint(3, 9))) for _ in range(200)]
    await say(record, ana, *(claim(text, day=-at / 10, seq=at + 1) for at, text in enumerate(said)))
    embedded = EmbeddedIndex(tmp_path, "test", 1 << 26)
    async with (
        open_weaviate(weaviate, weaviate_prefix=prefix) as remote,
        finding(record, embedded) as one,
        finding(record, remote) as other,
    ):
        for query in (" ".join(pick.sample(vocabulary, 2)) for _ in range(20)):
            assert texts(await ask(one, ana, query))[:3] == texts(await ask(other, ana, query))[:3]
    await embedded.close()


def test_a_memory_is_recalled_through_any_replica_and_a_forgotten_user_leaves_the_files(
    server, neo4j, tenant, tmp_path
):
    flags = neo4j | server.flags | {"weaviate_prefix": "Replicas", "weaviate_timeout": 20, "neo4j_timeout": 30}
    with (
        hosting(tmp_path / "one", **flags) as one,
        hosting(tmp_path / "other", **flags) as other,
        lorelog.connect(one.address, tenant=tenant) as writer,
        lorelog.connect(other.address, tenant=tenant) as reader,
    ):
        writer.remember("Ravi's locker is vk5518.", user="ravi")
        found = reader.recall("Where does he keep his things?", user="ravi")
        assert (found.memories[0].text, found.partial) == ("Ravi's locker is vk5518.", False)
        assert files_holding(server.data, b"vk5518")
        writer.forget(user="ravi")
        assert not files_holding(server.data, b"vk5518")
        assert reader.recall("vk5518", user="ravi").memories == []
        reader.remember("Ravi plays the oboe.", user="ravi")
        assert [memory.text for memory in writer.recall("oboe", user="ravi").memories] == ["Ravi plays the oboe."]
