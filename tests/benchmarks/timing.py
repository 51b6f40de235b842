"""What the benchmarks share: their messages, their clocks and their tables."""

import asyncio
import inspect
import random
import statistics
import time
from contextlib import contextmanager
from functools import partial

WORDS = ["".join(random.Random(n).choices("abcdefghiklmnoprstuvwy", k=2 + n % 8)) for n in range(5000)]
PROSE = " ".join(random.Random(0).choices(WORDS, [1 / rank for rank in range(1, 5001)], k=1_500_000))
now = time.perf_counter


def messages(count, size=1024):
    starts = (random.randrange(len(PROSE) - size) for _ in range(count))
    return [{"role": "user", "content": PROSE[start : start + size]} for start in starts]


async def append_round(store, width, size=1024):
    """Fresh sessions append side by side, each waiting for its answers. Gives the rate, and each append's seconds."""

    @contextmanager
    def timed():
        began = now()
        yield lambda: now() < start + 1.5
        latencies.append(now() - began)

    sessions = [await store.create() for _ in range(width)]
    batch, latencies = messages(100 if size < 1 << 20 else 10, size), []
    start = now()
    await asyncio.gather(*(store.write(session, batch, timed) for session in sessions))
    rate = len(latencies) / (now() - start)
    for session in sessions:
        await store.release(session)
    return rate, latencies


def summary(rounds):
    """The median rate of rounds, and the 99th percentile of all their appends in ms."""
    latencies = [each for _, latencies in rounds for each in latencies]
    p99 = statistics.quantiles(latencies, n=100, method="inclusive")[98]
    return statistics.median(rate for rate, _ in rounds), 1000 * p99


async def append_rate(store, width, size=1024, seconds=3):
    [rounds] = await in_turns([partial(append_round, store, width, size)], seconds, least=3)
    return summary(rounds)


async def in_turns(works, seconds, least=5):
    """The results of each work. Taking turns, they all meet the same drift in the machine's speed."""
    turns, end = [], now() + seconds
    while len(turns) < least or now() < end:
        turns.append([await work() for work in works])
    return zip(*turns, strict=True)


async def filled(store, count):
    """A session that is seen to hold so many messages."""
    session, written = await store.create(), messages(count)
    for start in range(0, count, 500):
        await store.extend(session, written[start : start + 500])
    assert await store.load(session) == written
    return session


async def median_ms(work, times=9):
    """`work` may be sync or async."""
    taken = []
    for _ in range(times):
        start = now()
        if inspect.isawaitable(result := work()):
            await result
        taken.append(1000 * (now() - start))
    return statistics.median(taken)


def print_table(columns, lines):
    for line in (columns, ["---"] * len(columns), *lines):
        print("|", " | ".join(line), "|")
    print()


def figure(value):
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
