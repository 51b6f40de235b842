"""Replicas and brokers are killed and paused under writers that share sessions.

LORELOG_TEST_FAULT_SECONDS makes the mixed run go on for that long, with faults in random order.
"""

import asyncio
import os
import random
import time

import pytest

from lorelog.errors import UnavailableError
from lorelog.v1 import session_pb2 as rpc
from servers import Kafka
from support.backends import new_prefix, running
from support.deployments import until
from support.history import History, all_events, message
from support.replicas import events_on_topic, replicas

SECONDS = float(os.environ.get("LORELOG_TEST_FAULT_SECONDS", 0))
SESSIONS = [f"shared-{number}" for number in range(12)]

WITHOUT_THE_FENCE = """
from lorelog_session.kafka import journal, records, writer

async def only_remove_the_claim(sender, partition, producer):
    return await (await writer.new_writer(sender, partition)).send([records.fence(producer)], 0)

async def trust_any_offset(self, batch):
    self.origin = await self._writer.send(batch, 0) + len(batch)

async def trust_the_index(self):
    pass

writer.fence = only_remove_the_claim
journal.KafkaJournal._append, journal.KafkaJournal.confirm = trust_any_offset, trust_the_index
"""

SLOW_TO_HEAR = """
from lorelog_common.topics.kafka import group
import asyncio, signal

woken = []
signal.signal(signal.SIGCONT, lambda *_: woken.append(True))

async def join_late(self, join=group.Member._join):
    if woken:
        await asyncio.Future()
    await join(self)

group.Member._join = join_late
"""
"""A woken owner is not told by the group, so that only the fence can stop it."""


async def wake_a_deposed_owner(folder, flags, prelude):
    """Returns whether it acknowledged a write, whether it answered a read, and what the checker finds."""
    async with replicas(folder, flags, 2, prelude=SLOW_TO_HEAR + prelude) as cluster:
        owners = await cluster.owners()
        old, new = owners[0], owners[1]
        history = History()
        await history.open(new.call, SESSIONS)
        listed = await old.call(rpc.ListSessionsRequest(partition=0), rpc.ListSessionsResponse)
        session = listed.sessions[0].id
        assert await history.append(old.call, session, attempts=1000)

        old.pause()
        assert await history.append(new.call, session, attempts=1000)
        await cluster.owners([new])
        old.resume()
        acknowledged, answered = await asyncio.gather(
            history.append(old.call, session, timeout=60), history.look(old.call, session, timeout=60)
        )
        old.kill()
        assert await history.append(new.call, session, attempts=1000)

        violations = await history.violations(new.call)
        if (await events_on_topic(flags))[session] != await all_events(new.call, session):
            violations.append("the topic has a stray record")
        return acknowledged, answered, violations


async def test_a_woken_owner_gets_nothing_acknowledged_and_serves_no_old_read(tmp_path, flags):
    assert await wake_a_deposed_owner(tmp_path, flags, "") == (False, False, [])


async def test_the_same_run_fails_without_the_fence(tmp_path, flags):
    acknowledged, answered, violations = await wake_a_deposed_owner(tmp_path, flags, WITHOUT_THE_FENCE)
    assert acknowledged and answered
    assert any("is lost" in violation for violation in violations)
    assert "the topic has a stray record" in violations


