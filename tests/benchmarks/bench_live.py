"""Live delivery: write to watcher, cancel to agent, a crowd of watchers, and a watcher that stops reading.

    python tests/benchmarks/bench_live.py [--watchers 1000] [--rounds 500]

It starts its own `lorelog serve session gateway`, with auth, and reads that process's memory from /proc. Each
latency starts before the append is sent, so it includes the commit: the bare append beside it is the floor.
"""

import argparse
import asyncio
import json
import resource
import statistics
import sys
import tempfile
import time
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from pathlib import Path

from websockets.asyncio.client import connect as connect_socket

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[2] / "ci"))

import lorelog.aio
from lorelog import background
from servers import free_port
from support.deployments import ServerProcess
from support.tokens import SECRET, token

MESSAGE = {"role": "user", "content": "x" * 200}
AGENT, BROWSER = token(tenant="bench"), token(tenant="bench", user="ana")


def report(name, seconds):
    ordered = sorted(1000 * each for each in seconds)
    print(f"{name:<58} p50 {statistics.median(ordered):7.2f} ms   p99 {ordered[int(len(ordered) * 0.99)]:7.2f} ms")


def resident_mib(server):
    return int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


@asynccontextmanager
async def by_sdk(session):
    """Like the other ways to watch, it gives a function that waits for the next message."""
    async with aclosing(session.watch(await session.head() - 1)) as events:
        await anext(events)
        yield lambda: anext(events)


@asynccontextmanager
async def by_sse(session, port):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    request = f"GET /v1/sessions/{session.id}/stream?after={await session.head()} HTTP/1.1\r\nHost: localhost\r\n"
    writer.write(f"{request}Authorization: Bearer {BROWSER}\r\n\r\n".encode())
    await reader.readuntil(b"retry:")
    try:
        yield lambda: reader.readuntil(b"}}\n\n")
    finally:
        writer.close()


@asynccontextmanager
async def by_socket(session, port):
    url = f"ws://127.0.0.1:{port}/v1/sessions/{session.id}/socket?after={await session.head()}"
    async with connect_socket(url, additional_headers={"authorization": f"Bearer {BROWSER}"}, proxy=None) as socket:

        async def receive():
            while json.loads(await socket.recv())["type"] != "events":
                pass

        await socket.recv()
        yield receive


async def deliveries(session, receivers, rounds):
    """From before each append until the last watcher has it."""

    async def arrival(receive):
        await receive()
        return time.perf_counter()

    taken = []
    for _ in range(rounds):
        arrivals = asyncio.gather(*map(arrival, receivers))
        await asyncio.sleep(0.001)
        began = time.perf_counter()
        await session.append(MESSAGE)
        taken.append(max(await arrivals or [time.perf_counter()]) - began)
    return taken


async def cancels(session, canceller, rounds):
    taken = []
    for _ in range(rounds):
        async with session.run() as run:
            await asyncio.sleep(0.01)
            began = time.perf_counter()
            sending = asyncio.create_task(canceller.cancel(run.id))
            while not run.cancelled:  # the agent is idle, so it is told rather than refused a write
                await asyncio.sleep(0.0005)
            taken.append(time.perf_counter() - began)
            await sending
    return taken


async def latencies(name, client, other, ways, rounds):
    session = await client.session("latency", user="ana")
    report(f"{name}: append alone", await deliveries(session, [], rounds))
    for way, watch in ways.items():
        async with watch(await other.session("latency")) as receive:
            report(f"{name}: write to watcher, {way}", await deliveries(session, [receive], rounds))
    report(f"{name}: cancel to agent", await cancels(session, await other.session("latency"), rounds // 5))


async def crowd(server, client, way, watch, count):
    for shared in (True, False):
        names = [f"{way}-{shared}-{0 if shared else number}" for number in range(count)]
        sessions = await asyncio.gather(*(client.session(name, user="ana") for name in names))
        async with AsyncExitStack() as stack:
            receivers = [await stack.enter_async_context(watch(session)) for session in sessions]
            if shared:
                report(
                    f"{count} watchers of one session, {way}: the last", await deliveries(sessions[0], receivers, 20)
                )
            else:
                taken = [
                    await deliveries(each, [receive], 1) for each, receive in zip(sessions, receivers, strict=True)
                ]
                report(f"{count} watchers of a session each, {way}", [each for [each] in taken])
            print(f"{'':<58} server {resident_mib(server):.0f} MiB")


async def stalled(server, client, ways, rounds):
    async def write(session):
        began, large = time.perf_counter(), {"role": "user", "content": "x" * 10_000}
        for _ in range(rounds):
            await asyncio.gather(*(session.append(large) for _ in range(10)))
        return 10 * rounds / (time.perf_counter() - began)

    await write(await client.session("warm", user="ana"))
    for way, watch in {"no watcher": None, **ways}.items():
        session = await client.session(f"stalled-{way}".replace(" ", "-"), user="ana")
        async with AsyncExitStack() as stack:
            if watch:
                await stack.enter_async_context(watch(session))
            halves = [(await write(session), resident_mib(server)) for _ in range(2)]
        rates = " and ".join(f"{rate:,.0f}" for rate, _ in halves)
        sizes = " and ".join(f"{size:.0f}" for _, size in halves)
        print(f"{f'2 x {rounds // 10} MB past a stalled watcher, {way}':<58} {rates} appends/s   server {sizes} MiB")


async def embedded(folder, rounds):
    async with lorelog.aio.connect(folder) as client, lorelog.aio.connect(folder) as other:
        await latencies("embedded", client, other, {"SDK": by_sdk}, rounds)


async def served(server, port, watchers, rounds):
    ways = {"gRPC": by_sdk, "SSE": lambda each: by_sse(each, port), "WebSocket": lambda each: by_socket(each, port)}
    async with (
        lorelog.aio.connect(server.address, token=AGENT) as client,
        lorelog.aio.connect(server.address, token=BROWSER) as other,
    ):
        await latencies("server", client, other, ways, rounds)
        await stalled(server, client, ways, rounds)
        for way, watch in ways.items():
            await crowd(server, client, way, watch, watchers)


def main():
    sys.stdout.reconfigure(line_buffering=True)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--watchers", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=500)
    options, port = parser.parse_args(), free_port()
    watchers, rounds = options.watchers, options.rounds
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 4 * watchers + 1024), most_files))
    with tempfile.TemporaryDirectory() as folder, asyncio.Runner(loop_factory=background.new_loop) as runner:
        runner.run(embedded(Path(folder, "embedded"), rounds))
        flags = {"http": f"127.0.0.1:{port}", "auth_secret": SECRET, "log_level": "warning"}
        with ServerProcess(Path(folder, "served"), "session", "gateway", **flags) as server:
            runner.run(served(server, port, watchers, rounds))


if __name__ == "__main__":
    main()
