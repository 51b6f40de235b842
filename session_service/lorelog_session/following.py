"""The calls that go on over time: pages of messages, watches, and waits."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from functools import partial

from lorelog.errors import CompactionFailedError
from lorelog.times import SECOND
from lorelog.v1 import events_pb2 as pb
from lorelog.v1 import session_pb2 as rpc
from lorelog_common.caller import Caller
from lorelog_session.operations import reading, running
from lorelog_session.operations.loading import Load
from lorelog_session.shard import Shard
from lorelog_session.transaction import Transaction

_WATCH_PAGE = 1000


async def messages(
    shard: Shard, request: rpc.ReadMessagesRequest, caller: Caller
) -> AsyncGenerator[rpc.ReadMessagesResponse, None]:
    load = await shard.read(partial(Load, request, caller))
    while not load.done:
        if json := await shard.read(load.next_page, confirmed=False):
            yield rpc.ReadMessagesResponse(json=json)


async def watch(shard: Shard, request: rpc.WatchRequest, caller: Caller) -> AsyncGenerator[rpc.WatchResponse, None]:
    """Each page is read from the log when the watcher is ready for it, so a slow one costs nothing."""

    def begin(tx: Transaction) -> rpc.GetSessionRequest:
        log = tx.open(request, caller, request.known_head)
        log.at(request.after)
        return rpc.GetSessionRequest(session_id=log.id, incarnation=log.incarnation)

    def next_page(tx: Transaction) -> tuple[list[pb.Event], bool]:
        log = tx.open(same, caller)
        events = reading.page(log.events(after=after), caller, _WATCH_PAGE)[0] if after < log.head else []
        return events, log.status.sealed_us is not None

    same, after = await shard.read(begin), request.after
    while True:
        events, sealed = await shard.read(next_page, confirmed=False)
        if events:
            after = events[-1].seq
            yield rpc.WatchResponse(events=events)
        elif sealed:
            return
        else:
            await shard.appended.wait(same.incarnation)


async def renew_run(shard: Shard, request: rpc.RenewRunRequest, caller: Caller) -> rpc.RenewRunResponse:
    incarnation, lease_us = await shard.read(partial(running.renew_run, request, caller))
    look = partial(running.run_phase, request, caller)
    phase = await shard.read(look, confirmed=False)
    with suppress(TimeoutError):
        async with asyncio.timeout(min(request.wait_us, lease_us / 2) / SECOND):
            while phase == pb.RUN_PHASE_STARTED:
                await shard.restated.wait(incarnation)
                phase = await shard.read(look, confirmed=False)
    return rpc.RenewRunResponse(phase=phase)


async def compacted(shard: Shard, session: rpc.SessionInfo, caller: Caller) -> rpc.SessionInfo:
    """Waits until memory has applied the hand-offs that the session had made by its head."""
    same = rpc.GetSessionRequest(session_id=session.id, incarnation=session.incarnation)

    def look(tx: Transaction) -> rpc.SessionInfo | None:
        log = tx.open(same, caller)
        unanswered = {first: each for first, each in log.status.unanswered.items() if each.seq <= session.head}
        for first, waiting in unanswered.items():
            if waiting.failed:
                answers = (event.compacted for event in log.events(after=waiting.seq, kinds=["compacted"]))
                answer = next(answer for answer in answers if answer.range.first == first)
                raise CompactionFailedError(
                    f"events {first} to {answer.range.last} of {log.id!r} could not be compacted: {answer.error}. "
                    "Mend the cause, then replay the dead letter with `lorelog topics`"
                )
        return None if unanswered else reading.info(log, tx)

    while (done := await shard.read(look, confirmed=False)) is None:
        await shard.restated.wait(session.incarnation)
    return done
