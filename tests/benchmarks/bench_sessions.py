"""Session stores side by side: appends, loads, forks and disk, through each of lorelog's interfaces and its peers.

    python tests/benchmarks/bench_sessions.py [--only TEXT...] [--plot FILE.svg]

It starts every server that it needs, one set at a time, and prints Markdown. It needs redis-server and PostgreSQL.
"""

# ruff: noqa: E402
import argparse
import asyncio
import random
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import AsyncExitStack, closing, contextmanager
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parents[1]), str(Path(__file__).parents[2] / "ci")]

import peer_servers
import session_stores as stores

from servers import Kafka, free_port
from support.deployments import ServerProcess

WORDS = ["".join(random.Random(n).choices("abcdefghiklmnoprstuvwy", k=2 + n % 8)) for n in range(5000)]
PROSE = " ".join(random.Random(0).choices(WORDS, [1 / rank for rank in range(1, 5001)], k=1_500_000))
now = time.perf_counter


def messages(count, size=1024):
    starts = (random.randrange(len(PROSE) - size) for _ in range(count))
    return [{"role": "user", "content": PROSE[start : start + size]} for start in starts]


async def append_rate(store, width, size):
    """The median rate of rounds on fresh sessions, and the 99th percentile of all their appends in ms."""
    rates, latencies, began = [], [], now()

    @contextmanager
    def timed():
        start = now()
        yield lambda: now() < deadline
        latencies.append(now() - start)

    while len(rates) < 3 or now() < began + 3:
        sessions = [await store.create() for _ in range(width)]
        batch = messages(100 if size < 1 << 20 else 10, size)
        before, start = len(latencies), now()
        deadline = start + 1.5
        await asyncio.gather(*(store.write(session, batch, timed) for session in sessions))
        rates.append((len(latencies) - before) / (now() - start))
        for session in sessions:
            await store.release(session)
    return statistics.median(rates), 1000 * statistics.quantiles(latencies, n=100, method="inclusive")[98]


async def median_ms(work, times=9):
    taken = []
    for _ in range(times):
        start = now()
        await work()
        taken.append(1000 * (now() - start))
    return statistics.median(taken)


async def measure(store, database):
    row = {}
    row["1"], _ = await append_rate(store, 1, 1024)
    row["64"], row["64 p99"] = await append_rate(store, 64, 1024)
    row["64 × 100 B"], _ = await append_rate(store, 64, 100)
    row["1 × 1 MB"], _ = await append_rate(store, 1, 1 << 20)
    for count in (10, 1000, 10_000):
        session, written, before = await store.create(), messages(count), size_of(database)
        for start in range(0, count, 500):
            await store.extend(session, written[start : start + 500])
        assert await store.load(session) == written
        row[f"load {count:,}"] = await median_ms(lambda session=session: store.load(session))
        if count == 10_000 and database:
            row["disk"] = (size_of(database) - before) / (count * 1024)
        if count == 1000 and store.fork:
            row["fork"] = await median_ms(lambda session=session: store.fork(session))
    return row


def size_of(database):
    if not database:
        return 0
    with closing(sqlite3.connect(database)) as db:
        return db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]


def setups(stack, folder):
    """By name: a function that starts what the store needs, and gives it with its database file."""

    def server(*more, **flags):
        return stack.enter_context(ServerProcess(folder, "session", *more, log_level="error", **flags)).address

    def on_kafka(brokers):
        return server(**stack.enter_context(Kafka(folder / "kafka", brokers=brokers)).flags)

    def gateway():
        http = f"127.0.0.1:{free_port()}"
        return stores.LorelogHttp(server("gateway", http=http), f"http://{http}")

    ours, theirs = folder / "sessions.db", folder / "openai.db"
    return {
        "OpenAI SQLiteSession": lambda: (stores.OpenAISqlite(theirs), theirs),
        "lorelog in process, async": lambda: (stores.Lorelog(folder), ours),
        "lorelog in process, sync": lambda: (stores.LorelogSync(folder), ours),
        "lorelog server, async": lambda: (stores.Lorelog(server()), ours),
        "lorelog server, sync": lambda: (stores.LorelogSync(server()), ours),
        "lorelog server, unary gRPC": lambda: (stores.LorelogUnary(server()), ours),
        "lorelog server, gateway": lambda: (gateway(), ours),
        "OpenAI on PostgreSQL": lambda: (stores.OpenAIPostgres(stack.enter_context(peer_servers.postgres())), None),
        "OpenAI RedisSession, synced": lambda: (stores.OpenAIRedis(stack.enter_context(peer_servers.redis())), None),
        "lorelog on 1 synced broker": lambda: (stores.Lorelog(on_kafka(1)), None),
        "lorelog on 3 brokers": lambda: (stores.Lorelog(on_kafka(3)), None),
    }


