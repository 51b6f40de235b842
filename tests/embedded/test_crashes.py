import asyncio
import random
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import lorelog
from support.conversations import said
from support.deployments import ServerProcess, hosting


async def test_kills_under_concurrent_writers_lose_and_double_nothing(tmp_path):
    rng, acknowledged, writing = random.Random(3), {}, True

    async def write(client, name):
        session, n = await client.session(f"s{name % 4}"), 0
        while writing:
            pair = [said(f"{name}/{n}/a"), said(f"{name}/{n}/b" + "x" * 2000)]
            seq = await session.extend(pair)
            acknowledged[session.id, seq - 1], acknowledged[session.id, seq] = pair
            n += 1

    with ServerProcess(tmp_path, "session") as server:
        async with lorelog.aio.connect(server.address, timeout=120) as client:
            writers = asyncio.gather(*(write(client, name) for name in range(12)))
            for _ in range(4):
                before = len(acknowledged)
                while len(acknowledged) < before + 100 and not writers.done():
                    await asyncio.sleep(0.01)
                await asyncio.sleep(rng.uniform(0, 0.05))
                await asyncio.to_thread(server.kill)
                await asyncio.to_thread(server.start)
            writing = False
            await writers
            sessions = [await client.session(f"s{n}") for n in range(4)]
            stored = {(s.id, e.seq): e.data for s in sessions for e in await s.events(kinds="message")}
    assert stored == acknowledged


def test_an_acknowledged_message_outlives_its_process_and_is_not_doubled(tmp_path):
    value = {"role": "user", "content": "a\0b \ud83d", "big": 2**70 + 1, "f": 1.0, "10": 1, "2": 2}
    program = f"""
import lorelog, os, signal
session = lorelog.connect({str(tmp_path)!r}).session("s")
session.set("slot", {value!r})
session.append({value!r}, id="first")
os.kill(os.getpid(), signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == -9
    with lorelog.connect(tmp_path) as client:
        session = client.session("s")
        assert session.append(value, id="first") == 3
        assert repr((session.messages(), session.state())) == repr(([value], {"slot": value}))
        assert session.resume().unfinished


def test_a_full_disk_gives_an_error_and_no_damage(tmp_path):
    with hosting(tmp_path, ["session"]) as host, lorelog.connect(host.address) as client:
        session, stored = client.session("s"), []
        db = host.running["session"].keeper._placement.shards()[0].store.db
        db.execute("PRAGMA max_page_count = 100")
        with pytest.raises(lorelog.LimitError, match="disk is full"):
            while True:
                session.append(message := said(len(stored) * "x" + "y" * 50_000))
                stored.append(message)
        assert session.messages() == stored
        db.execute("PRAGMA max_page_count = 100000")
        assert session.append(message) == len(stored) + 2


def test_writes_that_the_system_refuses_give_an_error_and_no_damage(tmp_path, monkeypatch):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    monkeypatch.setattr("lorelog.aio.rpc.pauses", lambda: [0.05] * 10)  # the retries end by count, not by a deadline
    server, stored = ServerProcess(tmp_path, "session"), []
    with server.start(preexec_fn=limit_files), lorelog.connect(server.address, timeout=120) as client:
        session = client.session("s")
        with pytest.raises(lorelog.UnavailableError, match="store failed"):
            while True:
                session.append(message := said(len(stored) * "x" + "y" * 50_000))
                stored.append(message)
        assert session.messages() == stored
    with server.start(), lorelog.connect(server.address) as client:
        assert client.session("s").messages() == stored != []
    with closing(sqlite3.connect(tmp_path / "sessions.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_graceful_stop_exits_cleanly_and_clients_carry_on(tmp_path):
    with ServerProcess(tmp_path, "session") as server, lorelog.connect(server.address, timeout=120) as client:
        session = client.session("s")
        events = session.watch()
        assert next(events).kind == "created"
        with session.run() as run:
            assert server.stop() == 0
            server.start()
            run.append(said("after"))
        assert [next(events).kind for _ in range(3)] == ["run", "message", "run"]


def test_a_store_of_a_later_release_is_refused(tmp_path):
    lorelog.connect(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "sessions.db")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(lorelog.SetupError, match="format 99"):
        lorelog.connect(tmp_path)