@pytest.mark.timeout(400 + 2 * SECONDS)
async def test_nothing_acknowledged_is_lost_doubled_or_reordered(tmp_path):
    with running(Kafka, tmp_path, brokers=3) as kafka:
        flags = {**kafka.flags, "topic_prefix": new_prefix(), "kafka_partitions": 6, "kafka_session_timeout": 3}
        async with replicas(tmp_path, flags, 3) as cluster:
            history, stop, rng = History(), asyncio.Event(), random.Random(1)
            await history.open(cluster.call, SESSIONS)

            async def every_session_takes_a_write(avoiding=None):
                for session in SESSIONS:
                    through = rng.choice([process for process in cluster.processes if process is not avoiding])
                    assert await history.append(through.call, session, attempts=2000)

            async def fault(server, begin, end):
                await every_session_takes_a_write()
                await asyncio.to_thread(begin)
                await every_session_takes_a_write(avoiding=server)
                await asyncio.to_thread(end)

            def kill(server):
                return fault(server, server.kill, server.start)

            def pause(server):
                return fault(server, server.pause, server.resume)

            async def faults():
                began, (first, second, _), brokers = time.monotonic(), cluster.processes, kafka.servers
                await pause(first)
                await kill(brokers[0])
                await cluster.owners()
                await kill(second)
                await pause(brokers[1])
                while time.monotonic() < began + SECONDS:
                    await rng.choice([kill, pause])(rng.choice([*cluster.processes, *brokers]))
                await every_session_takes_a_write()
                stop.set()

            async with asyncio.TaskGroup() as group:
                group.create_task(faults())
                for process in cluster.processes:
                    group.create_task(history.read(process.call, SESSIONS, stop))
                    for _ in range(3):
                        group.create_task(history.write(process.call, SESSIONS, stop, pause=0.03))

            logs = {session: await all_events(cluster.call, session) for session in SESSIONS}
            print(f"{history.acknowledged} of {len(history.appends)} calls acknowledged, {len(history.reads)} reads")
            assert history.check(logs) == []
            assert history.acknowledged > 100 and len(history.reads) > 20
            assert await events_on_topic(flags) == logs

            for process in cluster.processes:
                process.kill()
                process.wipe()
            await asyncio.to_thread(cluster.processes[0].start)
            assert {session: await all_events(cluster.processes[0].call, session) for session in SESSIONS} == logs


async def test_a_replica_that_is_told_to_stop_hands_over_first(tmp_path, flags):
    # With this time-out, a partition that was merely dropped would have no owner for the rest of the test.
    async with replicas(tmp_path, {**flags, "kafka_session_timeout": 300}, 2) as cluster:
        leaving, staying = cluster.processes
        history, stop = History(), asyncio.Event()
        await history.open(staying.call, SESSIONS)
        writers = asyncio.gather(*(history.write(staying.call, SESSIONS, stop) for _ in range(4)))
        await until(lambda: history.acknowledged > 20)
        await leaving.stop()
        await cluster.owners([staying])
        stop.set()
        await writers
        assert await history.violations(staying.call) == []
        assert "Traceback" not in leaving.output()


async def test_listing_fails_rather_than_leave_out_a_dead_owners_sessions(tmp_path, flags):
    async with replicas(tmp_path, {**flags, "kafka_session_timeout": 300}, 2) as cluster:
        dead, alive = cluster.processes
        await History().open(alive.call, SESSIONS)
        listed, token = [], ""
        for _ in range(3):
            page = await alive.call(rpc.ListSessionsRequest(page_size=5, page_token=token), rpc.ListSessionsResponse)
            listed, token = listed + [session.id for session in page.sessions], page.next_page_token
        assert (listed, token) == (SESSIONS[::-1], "")
        dead.kill()
        with pytest.raises(UnavailableError):
            await alive.call(rpc.ListSessionsRequest(), rpc.ListSessionsResponse)


async def test_calls_fail_in_time_while_kafka_is_down_and_work_again_after(tmp_path):
    from grpc.aio import insecure_channel
    from grpc_health.v1 import health_pb2, health_pb2_grpc

    async def ready():
        async with insecure_channel(process.address) as channel:
            request = health_pb2.HealthCheckRequest(service="lorelog.v1.SessionService")
            return (await health_pb2_grpc.HealthStub(channel).Check(request)).status == 1

    async def unready():
        return not await ready()

    with running(Kafka, tmp_path) as kafka:
        flags = {**kafka.flags, "kafka_partitions": 2, "kafka_session_timeout": 2}
        async with replicas(tmp_path, flags, 1) as cluster:
            [process], history = cluster.processes, History()
            await history.open(process.call, ["s"])
            assert await history.append(process.call, "s", attempts=2000)
            await until(ready)
            kafka.kill()
            async with asyncio.timeout(30):
                with pytest.raises(UnavailableError):
                    await process.call(
                        rpc.AppendRequest(session_id="other", events=[message("x")]), rpc.AppendResponse, 1
                    )
                assert not await history.append(process.call, "s", timeout=1)
                assert not await history.look(process.call, "s", timeout=1)
            await until(unready)
            await asyncio.to_thread(kafka.start)
            assert await history.append(process.call, "s", attempts=2000)
            await until(ready)
            assert await cluster.owners() == {0: process, 1: process}
            assert await history.violations(process.call) == []
