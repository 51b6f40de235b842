"""The tables under "Sizing" in docs/operations.md: each process's CPU time per operation, and its memory. Linux only.

    python tests/benchmarks/bench_sizing.py [--seconds 20] [--only embedded|clustered]

CPU time includes what a process spends while idle. Latencies mean something only on a quiet machine.
"""

import argparse
import asyncio
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[2] / "ci"))

import lorelog.aio
from lorelog import background
from lorelog_app.bench import Bench, Plan
from support.fleet import clustered, embedded, stores, usage


async def measure(deployment, seconds, backing=()):
    # Straight to one replica, which forwards what it does not own.
    async with (
        deployment as fleet,
        lorelog.aio.connect(fleet.sessions[0].address, memory=fleet.memory.address, timeout=90) as client,
    ):
        await Bench(client, Plan(seconds=3, keep=True)).run()
        servers = [*fleet.members, *backing]
        for workload, rate in (("fleet", 10), ("appends", 1000)):
            bench = Bench(client, Plan(workload, rate, seconds, seed=1, keep=True))
            async with bench.prepared():
                before = [usage(server)[0] for server in servers]
                await bench.offer()
                after = [usage(server) for server in servers]
                show(await bench.check(), servers, before, after)


def show(report, servers, before, after):
    verdict = "passed" if report.passed else f"FAILED: {report.errors} {report.violations}"
    print(f"\n{report.plan.workload} at {report.plan.rate:,} a second, {verdict}\n")
    print("| Process | CPU ms per arrival | Resident MiB |\n|---|---|---|")
    for server, began, (cpu, size) in zip(servers, before, after, strict=True):
        print(f"| {server.folder.name} | {1000 * (cpu - began) / report.finished:.2f} | {size:.0f} |")
    print("\n| Operation | p50 ms | p99 ms |\n|---|---|---|")
    for name, latency in report.operations.items():
        print(f"| {name} | {latency.p50_ms:.1f} | {latency.p99_ms:.1f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--only", choices=["embedded", "clustered"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, asyncio.Runner(loop_factory=background.new_loop) as runner:
        folder = Path(name)
        if options.only != "clustered":
            print("# Embedded")
            runner.run(measure(embedded(folder), options.seconds))
        if options.only != "embedded":
            print("\n# Clustered: two session replicas, one broker")
            with stores(folder, brokers=1) as running:
                backing = [*running.kafka.servers, *running.neo4j.servers, *running.weaviate.servers]
                runner.run(measure(clustered(folder, running.flags(), replicas=2), options.seconds, backing))


if __name__ == "__main__":
    main()
