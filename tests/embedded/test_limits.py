"""A server with little memory refuses what is far past each limit, says which limit it is, and goes on serving.

The limit on how long a call waits is in tests/deploy/test_overload.py.
"""

import asyncio
import resource
import sys
from contextlib import AsyncExitStack, aclosing
from pathlib import Path

import pytest

import lorelog
from lorelog.v1 import events_pb2 as pb
from lorelog.v1 import session_pb2 as rpc
from lorelog_app.host import Host
from lorelog_common.caller import Caller
from lorelog_common.limits import MIB
from support.conversations import user
from support.deployments import ServerProcess

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps another process, which needs Linux")

ROOM = 512 * MIB
CPU_SECONDS = 20
WATCHERS = 50


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """It is capped at what it has reserved once it is up, and so much more."""
    with ServerProcess(tmp_path_factory.mktemp("limits"), "session", max_watchers=WATCHERS) as server:
        pid = server.process.pid
        reserved = int(Path(f"/proc/{pid}/statm").read_text().split()[0]) * resource.getpagesize()
        resource.prlimit(pid, resource.RLIMIT_AS, (reserved + ROOM, reserved + ROOM))
        resource.prlimit(pid, resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        yield server


@pytest.fixture
async def client(server, tenant):
    async with lorelog.aio.connect(server.address, tenant=tenant, timeout=120) as client:
        yield client


@pytest.fixture
async def session(client):
    """Afterwards it must hold nothing of what was refused, and still take a write."""
    session = await client.session("s")
    yield session
    assert await session.append(user("Still there?")) == 2


def append_request(json, id="e"):
    """As a generated client would, with none of the SDK's own checks."""
    return rpc.AppendRequest(session_id="s", events=[pb.Event(id=id, json=json, message=pb.Message())])


@pytest.mark.parametrize("mib", [16, 64])
async def test_a_call_that_is_too_large(session, mib):
    with pytest.raises(lorelog.LimitError, match="max_call_bytes"):
        await session.append(user("x" * (mib * MIB)))


@pytest.mark.parametrize("size", [513, 8 * MIB])
async def test_an_id_or_name_that_is_too_long(client, session, size):
    name = "x" * size
    for attempt in (
        lambda: client.session(name),
        lambda: client.session("other", user=name),
        lambda: session.append(user("Hi"), id=name),
        lambda: session.set(name, 1),
        lambda: session.checkpoint(name),
        lambda: session.fork(name=name),
    ):
        with pytest.raises(lorelog.LimitError, match="max_id_bytes") as refusal:
            await attempt()
        assert len(str(refusal.value)) < 200


@pytest.mark.parametrize("value", ["x" * (4 * MIB), [0] * (2 * MIB)], ids=["text", "many values"])
async def test_a_slot_that_is_too_large(session, value):
    with pytest.raises(lorelog.LimitError, match="max_slot_bytes"):
        await session.set("slot", value)


@pytest.mark.parametrize("depth", [257, 4 * MIB])
async def test_json_that_is_too_deep(client, session, depth):
    with pytest.raises(lorelog.LimitError, match="nested at most 256"):
        await client.rpc.call(append_request(b'{"in":%b%b}' % (b"[" * depth, b"]" * depth)), rpc.AppendResponse)


async def test_too_many_watchers(session):
    async with AsyncExitStack() as stack:
        watches = [await stack.enter_async_context(aclosing(session.watch())) for _ in range(4 * WATCHERS)]
        firsts = await asyncio.gather(*map(anext, watches), return_exceptions=True)
    refusals = [first for first in firsts if isinstance(first, lorelog.LimitError)]
    assert len(refusals) == 3 * WATCHERS and "max_watchers" in str(refusals[0])


@pytest.mark.parametrize("limit", [{"max_queued_calls": 10}, {"max_queued_bytes": 10_000}], ids=str)
async def test_too_many_waiting_writes(tmp_path, limit):
    async with Host(tmp_path, limit) as host:
        await host.start("session", None)
        one_attempt = host.transport(Caller())
        session = await lorelog.aio.Client(one_attempt).session("s")
        calls = [append_request(b'{"text":"%b"}' % (b"x" * 1000), str(n)) for n in range(1000)]
        answers = await asyncio.gather(
            *(one_attempt.call(call, rpc.AppendResponse, 120) for call in calls), return_exceptions=True
        )
        refused = sum(isinstance(answer, lorelog.UnavailableError) for answer in answers)
        assert refused > 900 and len(await session.messages()) == len(calls) - refused
