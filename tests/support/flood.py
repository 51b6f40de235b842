"""Appends at a fixed rate, each tried once, to see what the service does with more than it can take."""

import asyncio
import itertools
import math
import time
from collections import Counter
from dataclasses import dataclass, field

import grpc

from lorelog.errors import UnavailableError
from lorelog.transport import METHODS, wire
from lorelog.transport.remote import RemoteTransport
from lorelog.v1 import session_pb2 as rpc
from lorelog_app.bench.report import Latency
from support.history import message, persist

DEADLINE = 20


@dataclass
class Outcome:
    acknowledged: list[float] = field(default_factory=list)
    """How long each took, from when it was due."""
    shed: list[float] = field(default_factory=list)
    unanswered: list[float] = field(default_factory=list)
    seconds: float = 0

    def __str__(self):
        kinds = {name: Latency.of(getattr(self, name)) for name in ("acknowledged", "shed", "unanswered")}
        parts = [f"{of.count:,} {name} (p50 {of.p50_ms:,.0f}, p99 {of.p99_ms:,.0f} ms)" for name, of in kinds.items()]
        return f"{', '.join(parts)} in {self.seconds:.1f} s"


class Unary:
    """As a client that was generated from the .proto files calls."""

    def __init__(self, address):
        self._address = address
        self._channel = grpc.aio.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)])
        self.close = self._channel.close

    async def call(self, request, reply, timeout):
        method = METHODS[type(request)]
        send = self._channel.unary_unary(method.path, method.request.SerializeToString, reply.FromString)
        try:
            return await send(request, timeout=timeout)
        except grpc.aio.AioRpcError as error:
            raise wire.from_grpc(error, method, self._address) from None


class Flood:
    def __init__(self, address, *, events=1, connections=4, sessions=16, unary=False):
        self.events = events
        self._transports = [(Unary if unary else RemoteTransport)(address) for _ in range(connections)]
        self._sessions = [f"flood-{number}" for number in range(sessions)]
        self._template = rpc.AppendRequest(events=[message(str(n)) for n in range(events)])
        self._numbers = itertools.count()
        self._stored, self._in_doubt = Counter(), Counter()

    async def __aenter__(self):
        for session in self._sessions:
            request = rpc.OpenSessionRequest(session_id=session)
            await persist(self._transports[0].call, request, rpc.OpenSessionResponse)
        return self

    async def __aexit__(self, *_):
        for transport in self._transports:
            await transport.close()

    async def capacity(self, seconds, writers=64):
        """Calls a second, from writers who each wait for their answer."""
        outcome, start = Outcome(), time.monotonic()

        async def write():
            while (now := time.monotonic()) < start + seconds:
                await self._append(outcome, now)

        await asyncio.gather(*(write() for _ in range(writers)))
        return len(outcome.acknowledged) / (time.monotonic() - start)

    async def offer(self, rate, seconds, *, most_behind=math.inf):
        """A sender that falls more than `most_behind` seconds behind goes on at the rate, and sends no burst."""
        outcome, began = Outcome(), time.monotonic()
        start = began
        async with asyncio.TaskGroup() as calls:
            for number in range(round(rate * seconds)):
                if (wait := start + number / rate - time.monotonic()) > 0:
                    await asyncio.sleep(wait)
                elif -wait > most_behind:
                    start -= wait
                calls.create_task(self._append(outcome, start + number / rate))
        outcome.seconds = time.monotonic() - began
        return outcome

    async def violations(self):
        """Each session must hold what was acknowledged, and nothing that was refused."""
        found = []
        for session in self._sessions:
            request = rpc.GetSessionRequest(session_id=session)
            stored = (await persist(self._transports[0].call, request, rpc.GetSessionResponse)).session.head - 1
            if not 0 <= stored - self._stored[session] <= self._in_doubt[session]:
                found.append(f"{session} has {stored} messages, and {self._stored[session]} were acknowledged")
        return found

    async def _append(self, outcome, due):
        number = next(self._numbers)
        request = rpc.AppendRequest(session_id=self._sessions[number % len(self._sessions)])
        request.MergeFrom(self._template)
        for part, event in enumerate(request.events):
            event.id = f"{number}.{part}"
        try:
            await self._transports[number % len(self._transports)].call(request, rpc.AppendResponse, DEADLINE)
        except UnavailableError as error:
            if "overloaded" in error.metadata:
                outcome.shed.append(time.monotonic() - due)
            else:
                outcome.unanswered.append(time.monotonic() - due)
                self._in_doubt[request.session_id] += self.events
        else:
            outcome.acknowledged.append(time.monotonic() - due)
            self._stored[request.session_id] += self.events