SQLITE, POSTGRES, REDIS = "OpenAI SQLiteSession", "OpenAI on PostgreSQL", "OpenAI RedisSession, synced"
TARGETS = [
    ("Appends/s, 64 sessions, server", "lorelog server, async", SQLITE, "64", 6),
    ("Appends/s, 64 sessions, 1 broker", "lorelog on 1 synced broker", REDIS, "64", 4),
    ("Appends/s, 64 sessions, 3 brokers", "lorelog on 3 brokers", REDIS, "64", 4),
    ("Appends/s, 1 session, in process", "lorelog in process, async", SQLITE, "1", 1.5),
    ("Appends/s, 1 session, server", "lorelog server, async", POSTGRES, "1", 3),
    ("Appends/s, 1 session, 1 broker", "lorelog on 1 synced broker", REDIS, "1", 0.5),
    ("Load 10,000 messages, server", "lorelog server, async", SQLITE, "load 10,000", 2),
    ("Load 1,000 messages, in process", "lorelog in process, async", SQLITE, "load 1,000", 2),
    ("Fork 1,000 messages, server", "lorelog server, async", SQLITE, "fork", 15),
]


def ratios(rows):
    for work, ours, peer, column, target in TARGETS:
        if ours in rows and peer in rows:
            ratio = rows[ours][column] / rows[peer][column]
            yield work, peer, ratio if work.startswith("Appends") else 1 / ratio, target


def print_table(columns, lines):
    for line in (columns, ["---"] * len(columns), *lines):
        print("|", " | ".join(line), "|")
    print()


def figure(value):
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def plot(found, path):
    import matplotlib.pyplot as pyplot

    pyplot.rcParams["svg.fonttype"] = "none"
    labels, values, targets = zip(*((f"{w}\nagainst {p}", r, t) for w, p, r, t in reversed(found)), strict=True)
    picture, axes = pyplot.subplots(figsize=(8, 0.55 * len(found) + 1), layout="constrained")
    bars = axes.barh(labels, values, color=["#2f6fde" if value >= 1 else "#c9552e" for value in values], height=0.6)
    axes.bar_label(bars, fmt="%.1f×", padding=6)
    axes.scatter(targets, labels, marker="|", s=350, color="black", label="target", zorder=3)
    axes.axvline(1, color="grey", linewidth=1, linestyle=":")
    axes.set(xlabel="times as fast as the peer, in the same run", xmargin=0.1)
    axes.tick_params(axis="y", labelsize=8, length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.legend(frameon=False)
    picture.savefig(path, metadata={"Date": None})


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", default=[""], help="the stores whose names hold one of these")
    parser.add_argument("--plot", type=Path)
    arguments, rows = parser.parse_args(), {}
    for name in setups(None, Path()):
        if any(text in name for text in arguments.only):
            async with AsyncExitStack() as stack:
                store, database = setups(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())))[name]()
                rows[name] = await measure(await stack.enter_async_context(store), database)
            print(name, {column: figure(value) for column, value in rows[name].items()}, file=sys.stderr)

    found = [*ratios(rows)]
    print_table(["Work", "Against", "Ratio", "Target"], [(w, p, f"{r:.1f}×", f"{t}×") for w, p, r, t in found])
    for columns in (
        ["1", "64", "64 p99", "64 × 100 B", "1 × 1 MB"],
        ["load 10", "load 1,000", "load 10,000", "fork", "disk"],
    ):
        print_table(["", *columns], [(name, *(figure(row.get(c)) for c in columns)) for name, row in rows.items()])
    if arguments.plot:
        plot(found, arguments.plot)


if __name__ == "__main__":
    asyncio.run(main())
