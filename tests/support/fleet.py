"""Every component as a process of its own, with the session replicas behind one address, as on Kubernetes."""

import asyncio
import random
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from servers import Kafka, Neo4j, Weaviate, free_port
from support.backends import new_prefix, running
from support.deployments import cpu_seconds
from support.replicas import Process, until


@dataclass
class Stores:
    kafka: Kafka
    neo4j: Neo4j
    weaviate: Weaviate

    def flags(self):
        """Topics and collections of the caller's own. Neo4j has one database, so take a tenant too."""
        prefix = new_prefix()
        own = {"topic_prefix": prefix, "weaviate_prefix": prefix.strip(".").title()}
        return {**self.kafka.flags, **self.neo4j.flags, **self.weaviate.flags, **own}


@contextmanager
def stores(folder, brokers=3):
    kinds = {Kafka: {"brokers": brokers}, Neo4j: {}, Weaviate: {}}
    with ExitStack() as stack:
        yield Stores(*(stack.enter_context(running(kind, folder, **options)) for kind, options in kinds.items()))


class Member(Process):
    def __init__(self, folder, flags, components, **options):
        self.health = f"127.0.0.1:{free_port()}"
        super().__init__(folder, {"health": self.health, "http": "127.0.0.1:0", **flags}, components, **options)

    async def is_ready(self):
        with suppress(httpx.TransportError):
            async with httpx.AsyncClient(trust_env=False, verify=False, timeout=2) as http:
                return (await http.get(f"http://{self.health}/ready")).is_success
        return False

    async def ready(self):
        async def ready_or_gone():
            assert self.running, f"{self.folder.name} has exited:\n{self.output()[-3000:]}"
            return await self.is_ready()

        await until(ready_or_gone, 150)


def usage(server):
    """Its CPU time in seconds and its own memory in MiB, on Linux.

    Pages of files are left out: the kernel drops those when it likes, which would hide a leak.
    """
    kib = Path(f"/proc/{server.pid}/status").read_text().partition("RssAnon:")[2].split()[0]
    return cpu_seconds(server.pid), int(kib) / 1024


@asynccontextmanager
async def service(members):
    """One address that gives each new connection to a member that is ready."""
    choice, tasks = random.Random(0), set()

    async def pipe(reader, writer):
        with closing(writer), suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(data)
                await writer.drain()

    async def connect(reader, writer):
        tasks.add(asyncio.current_task())
        with closing(writer), suppress(OSError, asyncio.CancelledError):
            for member in choice.sample(members, len(members)):
                if await member.is_ready():
                    far_reader, far_writer = await asyncio.open_connection(*member.address.split(":"))
                    await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))
                    break
        tasks.discard(asyncio.current_task())

    port = free_port()
    with closing(await asyncio.start_server(connect, "127.0.0.1", port)):
        try:
            yield f"127.0.0.1:{port}"
        finally:
            for task in [*tasks]:
                task.cancel()


@dataclass
class Fleet:
    address: str
    sessions: list[Member]
    memory: Member
    compactor: Member

    @property
    def members(self):
        return [*dict.fromkeys([*self.sessions, self.memory, self.compactor])]

    async def ready(self):
        for member in self.members:
            await member.ready()


@asynccontextmanager
async def clustered(folder, flags, replicas=3):
    sessions = [Member(folder / f"session-{number}", flags, ["session"]) for number in range(replicas)]
    memory = Member(folder / "memory", flags, ["memory"])
    async with service(sessions) as address:
        links = {"session_at": address, "memory_at": memory.address}
        compactor = Member(folder / "compactor", {**flags, **links}, ["compactor"])
        async with _started(Fleet(address, sessions, memory, compactor)) as fleet:
            yield fleet


def embedded(folder, flags=None, components=(), **options):
    one = Member(folder / "all", flags or {}, components, **options)
    return _started(Fleet(one.address, [one], one, one))


@asynccontextmanager
async def _started(fleet):
    try:
        for member in fleet.members:
            member.start(wait=False)
        await fleet.ready()
        yield fleet
    finally:
        for member in fleet.members:
            member.kill()
            await member.transport.close()
