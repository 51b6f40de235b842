import asyncio
from contextlib import closing
from functools import partial

import pytest

from lorelog.v1.session_pb2 import OpenSessionRequest
from lorelog_common.caller import Caller
from lorelog_common.clock import wall_clock
from lorelog_session.journal import SqliteJournal
from lorelog_session.operations import creating
from lorelog_session.settings import SessionSettings
from lorelog_session.shard import Shard
from lorelog_session.store.store import Store


class SlowJournal(SqliteJournal):
    async def write(self, changes):
        await asyncio.sleep(0.05)


async def test_a_close_that_is_cancelled_still_waits_for_the_commit_in_flight(tmp_path):
    with closing(Store(tmp_path / "sessions.db", SessionSettings(), durable=True)) as store:
        shard = Shard(store, SlowJournal(store), SessionSettings(), wall_clock, lambda *_: None)
        answer = shard.write(partial(creating.open_session, OpenSessionRequest(session_id="trip"), Caller()))
        closer = asyncio.create_task(shard.close())
        await asyncio.sleep(0)
        closer.cancel()
        with pytest.raises(asyncio.CancelledError):
            await closer
        assert answer.result().created
