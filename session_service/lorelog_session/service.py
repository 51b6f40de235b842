"""The RPCs: each checks its request and caller, then runs on the session's shard or goes on to its owner."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from functools import partial
from typing import Any, Protocol, TypeVar

from google.protobuf.message import Message

from lorelog.errors import InvalidInputError, LimitError, PermissionDeniedError
from lorelog.transport import Transport, method_of
from lorelog.v1 import context_pb2
from lorelog.v1 import session_pb2 as rpc
from lorelog_common import metrics
from lorelog_common.caller import Caller, Verb
from lorelog_common.limits import Limits
from lorelog_session import following, observing
from lorelog_session.context import RecentlyForgotten
from lorelog_session.keeper import Keeper
from lorelog_session.kinds import kind_of
from lorelog_session.operations import appending, creating, ending, listing, reading, running
from lorelog_session.placement import Placement
from lorelog_session.rules import access, shapes
from lorelog_session.settings import SessionSettings
from lorelog_session.shard import Shard
from lorelog_session.transaction import Transaction

Q = TypeVar("Q")
R = TypeVar("R")

_FORWARD_TIMEOUT = 600.0
"""Only a backstop: a forwarded call is cancelled with the call that it serves."""


class _Named(Protocol):
    @property
    def session_id(self) -> str: ...


class SessionService:
    """The RPCs on the multiplexed stream are not coroutines: a write then needs no task, and keeps its order."""

    def __init__(self, placement: Placement, keeper: Keeper, settings: SessionSettings, limits: Limits) -> None:
        self.keeper = keeper
        self._placement, self._settings, self._limits = placement, settings, limits
        self._watchers = 0
        self._forgotten = RecentlyForgotten()

    def ready(self) -> bool:
        return self._placement.ready()

    def append(self, request: rpc.AppendRequest, caller: Caller) -> Awaitable[rpc.AppendResponse]:
        size = request.ByteSize()
        self._limits.check_size(size)
        if not request.events:
            raise InvalidInputError("there are no events to append")
        for event in request.events:
            kind = kind_of(event)
            shapes.check(event, kind, self._limits)
            access.require_to_append(caller, event, kind)
        if request.run_id:
            caller.require(Verb.WRITE)
        return self._write(appending.append, request, caller, size)

    def open_session(self, request: rpc.OpenSessionRequest, caller: Caller) -> Awaitable[rpc.OpenSessionResponse]:
        if not caller.verbs & {Verb.WRITE, Verb.SEND}:
            caller.require(Verb.READ)
        self._limits.check_size(request.ByteSize())
        self._limits.check_id(request.agent, "an agent's name", optional=True)
        self._check_user(request, caller)
        shapes.check_duration(request.lifetime_us, "a lifetime")
        for event in request.state:
            shapes.check(event, "state", self._limits)
        return self._write(creating.open_session, request, caller, request.ByteSize())

    def fork_session(self, request: rpc.ForkSessionRequest, caller: Caller) -> Awaitable[rpc.ForkSessionResponse]:
        caller.require(Verb.WRITE)
        if not request.name or access.FORK_MARK in request.name:
            raise InvalidInputError("a fork needs a name, without a `~`")
        self._limits.check_id(request.request_id, "a request's id", optional=True)
        self._limits.check_id(access.fork_id(request.session_id, request.name), "the fork's id")
        return self._write(creating.fork, request, caller)

    def get_session(self, request: rpc.GetSessionRequest, caller: Caller) -> Awaitable[rpc.GetSessionResponse]:
        return self._read(reading.get_session, request, caller, Verb.READ)

    async def read_events(self, request: rpc.ReadEventsRequest, caller: Caller) -> rpc.ReadEventsResponse:
        return await self._read(reading.read_events, request, caller, Verb.READ)

    def get_state(self, request: rpc.GetStateRequest, caller: Caller) -> Awaitable[rpc.GetStateResponse]:
        return self._read(reading.get_state, request, caller, Verb.READ)

    def resume(self, request: context_pb2.ResumeRequest, caller: Caller) -> Awaitable[context_pb2.ResumeResponse]:
        return self._read(partial(running.resume, self._forgotten), request, caller, Verb.WRITE)

    def read_messages(
        self, request: rpc.ReadMessagesRequest, caller: Caller
    ) -> AsyncGenerator[rpc.ReadMessagesResponse, None]:
        return self._stream(following.messages, request, caller)

    async def watch(self, request: rpc.WatchRequest, caller: Caller) -> AsyncGenerator[rpc.WatchResponse, None]:
        if self._watchers >= self._settings.max_watchers:
            raise LimitError(f"this replica has its limit of {self._settings.max_watchers:,} watchers (max_watchers)")
        self._watchers += 1
        try:
            async with aclosing(self._stream(following.watch, request, caller)) as pages:
                with metrics.WATCHERS.held():
                    async for page in pages:
                        yield page
        finally:
            self._watchers -= 1

    def start_run(self, request: rpc.StartRunRequest, caller: Caller) -> Awaitable[rpc.StartRunResponse]:
        caller.require(Verb.WRITE)
        self._limits.check_id(request.run_id, "a run's id")
        self._limits.check_id(request.agent, "an agent's name", optional=True)
        shapes.check_duration(request.lease_us, "a lease")
        return self._write(running.start_run, request, caller)

    async def renew_run(self, request: rpc.RenewRunRequest, caller: Caller) -> rpc.RenewRunResponse:
        caller.require(Verb.WRITE)
        return await self._at(self._owner(request, caller), request, following.renew_run, caller)

    def start_step(self, request: rpc.StartStepRequest, caller: Caller) -> Awaitable[rpc.StartStepResponse]:
        caller.require(Verb.WRITE)
        self._limits.check_size(request.ByteSize())
        self._limits.check_id(request.id, "an event's id", optional=True)
        shapes.check_step(request.step, self._limits)
        return self._write(running.start_step, request, caller, request.ByteSize())

    def build_context(
        self, request: context_pb2.BuildContextRequest, caller: Caller
    ) -> Awaitable[context_pb2.BuildContextResponse]:
        caller.require(Verb.WRITE)
        self._limits.check_size(request.ByteSize())
        self._limits.check_id(request.agent, "an agent's name", optional=True)
        build = partial(running.build_context, self._forgotten)
        if request.preview:
            return self._read(build, request, caller, Verb.WRITE)
        return self._write(build, request, caller, request.ByteSize())

    async def hand_off_session(self, request: rpc.HandOffSessionRequest, caller: Caller) -> rpc.HandOffSessionResponse:
        async def hand_off(shard: Shard, *_: object) -> rpc.HandOffSessionResponse:
            with observing.asking_for_hand_off(caller.tenant, request.session_id):
                session = await shard.write(partial(ending.hand_off, request, caller))
            if request.wait:
                session = await following.compacted(shard, session, caller)
            return rpc.HandOffSessionResponse(session=session)

        caller.require(Verb.WRITE)
        return await self._at(self._owner(request, caller), request, hand_off, caller)

    async def restore_session(self, request: rpc.RestoreSessionRequest, caller: Caller) -> rpc.RestoreSessionResponse:
        caller.require(Verb.ADMIN)
        self._limits.check_id(request.incarnation, "an incarnation")
        for event in request.events:
            shapes.check_restored(event)
        return await self._write(creating.restore, request, caller, request.ByteSize())

    async def erase_session(self, request: rpc.EraseSessionRequest, caller: Caller) -> rpc.EraseSessionResponse:
        async def erase(shard: Shard, *_: object) -> rpc.EraseSessionResponse:
            response = await shard.write(partial(ending.erase, request, caller))
            if not request.dry_run:
                response.bytes_gone_within_us = await shard.scrub()
            return response

        caller.require(Verb.FORGET)
        return await self._at(self._owner(request, caller), request, erase, caller)

    async def redact_memories(self, request: rpc.RedactMemoriesRequest, caller: Caller) -> rpc.RedactMemoriesResponse:
        async def redact(shard: Shard, *_: object) -> rpc.RedactMemoriesResponse:
            self._forgotten.add(caller.tenant, request.memory_ids)
            response = await shard.write(partial(ending.redact, request, caller))
            response.bytes_gone_within_us = await shard.scrub()
            return response

        caller.require(Verb.FORGET)
        parts = await self._everywhere(request, redact, caller)
        return rpc.RedactMemoriesResponse(
            notes=sum(part.notes for part in parts),
            bytes_gone_within_us=max(part.bytes_gone_within_us for part in parts),
        )

    async def list_sessions(self, request: rpc.ListSessionsRequest, caller: Caller) -> rpc.ListSessionsResponse:
        def list_shard(shard: Shard, *_: object) -> Awaitable[rpc.ListSessionsResponse]:
            return shard.read(partial(listing.list_shard, request, caller))

        caller.require(Verb.SERVICE if request.all_tenants else Verb.READ)
        self._check_user(request, caller)
        parts = await self._everywhere(request, list_shard, caller)
        return parts[0] if request.HasField("partition") else listing.merge(request, parts)

    def _check_user(self, request: rpc.OpenSessionRequest | rpc.ListSessionsRequest, caller: Caller) -> None:
        if request.HasField("user"):
            self._limits.check_id(request.user, "a user's id")
            caller.require_user(request.user)

    def _owner(self, request: _Named, caller: Caller) -> Shard | Transport:
        session_id = request.session_id
        self._limits.check_id(session_id, "a session's id")
        if not access.reaches(caller, session_id):
            raise PermissionDeniedError("the token is for another session")
        return self._placement.owner(self._placement.partition(caller.tenant, session_id), caller)

    def _write(
        self, operation: Callable[[Q, Caller, Transaction], R], request: Any, caller: Caller, size: int = 0
    ) -> Awaitable[R]:
        owner = self._owner(request, caller)
        if isinstance(owner, Shard):
            return owner.write(partial(operation, request, caller), size)
        return _forward(owner, request)

    def _read(
        self, operation: Callable[[Q, Caller, Transaction], R], request: Any, caller: Caller, verb: Verb
    ) -> Awaitable[R]:
        caller.require(verb)
        owner = self._owner(request, caller)
        if isinstance(owner, Shard):
            return owner.read(partial(operation, request, caller))
        return _forward(owner, request)

    def _stream(
        self, follow: Callable[[Shard, Q, Caller], AsyncGenerator[R, None]], request: Any, caller: Caller
    ) -> AsyncGenerator[R, None]:
        caller.require(Verb.READ)
        owner = self._owner(request, caller)
        if isinstance(owner, Shard):
            return follow(owner, request, caller)
        return owner.stream(request, method_of(request).response)

    def _at(
        self, owner: Shard | Transport, request: Any, local: Callable[[Shard, Q, Caller], Awaitable[R]], caller: Caller
    ) -> Awaitable[R]:
        return local(owner, request, caller) if isinstance(owner, Shard) else _forward(owner, request)

    async def _everywhere(
        self,
        request: rpc.ListSessionsRequest | rpc.RedactMemoriesRequest,
        local: Callable[[Shard, Any, Caller], Awaitable[R]],
        caller: Caller,
    ) -> list[R]:
        """Asks the owner of each partition, and fails rather than leave one out."""

        async def ask(partition: int) -> R:
            part = type(request)(partition=partition)
            part.MergeFrom(request)  # type: ignore[arg-type]
            return await self._at(self._placement.owner(partition, caller), part, local, caller)

        if request.partition >= self._placement.partitions:
            raise InvalidInputError(f"there is no partition {request.partition}")
        partitions = [request.partition] if request.HasField("partition") else range(self._placement.partitions)
        return await asyncio.gather(*map(ask, partitions))


def _forward(owner: Transport, request: Message) -> Awaitable[Any]:
    return owner.call(request, method_of(request).response, _FORWARD_TIMEOUT)
