"""Sizes, upkeep and restarts of the log on Kafka."""

import asyncio
import base64
import os
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner
from confluent_kafka import Producer

import lorelog
from lorelog.errors import LimitError, PermissionDeniedError
from lorelog.sync.bridge import wait
from lorelog.v1 import events_pb2 as pb
from lorelog.v1.topics_pb2 import SessionRecord
from lorelog_app import kafka_admin
from lorelog_app.cli.root import root
from lorelog_common.topics import TopicName, open_topics
from lorelog_session.kafka import writer
from support.cluster import on_kafka
from support.conversations import said
from support.deployments import FakeClock, eventually, hosting
from support.model_server import model_server
from support.replicas import events_on_topic


def noise(size):
    return base64.b64encode(os.urandom(size * 3 // 4)).decode()


def test_a_message_of_15_mib_is_forwarded_stored_and_rebuilt(tmp_path, flags):
    large = said(noise(15 << 20))
    flags = {**flags, "kafka_session_timeout": 120}
    with on_kafka(tmp_path, **flags) as deployment, lorelog.connect(deployment.target, timeout=120) as client:
        client.session("large").append(large)
    with hosting(tmp_path / "new", ["session"], **flags) as host, lorelog.connect(host.address, timeout=120) as client:
        assert client.session("large").messages() == [large]


async def test_past_the_topics_limit_only_that_call_is_refused(tmp_path, flags):
    with hosting(tmp_path / "maker", ["session"], **flags, max_call_bytes=1000):
        pass
    with hosting(tmp_path / "data", ["session"], **flags) as host:
        async with lorelog.aio.connect(host.address) as client:
            session = await client.session("trip")
            # Each tiny event takes far more room on the topic than in its call, so all three share a commit.
            calls = [session.append(said("before")), session.extend([{"a": 1}] * 9000), session.append(said("after"))]
            first, refused, last = await asyncio.gather(*calls, return_exceptions=True)
            assert isinstance(refused, LimitError) and "max.message.bytes" in str(refused)
            assert (first, last) == (2, 3)
            with pytest.raises(LimitError, match=r"max\.message\.bytes"):
                await session.append(said("x" * (2 << 20)))
            assert await session.messages() == [said("before"), said("after")]


@pytest.mark.parametrize("statement", ["INSERT INTO events", "RELEASE"])
def test_an_index_that_loses_its_unsaved_writes_reads_them_again_before_it_serves(tmp_path, flags, statement):
    """SQLite undoes a whole transaction after an interrupt, as it may after a full disk or an I/O error."""
    with hosting(tmp_path, ["session"], **{**flags, "kafka_partitions": 1}) as host:
        with lorelog.connect(host.address) as client:
            session = client.session("trip")
            session.extend([said("one"), said("two")])
            (shard,) = host.running["session"].keeper._placement.shards()
            db, struck = shard.store.db, []

            def strike(sql):
                if sql.startswith(statement) and not struck:
                    struck.append(sql)
                    db.interrupt()

            db.set_trace_callback(strike)
            assert session.append(said("three")) == 4
            assert struck
        with lorelog.connect(host.address) as stranger:
            assert stranger.session("trip").messages() == [said("one"), said("two"), said("three")]
        assert [event.seq for event in wait(events_on_topic(flags))["trip"]] == [1, 2, 3, 4]


def test_an_index_is_saved_as_it_grows_and_when_its_replica_stops(tmp_path, flags):
    def saved():
        with closing(sqlite3.connect(next(tmp_path.rglob("0.db")))) as db:
            return db.execute("SELECT count(*) FROM events").fetchone()[0]

    with hosting(tmp_path, ["session"], **{**flags, "kafka_partitions": 1}) as host:
        with lorelog.connect(host.address) as client:
            session = client.session("trip")
            for _ in range(25):
                session.append(said(noise(100_000)))
        assert saved() > 20
    assert saved() == 26


def test_deadlines_idle_hand_offs_and_retention_carry_on_under_a_new_owner(tmp_path, flags):
    clock, flags = FakeClock(), {**flags, "retention": 3600}

    async def handed_off():
        async with open_topics(tmp_path, flags) as topics:
            return await topics[TopicName.HAND_OFFS].lag("compactor")

    with hosting(tmp_path / "old", ["session"], clock, **flags) as host, lorelog.connect(host.address) as client:
        client.session("expiring", user="ana", lifetime=7200).append(said("one"))
        client.session("idle", user="ana", lifetime=None).append(said("two"))
        client.session("empty", lifetime=60)
    with hosting(tmp_path / "new", ["session"], clock, **flags) as host, lorelog.connect(host.address) as client:
        expiring, idle = client.session("expiring"), client.session("idle")
        clock.advance(700)
        eventually(lambda: "hand_off" in [event.kind for event in idle.events()])
        eventually(lambda: wait(handed_off())["compactor"] >= 2)
        assert not expiring.info().sealed
        clock.advance(7200)
        eventually(lambda: expiring.info().sealed)
        eventually(lambda: sorted(each.id for each in client.sessions()) == ["expiring", "idle"])


def test_a_writer_that_was_silent_too_long_takes_its_partition_again(tmp_path, flags, monkeypatch):
    made = []

    async def counted(*arguments, new_writer=writer.new_writer):
        made.append(await new_writer(*arguments))
        return made[-1]

    monkeypatch.setattr(writer, "new_writer", counted)
    flags = {**flags, "kafka_partitions": 1}
    with hosting(tmp_path, ["session"], **flags) as host, lorelog.connect(host.address) as client:
        session, before = client.session("trip"), len(made)
        made[-1]._trusted_since -= writer.TRUSTED_SECONDS + 1
        assert session.append(said("one")) == 2
        assert len(made) > before


def test_a_watcher_misses_nothing_when_the_owner_changes(tmp_path, flags):
    flags = {**flags, "kafka_partitions": 1}
    owner = hosting(tmp_path / "owner", ["session"], **flags)
    first = owner.__enter__()
    eventually(lambda: first.ready("session"))
    with hosting(tmp_path / "standby", ["session"], **flags) as host, lorelog.connect(host.address) as client:
        session = client.session("trip")
        session.append(said("one"))
        watched = session.watch()
        assert [next(watched).seq, next(watched).seq] == [1, 2]
        owner.__exit__(None, None, None)
        session.append(said("two"))
        session.complete()
        assert [event.seq for event in watched][:2] == [3, 4]


def test_a_stray_record_from_a_writer_whose_fence_lapsed_replaces_nothing_and_is_removed(tmp_path, flags):
    async def tombstones():
        async with kafka_admin.existing(flags) as topics:
            return [r.key async for r in topics["session.events"].read() if r.headers["lorelog-type"] == "tombstone"]

    flags = {**flags, "kafka_partitions": 1}
    with hosting(tmp_path / "a", ["session"], **flags) as host, lorelog.connect(host.address) as client:
        session = client.session("trip")
        session.append(said("acknowledged"))
        incarnation = session.info().incarnation
        event = pb.Event(seq=2, json=b'{"role": "user", "content": "stray"}', message=pb.Message())
        stray = SessionRecord(tenant="default", session_id="trip", incarnation=incarnation, event=event)
        producer, key = Producer({"bootstrap.servers": flags["kafka"]}), f"event/{incarnation}/2/1"
        headers = {"lorelog-type": "lorelog.v1.SessionRecord", "lorelog-version": "1"}
        producer.produce(flags["topic_prefix"] + "session.events", stray.SerializeToString(), key, headers=headers)
        producer.flush()
        assert session.append(said("next")) == 3
        eventually(lambda: key in wait(tombstones()))
    with hosting(tmp_path / "b", ["session"], **flags) as host, lorelog.connect(host.address) as client:
        assert client.session("trip").messages() == [said("acknowledged"), said("next")]


def test_a_forwarded_call_keeps_its_callers_rights(tmp_path, flags):
    secret = os.urandom(24).hex()

    def connect(*options):
        token = (
            CliRunner()
            .invoke(root, ["token", "--auth-secret", secret, "--verbs", "read,write,recall", *options])
            .stdout.strip()
        )
        return lorelog.connect(front.address, token=token)

    with model_server() as model:
        flags = {**flags, "kafka_partitions": 1, "auth_secret": secret, "llm_url": model.url, "llm_model": "mock"}
        with hosting(tmp_path / "owner", ["session"], **flags) as owner:
            eventually(lambda: owner.ready("session"))
            with (
                hosting(tmp_path / "front", **flags) as front,
                connect("--tenant", "acme", "--user", "ana") as ana,
                connect("--tenant", "acme", "--user", "ben") as ben,
                connect("--tenant", "other") as other,
            ):
                session = ana.session("trip")
                session.append(said("I keep bees."))
                session.complete(wait=True)  # The compactor's own calls are forwarded too.
                assert ana.memories(user="ana")
                with pytest.raises(PermissionDeniedError):
                    ben.get_session("trip")
                assert ([each.id for each in ana.sessions()], ben.sessions(), other.sessions()) == (["trip"], [], [])
