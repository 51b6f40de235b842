"""lorelog's targets for sessions, each against its peer.

    python tests/benchmarks/bench_targets.py [--only TEXT...] [--seconds 15] [--plot FILE.svg]

The two take turns, round by round, so that a machine whose speed drifts treats them alike. It starts every server that
it needs, and prints Markdown. It needs redis-server and PostgreSQL.
"""

# ruff: noqa: E402
import argparse
import asyncio
import statistics
import sys
from functools import partial
from itertools import groupby
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parents[1]), str(Path(__file__).parents[2] / "ci")]

from session_setups import IN_PROCESS, ONE_BROKER, POSTGRES, REDIS, SERVER, SQLITE, THREE_BROKERS, opened
from timing import append_round, figure, filled, in_turns, median_ms, print_table, summary


async def appends(width, pair, seconds):
    """Like `times`, it gives lorelog's figure, the peer's, and how many times as fast lorelog is."""
    ours, theirs = map(summary, await in_turns([partial(append_round, store, width) for store in pair], seconds))
    return *(f"{figure(rate)} a second, p99 {figure(p99)} ms" for rate, p99 in (ours, theirs)), ours[0] / theirs[0]


async def times(call, count, pair, seconds):
    works = [partial(median_ms, partial(getattr(store, call), await filled(store, count)), 3) for store in pair]
    return await compared(works, seconds)


async def first_loads(count, pair, seconds):
    """Of a fork that nobody has loaded."""

    async def load_ms(store, session):
        forks = [await store.fork(session) for _ in range(3)]
        taken = [await median_ms(partial(store.load, fork), 1) for fork in forks]
        for fork in forks:
            await store.release(fork)
        return statistics.median(taken)

    return await compared([partial(load_ms, store, await filled(store, count)) for store in pair], seconds)


async def compared(works, seconds):
    ours, theirs = map(statistics.median, await in_turns(works, seconds / 3))
    return f"{figure(ours)} ms", f"{figure(theirs)} ms", theirs / ours


TARGETS = [
    ("Appends, one session, in process", IN_PROCESS, SQLITE, partial(appends, 1), 1.5),
    ("Load 1,000 messages, in process", IN_PROCESS, SQLITE, partial(times, "load", 1000), 2),
    ("First load of 1,000, in process", IN_PROCESS, SQLITE, partial(first_loads, 1000), 2),
    ("Appends, 64 sessions, server", SERVER, SQLITE, partial(appends, 64), 6),
    ("Load 10,000 messages, server", SERVER, SQLITE, partial(times, "load", 10_000), 2),
    ("First load of 10,000, server", SERVER, SQLITE, partial(first_loads, 10_000), 2),
    ("Fork 1,000 messages, server", SERVER, SQLITE, partial(times, "fork", 1000), 15),
    ("Appends, one session, server", SERVER, POSTGRES, partial(appends, 1), 3),
    ("Appends, 64 sessions, one broker", ONE_BROKER, REDIS, partial(appends, 64), 4),
    ("Appends, one session, one broker", ONE_BROKER, REDIS, partial(appends, 1), 0.5),
    ("Appends, 64 sessions, three brokers", THREE_BROKERS, REDIS, partial(appends, 64), 4),
]


def plot(found, path):
    import matplotlib.pyplot as pyplot

    pyplot.rcParams["svg.fonttype"] = "none"
    labels, values, targets = zip(*((f"{w}\nagainst {p}", r, t) for w, p, *_, r, t in reversed(found)), strict=True)
    picture, axes = pyplot.subplots(figsize=(8, 0.55 * len(found) + 1), layout="constrained")
    colours = ["#2f6fde" if v >= t else "#c9552e" for v, t in zip(values, targets, strict=True)]
    axes.barh(labels, values, color=colours, height=0.6)
    for row, (value, target) in enumerate(zip(values, targets, strict=True)):
        axes.text(max(value, target) + 0.2, row, f"{value:.2f}×", va="center")
    axes.scatter(targets, labels, marker="|", s=350, color="black", label="target", zorder=3)
    axes.axvline(1, color="grey", linewidth=1, linestyle=":")
    axes.set(xlabel="times as fast as the peer, in the same run", xmargin=0.1)
    axes.tick_params(axis="y", labelsize=8, length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.legend(frameon=False)
    picture.savefig(path, metadata={"Date": None})


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", default=[""], help="the rows whose names hold one of these")
    parser.add_argument("--seconds", type=float, default=15, help="for each row of appends")
    parser.add_argument("--plot", type=Path)
    arguments, found = parser.parse_args(), []
    chosen = [target for target in TARGETS if any(text in target[0] for text in arguments.only)]
    for (name, peer), targets in groupby(chosen, lambda target: target[1:3]):
        async with opened(name) as (ours, _), opened(peer) as (theirs, _):
            for work, _, _, measure, target in targets:
                found.append((work, peer, *await measure((ours, theirs), arguments.seconds), target))
                print(*found[-1], sep="; ", file=sys.stderr)
    lines = [(*row, f"{ratio:.2f}×", f"{target}×") for *row, ratio, target in found]
    print_table(["Work", "Against", "lorelog", "The peer", "Ratio", "Target"], lines)
    if arguments.plot:
        plot(found, arguments.plot)


if __name__ == "__main__":
    asyncio.run(main())
