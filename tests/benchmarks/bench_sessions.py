"""Session stores one after another: appends, loads, forks and disk, through each of lorelog's interfaces and its peers.

    python tests/benchmarks/bench_sessions.py [--only TEXT...]

It starts every server that it needs, one set at a time, and prints Markdown. It needs redis-server and PostgreSQL.
"""

# ruff: noqa: E402
import argparse
import asyncio
import sys
from functools import partial
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parents[1]), str(Path(__file__).parents[2] / "ci")]

from session_setups import NAMES, opened, size_of
from timing import append_rate, figure, filled, median_ms, print_table

TABLES = [["1", "64", "64 p99", "64 × 100 B", "1 × 1 MB"], ["load 10", "load 1,000", "load 10,000", "fork", "disk"]]


async def measure(store, database):
    row = {}
    row["1"], _ = await append_rate(store, 1)
    row["64"], row["64 p99"] = await append_rate(store, 64)
    row["64 × 100 B"], _ = await append_rate(store, 64, 100)
    row["1 × 1 MB"], _ = await append_rate(store, 1, 1 << 20)
    for count in (10, 1000, 10_000):
        before = size_of(database)
        session = await filled(store, count)
        row[f"load {count:,}"] = await median_ms(partial(store.load, session))
        if count == 10_000 and database:
            row["disk"] = (size_of(database) - before) / (count * 1024)
        if count == 1000 and store.fork:
            row["fork"] = await median_ms(partial(store.fork, session))
    return row


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", default=[""], help="the stores whose names hold one of these")
    arguments, rows = parser.parse_args(), {}
    for name in NAMES:
        if any(text in name for text in arguments.only):
            async with opened(name) as (store, database):
                rows[name] = await measure(store, database)
            print(name, {column: figure(value) for column, value in rows[name].items()}, file=sys.stderr)
    for columns in TABLES:
        print_table(["", *columns], [(name, *(figure(row.get(c)) for c in columns)) for name, row in rows.items()])


if __name__ == "__main__":
    asyncio.run(main())
