"""Kills, pauses and restarts every part of a local cluster under load, and checks what its clients were told.

It starts three brokers, Neo4j, Weaviate, three session replicas, the memory service and a compactor. After a failure
their logs are kept. The seed fixes the faults and their order, though not the timing of anything else.
"""

import argparse
import asyncio
import random
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[2] / "ci"))

from support.chaos import chaos
from support.fleet import stores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10_000))
    parser.add_argument("--rounds", type=int, default=2, help="each hits every part once")
    parser.add_argument("--together", type=int, choices=range(1, 7), default=1, help="faults at a time")
    parser.add_argument("--rate", type=float, default=5, help="turns a second")
    options, folder = parser.parse_args(), Path(tempfile.mkdtemp(prefix="lorelog-chaos-"))
    print(f"Seed {options.seed}. Logs are in {folder}", flush=True)
    with stores(folder) as running:
        record = asyncio.run(chaos(folder, running, roll_stores=True, say=partial(print, flush=True), **vars(options)))
    found = record.violations()
    print(record, *found, f"{len(found)} violations", sep="\n")
    if not found:
        shutil.rmtree(folder)
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
