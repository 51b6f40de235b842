"""Whether cost follows the job: sessions of 10 to 1,000,000 events, an idle server, and starting from cold.

    python tests/benchmarks/bench_growth.py [LARGEST]

It reads the server's memory and CPU time from /proc, so it needs Linux.
"""

import asyncio
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[2] / "ci"))

import timing

import lorelog
from support.conversations import said
from support.deployments import ServerProcess, cpu_seconds

LORELOG = str(Path(sys.executable).with_name("lorelog"))


def median_ms(work, times=15):
    return asyncio.run(timing.median_ms(work, times))


def peak_mib(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def by_length(folder, largest):
    print("| Events | Append | Set and read state | Fork | Last 20 | Context | Load all | Server's peak, MiB |")
    print("|---" * 8 + "|")
    with ServerProcess(folder, "session", log_level="error") as server, lorelog.connect(server.address) as client:
        for count in (n for n in (10, 1000, 10_000, 100_000, 1_000_000) if n <= largest):
            session = client.session(f"s{count}", user="ana")
            for start in range(0, count, 2000):
                numbers = range(start, min(count, start + 2000))
                session.extend(said(f"{n:8} " + "word " * 18, ("user", "assistant")[n % 2]) for n in numbers)
            figures = [
                median_ms(lambda s=session: s.append(said("more"))),
                median_ms(lambda s=session: (s.set("plan", 1), s.state())),
                median_ms(session.fork),
                median_ms(lambda s=session: s.messages(last=20)),
                median_ms(lambda s=session: s.context(budget=8000)),
                median_ms(session.messages, 3),
            ]
            print(f"| {count:,} |", *(f"{ms:,.1f} |" for ms in figures), f"{peak_mib(server.process.pid):.0f} |")


def idle(folder):
    with ServerProcess(folder, log_level="error", http="127.0.0.1:0") as server:
        with lorelog.connect(server.address) as client:
            client.remember("Ana lives in Graz.", user="ana")
        time.sleep(2)
        before = cpu_seconds(server.process.pid)
        time.sleep(20)
        print(f"\nIdle, the whole server uses {(cpu_seconds(server.process.pid) - before) * 5:.1f}% of a core.")


def from_cold(folder):
    commands = {
        "lorelog --help": [LORELOG, "--help"],
        "import lorelog": [sys.executable, "-c", "import lorelog"],
        "lorelog recall": [LORELOG, "recall", "where does she live?", "--user", "ana", "--at", folder],
    }
    for name, command in commands.items():
        ms = median_ms(lambda command=command: subprocess.run(command, check=True, capture_output=True), 7)
        print(f"`{name}` takes {ms / 1000:.2f} s.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as long, tempfile.TemporaryDirectory() as small:
        by_length(long, int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
        idle(small)
        from_cold(small)
