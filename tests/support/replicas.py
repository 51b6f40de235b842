"""lorelog processes on Kafka, which a test can kill, pause and stop, and a way to call them."""

import asyncio
import os
import random
import shutil
import signal
import sys
from contextlib import asynccontextmanager, suppress

from lorelog.errors import UnavailableError
from lorelog.transport.remote import RemoteTransport
from lorelog.v1 import session_pb2 as rpc
from lorelog.v1.topics_pb2 import SessionRecord
from lorelog_app import kafka_admin
from lorelog_common.settings import variable
from lorelog_common.topics.base import EVENTS
from servers import Server, free_port
from support.deployments import until


async def owned_by(address, partitions):
    """The partitions that a replica serves itself: it refuses to pass on a call that was forwarded already."""
    direct, owned = RemoteTransport(address, forwarded=True), set()
    for partition in range(partitions):
        with suppress(UnavailableError):
            await direct.call(rpc.ListSessionsRequest(partition=partition, page_size=1), rpc.ListSessionsResponse, 5)
            owned.add(partition)
    await direct.close()
    return owned


async def events_on_topic(flags):
    """Each session's events as the topic has them, strays included."""
    sessions = {}
    async with kafka_admin.existing(flags) as topics:
        async for record in topics[EVENTS].read():
            if record.headers["lorelog-type"] == "lorelog.v1.SessionRecord":
                stored = SessionRecord.FromString(record.value)
                sessions.setdefault(stored.session_id, []).append(stored.event)
    return sessions


class Process(Server):
    def __init__(self, folder, flags, components=("session",), prelude=""):
        """`prelude` is Python that runs before the command line does."""
        self.address, self.data = f"127.0.0.1:{free_port()}", folder / "data"
        self.transport = RemoteTransport(self.address)
        settings = {"listen": self.address, "data": self.data, **flags}
        env = {**os.environ, **{variable(name): str(value) for name, value in settings.items()}}
        command = [sys.executable, "-c", f"{prelude}\nfrom lorelog_app.cli import main; main()", "serve", *components]
        super().__init__(folder, command, lambda server: "components" in server.output(), env)

    def call(self, request, reply, timeout=30):
        return self.transport.call(request, reply, timeout)

    async def stop(self):
        await asyncio.to_thread(self.kill, signal.SIGTERM)

    def wipe(self):
        shutil.rmtree(self.data)


class Replicas:
    def __init__(self, processes, partitions):
        self.processes, self.partitions = processes, partitions
        self._random = random.Random(0)

    def call(self, request, reply, timeout=30):
        """To any replica, as a load balancer that knows nothing of their health would."""
        return self._random.choice(self.processes).call(request, reply, timeout)

    async def owners(self, processes=None):
        """The process of each partition, once these share them evenly."""
        processes = processes or self.processes

        async def even():
            shares = [await owned_by(process.address, self.partitions) for process in processes]
            owners = {at: process for process, share in zip(processes, shares, strict=True) for at in share}
            sizes = [*map(len, shares)]
            return len(owners) == sum(sizes) == self.partitions and max(sizes) - min(sizes) <= 1 and owners

        return await until(even)


@asynccontextmanager
async def replicas(folder, flags, count, **options):
    """Session replicas that have shared out the partitions. `flags` must give `kafka_partitions`."""
    processes = [Process(folder / f"replica-{number}", flags, **options) for number in range(count)]
    try:
        for process in processes:
            process.start(wait=False)
        for process in processes:
            await asyncio.to_thread(process.wait_ready)
        running = Replicas(processes, flags["kafka_partitions"])
        await running.owners()
        yield running
    finally:
        for process in processes:
            process.kill()
            await process.transport.close()
            print(f"--- {process.folder.name}\n{process.log.read_text()[-6000:]}")  # pytest shows it after a failure
