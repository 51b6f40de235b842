"""Erased text leaves the brokers' segment files and every replica's index within the bound that is reported."""

import time
from contextlib import suppress

import pytest

import lorelog
from lorelog.sync.bridge import wait
from lorelog.v1 import context_pb2
from lorelog.v1 import session_pb2 as rpc
from lorelog_common.topics.kafka import wire
from servers import Kafka
from support.backends import new_prefix, running
from support.cluster import on_kafka
from support.conversations import said
from support.deployments import eventually, hosting


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with running(Kafka, tmp_path_factory.mktemp("broker")) as kafka:
        yield kafka


@pytest.fixture
def flags(broker):
    return {**broker.flags, "topic_prefix": new_prefix(), "kafka_partitions": 2, "kafka_compaction_lag": 1}


def on_broker(broker, flags):
    """The keys and values in every segment file, those waiting to be deleted too. Batches may be compressed."""
    while True:
        with suppress(FileNotFoundError):  # The cleaner is at work.
            files = (broker.servers[0].folder / "data").glob(f"{flags['topic_prefix']}*/*.log*")
            batches = [batch for file in files for batch, _ in wire.decode_batches(file.read_bytes(), 0)]
            return b"".join(record.key + (record.value or b"") for batch in batches for record in batch)


def in_indexes(folder):
    while True:
        with suppress(FileNotFoundError):
            return b"".join(file.read_bytes() for file in folder.glob("**/index/*/*.db*") if file.suffix != ".db-shm")


def call(client, request, reply):
    return wait(client.aio.rpc.call(request, reply))


def test_erased_and_redacted_text_leaves_every_file_and_a_rebuild_agrees(tmp_path, broker, flags):
    with on_kafka(tmp_path, **flags) as deployment, lorelog.connect(deployment.target) as client:
        doomed, kept = client.session("secret-name", user="ana"), client.session("kept", user="ben")
        for number in range(20):
            doomed.extend([said(f"secret-text {number} " * 40)] * 20)
            kept.append(said(f"ordinary-text {number}"))
        doomed.fork(name="branch").append(said("secret-text in a fork"))
        offer = context_pb2.OfferedMemory(ids=["m1"], text="secret-memory")
        build = context_pb2.BuildContextRequest(session_id="kept", budget=9000, memories=[offer], memory_budget=100)
        call(client, build, context_pb2.BuildContextResponse)
        kept.fork(name="branch").append(said("ordinary-text in a fork"))
        secrets = (b"secret-name", b"secret-text", b"secret-memory")
        assert all(secret in on_broker(broker, flags) for secret in secrets)
        eventually(lambda: all(secret in in_indexes(tmp_path) for secret in secrets))  # An index is saved later.

        erased = call(client, rpc.EraseSessionRequest(session_id="secret-name", forks=True), rpc.EraseSessionResponse)
        redacted = call(client, rpc.RedactMemoriesRequest(memory_ids=["m1"]), rpc.RedactMemoriesResponse)
        began, bound = time.monotonic(), erased.bytes_gone_within_us / 1e6
        assert (redacted.notes, redacted.bytes_gone_within_us) == (1, erased.bytes_gone_within_us)
        eventually(lambda: b"secret-" not in on_broker(broker, flags) + in_indexes(tmp_path), bound, every=0.3)
        print(f"gone after {time.monotonic() - began:.1f} s of {bound:.1f} s")
        assert b"ordinary-text 19" in on_broker(broker, flags)
        before = {each.id: client.session(each.id).events() for each in client.sessions()}

    assert sorted(before) == ["kept", "kept~branch"]
    with hosting(tmp_path / "rebuilt", ["session"], **flags) as host, lorelog.connect(host.address) as client:
        assert {each.id: client.session(each.id).events() for each in client.sessions()} == before


def test_an_index_that_was_away_for_longer_than_tombstones_last_erases_too(tmp_path, broker, flags):
    with hosting(tmp_path / "away", ["session"], **flags) as host, lorelog.connect(host.address) as client:
        client.session("trip").append(said("secret-text"))
    with hosting(tmp_path / "other", ["session"], **flags) as host, lorelog.connect(host.address) as client:
        erased = call(client, rpc.EraseSessionRequest(session_id="trip"), rpc.EraseSessionResponse)
        client.session("trip").append(said("a new session"))
        second_key = f"event/{erased.sessions[0].incarnation}/2/".encode()
        eventually(lambda: second_key not in on_broker(broker, flags), every=0.3)
    assert b"secret-text" in in_indexes(tmp_path)
    with hosting(tmp_path / "away", ["session"], **flags) as host, lorelog.connect(host.address) as client:
        assert client.session("trip").messages() == [said("a new session")]
        eventually(lambda: b"secret-text" not in in_indexes(tmp_path))


def test_forgetting_a_user_clears_every_topic_within_the_bound_that_it_reports(tmp_path, broker, flags):
    def in_topic(name):
        return b"Zanzibar" in on_broker(broker, {"topic_prefix": flags["topic_prefix"] + name})

    with hosting(tmp_path, kafka_retention=10, changes_retention=10, **flags) as host:
        with lorelog.connect(host.address, timeout=120) as client:
            client.remember("The model is loaded.", user="ben")
            session = client.session("trip", user="ana")
            session.append(said("I live in Zanzibar."))
            session.complete(wait=True)
            eventually(lambda: all(map(in_topic, ("session.events", "memory.extracted", "memory.changes"))))
            bound = client.forget(user="ana").bytes_gone_within.total_seconds()
        assert bound >= 10
        eventually(lambda: not in_topic("") and b"Zanzibar" not in in_indexes(tmp_path), bound, every=0.5)
