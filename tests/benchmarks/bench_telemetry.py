"""The CPU time that metrics add to one append on the multiplexed stream, with spans off.

python tests/benchmarks/bench_telemetry.py      # exits with 1 past 2 microseconds

It times the hooks alone, since the difference is far below the noise of a whole append.
"""

import sys
import time
import timeit

from lorelog.transport import METHODS
from lorelog.v1.session_pb2 import AppendRequest
from lorelog_common import metrics
from lorelog_common.caller import Caller
from lorelog_common.telemetry import calls

TIMES = 100_000
APPEND, CALLER = METHODS[AppendRequest], Caller()


def per_call():
    calls.answered(APPEND, CALLER, 0.0, None)


def per_commit():
    started = time.perf_counter()
    metrics.COMMIT_CALLS.observe(64)
    metrics.COMMIT_SECONDS.observe(time.perf_counter() - started)
    metrics.EVENTS.add(count=64)


def microseconds(work):
    return min(timeit.repeat(work, timer=time.process_time, number=TIMES, repeat=5)) / TIMES * 1e6


if __name__ == "__main__":
    call, commit = microseconds(per_call), microseconds(per_commit)
    print(f"{call:.2f} microseconds per append, and {commit:.2f} per commit")
    sys.exit(call > 2)
