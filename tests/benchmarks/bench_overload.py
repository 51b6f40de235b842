"""What the session service does at twice its capacity, and afterwards.

    python tests/benchmarks/bench_overload.py [--seconds 10] [--unary]

Appends come from several connections with no retries, at the protocol's level, which costs the generator far less than
the server. Each stage prints what was acknowledged, refused as overloaded and left unanswered.
"""

import argparse
import asyncio
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[2] / "ci"))

from lorelog import background
from support.fleet import embedded, usage
from support.flood import Flood


async def measure(folder, seconds, unary):
    async with embedded(folder, components=["session"]) as fleet, Flood(fleet.address, events=20, unary=unary) as flood:
        capacity = await flood.capacity(3)
        print(f"Capacity: {capacity:,.0f} calls a second, of {flood.events} messages each")
        for share in (0.5, 2, 0.5):
            outcome = await flood.offer(share * capacity, seconds)
            print(f"At {share:g} times that: {outcome}; server at {usage(fleet.memory)[1]:.0f} MiB")
        print("Faults in what was stored:", await flood.violations())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--unary", action="store_true", help="a gRPC call for each append, not the SDK's stream")
    with tempfile.TemporaryDirectory() as name, asyncio.Runner(loop_factory=background.new_loop) as runner:
        runner.run(measure(Path(name), **vars(parser.parse_args())))
