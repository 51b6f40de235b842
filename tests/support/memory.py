"""What the tests of the memory service share."""

import asyncio
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import neo4j

from lorelog.aio.client import Client
from lorelog.times import moment_us
from lorelog.v1 import changes_pb2, claims_pb2, memory_pb2
from lorelog.v1.events_pb2 import HandOff, Range
from lorelog.v1.topics_pb2 import ExtractedRecord
from lorelog_app.components import EMBEDDED
from lorelog_app.host import Host
from lorelog_common.caller import Caller
from lorelog_common.topics import Record, TopicName
from lorelog_memory.record import Selection
from lorelog_memory.scope import Scope
from support.deployments import FakeClock
from support.recall import files_holding

DAY = 86_400_000_000
START = moment_us(datetime(2025, 1, 1, tzinfo=UTC))
ANA = Scope.of_user("default", "ana")


def day(number):
    return datetime.fromtimestamp((START + number * DAY) / 1e6, UTC)


def claim(text, *, on=0, seq=1, type=claims_pb2.MEMORY_TYPE_SEMANTIC, agent="", **fields):
    source = claims_pb2.Source(seq=seq, quote=text, said_at_us=START + on * DAY, agent=agent)
    return claims_pb2.Claim(type=type, text=text, source=source, **{"subject": "ana"} | fields)


def lives(city, on, **fields):
    return claim(f"Ana lives in {city}", on=on, attribute="residence", value=city.lower(), single_valued=True, **fields)


def extracted(session, *claims, span=(1, 100), retracted=(), user="ana", tenant="default"):
    hand_off = HandOff(
        range=Range(first=span[0], last=span[1]), retracted=[Range(first=a, last=b) for a, b in retracted]
    )
    return ExtractedRecord(
        tenant=tenant, user=user, session_id=session, incarnation=f"of-{session}", hand_off=hand_off, claims=claims
    )


async def everything(record, scope=ANA):
    return await record.select(scope, Selection(history=True), 1_000_000)


def texts(memories):
    return sorted(memory.text for memory in memories)


class Deployment:
    """Components in this process, and a public client of them."""

    def __init__(self, host, clock):
        self.host, self.clock, self.folder, self.flags = host, clock, host.folder, host.flags
        self.client = self.client_of()

    def client_of(self, timeout=60, **caller):
        return Client(self.host.transport(Caller(**caller)), timeout)

    @property
    def service(self):
        return self.host.running["memory"]

    @property
    def topics(self):
        return self.service.parts.topics

    async def say(self, session_id, *said, user="ana", on=None, **options):
        """A whole session of what the user said."""
        session = await self.client.session(session_id, user=user, **options)
        for text in said:
            await session.append({"role": "user", "content": text}, said_at=None if on is None else day(on))
        await session.complete(wait=True)
        return session

    async def deliver(self, record, **options):
        """Does what the compactor does with a record."""
        await self.topics[TopicName.EXTRACTED].publish([Record(record.incarnation, record.SerializeToString())])
        request = memory_pb2.AwaitRangeRequest(
            user=record.user, incarnation=record.incarnation, range=record.hand_off.range, wait_us=50_000_000, **options
        )
        return await self.client_of(tenant=record.tenant).rpc.call(request, memory_pb2.AwaitRangeResponse)

    async def changes(self):
        await self.service.parts.announcer.publish()
        return [changes_pb2.MemoryChange.FromString(each.value) async for each in self.topics[TopicName.CHANGES].read()]


@asynccontextmanager
async def deployed(folder, flags, components=EMBEDDED):
    clock = FakeClock()
    async with Host(folder, flags, clock=clock) as host:
        for name in components:
            await host.start(name, None)
        yield Deployment(host, clock)


def mirror(changes):
    """The current memories' texts by scope and id, as changes.proto tells a consumer to keep them."""
    seen, scopes = {}, {}
    for change in changes:
        if change.position <= seen.get(change.scope, 0):
            continue
        seen[change.scope] = change.position
        memories = scopes.setdefault(change.scope, {})
        if change.kind == changes_pb2.CHANGE_KIND_SCOPE_FORGOTTEN:
            memories.clear()
        elif change.kind not in (changes_pb2.CHANGE_KIND_ADDED, changes_pb2.CHANGE_KIND_UPDATED):
            memories.pop(change.memory_id, None)
        elif change.HasField("memory"):
            memories[change.memory_id] = change.memory.text
    return {scope: memories for scope, memories in scopes.items() if memories}


def cypher(flags, query, **values):
    """Asks Neo4j directly, and gives the first column."""
    auth = "neo4j", flags["neo4j_password"]
    with neo4j.GraphDatabase.driver(
        flags["neo4j"], auth=auth, telemetry_disabled=True, notifications_min_severity="OFF"
    ) as driver:
        return [row[0] for row in driver.execute_query(query, values).records]


async def traces(deployment, needle):
    """Where text is still to be found: the files of the folder, and the nodes of Neo4j."""
    found = files_holding(deployment.folder, needle.encode())
    if "neo4j" in deployment.flags:
        nodes = await asyncio.to_thread(cypher, deployment.flags, "MATCH (n) RETURN properties(n)")
        found += [node for node in nodes if needle in repr(node)]
    return found
