"""Whether the servers' memory stays flat under a steady load.

    python tests/benchmarks/bench_soak.py [--clustered] [--grow] [--minutes 20] [--rate 5]

Each minute is one run of the bench under new users, who are then forgotten, so any growth is a leak. With --grow it is
one long run, in which the stores grow and their caches fill. It exits with 1 if the load failed, or if a process grew
by more than --allow MiB between the second and last quarters.
"""

import argparse
import asyncio
import statistics
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[2] / "ci"))

import lorelog.aio
from lorelog_app.bench import Bench, Plan
from support.fleet import clustered, embedded, stores, usage


async def offer(fleet, options):
    runs = 1 if options.grow else options.minutes
    plan = Plan(rate=options.rate, seconds=60 * options.minutes / runs, keep=options.grow)
    async with lorelog.aio.connect(fleet.address, memory=fleet.memory.address) as client:
        return [await Bench(client, plan).run() for _ in range(runs)]


async def soak(deployment, options):
    async with deployment as fleet:
        samples = {member: [] for member in fleet.members}
        load = asyncio.create_task(offer(fleet, options))
        while not (await asyncio.wait([load], timeout=options.minutes * 60 / 80))[0]:
            for member, sizes in samples.items():
                sizes.append(usage(member)[1])
            print(*(f"{member.folder.name} {sizes[-1]:.1f}" for member, sizes in samples.items()), file=sys.stderr)
    reports = load.result()
    finished, offered = (sum(getattr(report, name) for report in reports) for name in ("finished", "offered"))
    faults = [fault for report in reports for fault in (*report.errors.items(), *report.violations)]
    print(f"{finished:,} of {offered:,} turns finished", *faults, "Median MiB in each quarter:", sep="\n")
    flat = True
    for member, sizes in samples.items():
        quarters = [statistics.median(sizes[len(sizes) * n // 4 : len(sizes) * (n + 1) // 4]) for n in range(4)]
        print(f"{member.folder.name:<12}", *(f"{size:7.1f}" for size in quarters))
        flat = flat and quarters[3] - quarters[1] <= options.allow
    return flat and all(report.passed for report in reports)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clustered", action="store_true", help="on Kafka, Neo4j and Weaviate")
    parser.add_argument("--grow", action="store_true", help="keep all that is written")
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--rate", type=float, default=5, help="turns a second")
    parser.add_argument("--allow", type=float, default=10)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if options.clustered:
            deployment = clustered(folder, stack.enter_context(stores(folder, brokers=1)).flags(), replicas=2)
        else:
            deployment = embedded(folder)
        return not asyncio.run(soak(deployment, options))


if __name__ == "__main__":
    sys.exit(main())
