"""Running lorelog for a test: inside the test's process, or as a process of its own."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from lorelog.sync.bridge import wait
from lorelog_app.server import serving
from lorelog_common.clock import wall_clock
from lorelog_common.settings import flag
from servers import free_port


def eventually(condition, timeout=60, every=0.02):
    """Waits for a truthy result, and returns it."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still {result!r} after {timeout} s"
        time.sleep(every)
    return result


async def until(condition, seconds=90):
    """Waits until the condition, which may be async, gives something true, and returns that."""
    async with asyncio.timeout(seconds):
        while not (found := await result if asyncio.iscoroutine(result := condition()) else result):
            await asyncio.sleep(0.05)
    return found


def cpu_seconds(pid):
    """Linux only."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class FakeClock:
    """The real time plus what a test has added, or a time that stands still."""

    def __init__(self):
        self.ahead_us, self.frozen_us = 0, None

    def __call__(self):
        return (self.frozen_us or wall_clock()) + self.ahead_us

    def advance(self, seconds):
        self.ahead_us += round(seconds * 1_000_000)

    @contextmanager
    def frozen(self):
        self.frozen_us = wall_clock()
        try:
            yield
        finally:
            self.frozen_us = None


@contextmanager
def hosting(folder, names=("session", "memory", "compactor"), clock=wall_clock, **flags):
    """`lorelog serve` on this process's background loop. Gives the host, whose `address` is a target."""
    manager = serving(names, {"data": str(folder), "listen": "127.0.0.1:0", **flags}, clock)
    host = wait(manager.__aenter__())
    try:
        yield host
    finally:
        wait(manager.__aexit__(None, None, None))


@dataclass
class Deployment:
    """Session services that share a clock. `target` is where a client connects."""

    target: str
    hosts: list
    clock: FakeClock = field(default_factory=FakeClock)

    def advance(self, seconds):
        """Moves the clock on, and does what has fallen due."""
        self.clock.advance(seconds)
        for host in self.hosts:
            wait(host.running["session"].keeper.tick())


@contextmanager
def on_sqlite(folder, names=("session",), **flags):
    clock = FakeClock()
    with hosting(folder, names, clock, **flags) as host:
        yield Deployment(host.address, [host], clock)


def is_serving(address):
    with grpc.insecure_channel(address) as channel:
        try:
            response = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=2)
        except grpc.RpcError:
            return False
    return response.status == response.SERVING


class ServerProcess:
    """`lorelog serve` as a user runs it. Use it in `with`; `kill` and `start` again keep the address."""

    def __init__(self, folder, *names, env=None, **flags):
        self.address = f"127.0.0.1:{free_port()}"
        options = {"data": folder, "listen": self.address, **flags}
        self.command = [sys.executable, "-m", "lorelog_app", "serve", *names]
        self.command += [f"{flag(name)}={value}" for name, value in options.items()]
        self.env, self.process = env, None

    def start(self, *, ready=True, **popen):
        self.process = subprocess.Popen(self.command, env=self.env, **popen)
        if ready:
            eventually(lambda: self.process.poll() is not None or is_serving(self.address), every=0.05)
            assert self.process.poll() is None, "the server did not start"
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Returns the exit status of a graceful stop."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    def __enter__(self):
        return self if self.process else self.start()

    def __exit__(self, *_):
        self.kill()
