"""Measures how the session log on Kafka recovers. It starts its own brokers and replicas.

python tests/benchmarks/bench_kafka.py failover            targets: 8 s after a kill, 1 s for a clean stop
python tests/benchmarks/bench_kafka.py rebuild [EVENTS]    target: 25,000 events/s
"""

import asyncio
import contextlib
import io
import itertools
import random
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[2] / "ci"))

from timing import messages

import lorelog
from lorelog.v1 import session_pb2 as rpc
from servers import Kafka
from support.deployments import cpu_seconds
from support.history import persist
from support.replicas import replicas

MESSAGES = messages(1000)


def report(line):
    print(line, file=sys.__stdout__, flush=True)


async def longest_wait(sessions, fault):
    """The longest that any of the sessions went without an acknowledgement, from before the fault until after."""
    over = asyncio.Event()

    async def write(session):
        moments = [time.perf_counter()]
        while not over.is_set():
            await session.append(MESSAGES[0])
            moments.append(time.perf_counter())
            await asyncio.sleep(0.01)
        return max(later - earlier for earlier, later in itertools.pairwise(moments))

    writers = asyncio.gather(*map(write, sessions))
    await asyncio.sleep(1)
    await fault()
    over.set()
    return max(await writers)


async def failover(folder):
    with Kafka(folder) as kafka:
        async with replicas(folder, {**kafka.flags, "kafka_partitions": 4}, 2) as cluster:
            staying, going = cluster.processes
            async with lorelog.aio.connect(staying.address) as client:
                sessions = [await client.session(f"s{number}") for number in range(12)]
                for name, end in (("clean stop", going.stop), ("kill", lambda: asyncio.to_thread(going.kill))):

                    async def fault(end=end):
                        await end()
                        await cluster.owners([staying])

                    waits = []
                    for _ in range(3):
                        waits.append(await longest_wait(sessions, fault))
                        await asyncio.to_thread(going.start)
                        await cluster.owners()
                    report(f"{name}: writes waited at most {', '.join(f'{wait:.2f}' for wait in waits)} s")


async def rebuild(folder, events=200_000):
    async def fill(client, name):
        session = await client.session(name)
        for _ in range(events // 64 // 5):
            await session.extend(random.sample(MESSAGES, 5))

    with Kafka(folder) as kafka:
        async with replicas(folder, {**kafka.flags, "kafka_partitions": 4}, 1) as cluster:
            [process] = cluster.processes
            async with lorelog.aio.connect(process.address) as client:
                await asyncio.gather(*(fill(client, f"s{number}") for number in range(64)))
            await process.stop()
            process.wipe()
            await asyncio.to_thread(process.start)
            began, used = time.perf_counter(), cpu_seconds(process.pid)
            listed = await persist(process.call, rpc.ListSessionsRequest(), rpc.ListSessionsResponse)
            seconds, used = time.perf_counter() - began, cpu_seconds(process.pid) - used
            count = sum(session.head for session in listed.sessions)
            report(f"{count:,} events of 1 KB: {count / seconds:,.0f} a second, {count / used:,.0f} a CPU second")


if __name__ == "__main__":
    if len(sys.argv) < 2 or not (run := {f.__name__: f for f in (failover, rebuild)}.get(sys.argv[1])):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):  # the replicas' logs
        asyncio.run(run(Path(scratch), *map(int, sys.argv[2:])))
