"""Measures the session log on Kafka. It starts its own brokers and replicas.

python tests/benchmarks/bench_kafka.py appends [BROKERS [REPLICAS]]   targets on 1 and 1: 3x the peer at 64, 0.5x at 1
python tests/benchmarks/bench_kafka.py failover                       targets: 8 s after a kill, 1 s for a clean stop
python tests/benchmarks/bench_kafka.py rebuild [EVENTS]               target: 25,000 events/s

The peer is the OpenAI Agents SDK's session on Redis with `appendfsync always`. It needs `redis-server`, and
`pip install "openai-agents[redis]"`.
"""

import asyncio
import contextlib
import io
import itertools
import random
import statistics
import sys
import tempfile
import time
import uuid
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[2] / "ci"))

import lorelog
from lorelog.v1 import session_pb2 as rpc
from servers import Kafka, Server, free_port
from support.deployments import cpu_seconds
from support.history import persist
from support.replicas import replicas

ROUNDS = 5
_random = random.Random(1)
_WORDS = ["".join(_random.choices("etaoinshrdlcumwfgypb", k=_random.randint(2, 9))) for _ in range(5000)]
MESSAGES = [{"role": "user", "content": " ".join(_random.choices(_WORDS, k=250))[:1024]} for _ in range(1000)]


def report(line):
    print(line, file=sys.__stdout__, flush=True)


async def rate(new_writer, sessions):
    """Acknowledged appends of 1 KB a second, each session waiting for one before it sends the next."""

    async def write(append):
        for message in _random.sample(MESSAGES, each):
            await append(message)

    each = 500 if sessions == 1 else 60
    writers = [await new_writer() for _ in range(sessions)]
    began = time.perf_counter()
    await asyncio.gather(*map(write, writers))
    return sessions * each / (time.perf_counter() - began)


@contextlib.asynccontextmanager
async def peer(folder):
    from agents.extensions.memory import RedisSession
    from redis.asyncio import Redis

    async def new_writer():
        session = RedisSession(uuid.uuid4().hex, redis_client=redis)
        return lambda message: session.add_items([message])

    port = free_port()
    options = f"--bind 127.0.0.1 --port {port} --appendonly yes --appendfsync always --auto-aof-rewrite-percentage 0"
    server = Server(folder, ["redis-server", *options.split(), "--save", ""], lambda it: "Ready to" in it.output())
    server.start()
    try:
        async with Redis(host="127.0.0.1", port=port) as redis:
            yield new_writer
    finally:
        server.kill()


async def appends(folder, brokers=1, count=1):
    async def new_writer():
        return (await client.session(uuid.uuid4().hex, user="bench")).append

    with Kafka(folder, brokers=brokers) as kafka:
        flags = {**kafka.flags, "kafka_partitions": 12 if brokers >= 3 else 4}
        async with (
            replicas(folder, flags, count) as cluster,
            lorelog.aio.connect(cluster.processes[0].address) as client,
            peer(folder / "redis") as theirs,
        ):
            for sessions in (64, 1):
                await rate(new_writer, sessions)  # warms the JVM
                pairs = [(await rate(new_writer, sessions), await rate(theirs, sessions)) for _ in range(ROUNDS)]
                ours, redis = map(statistics.median, zip(*pairs, strict=True))
                report(f"{sessions} sessions: {ours:,.0f} appends/s, the peer {redis:,.0f}: {ours / redis:.2f}x")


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
            await session.extend(_random.sample(MESSAGES, 5))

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
    if len(sys.argv) < 2 or not (run := {f.__name__: f for f in (appends, failover, rebuild)}.get(sys.argv[1])):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):  # the replicas' logs
        asyncio.run(run(Path(scratch), *map(int, sys.argv[2:])))
