"""Publishing hand-offs. The log is what remembers them, so one that is dropped here is sent again later."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import NoReturn

from lorelog.errors import LorelogError
from lorelog.v1.events_pb2 import Event
from lorelog.v1.topics_pb2 import HandOffRecord
from lorelog_common.logs import get_logger
from lorelog_common.topics import Record, Topic
from lorelog_session.observing import trace_of_hand_off
from lorelog_session.operations.ending import record_of
from lorelog_session.store.log import Log

_MOST_WAITING = 100_000
logger = get_logger(__name__)


class Courier:
    def __init__(self, topic: Topic) -> None:
        self._topic = topic
        self._waiting: dict[tuple[str, int], Record] = {}
        self._arrived = asyncio.Event()

    def on_hand_off(self, log: Log, event: Event) -> None:
        self.send([record_of(log, event)], trace_of_hand_off(log))

    def send(self, records: Iterable[HandOffRecord], headers: Mapping[str, str] | None = None) -> None:
        for record in records:
            if len(self._waiting) < _MOST_WAITING:
                outgoing = Record(record.incarnation, record.SerializeToString(), headers or {})
                self._waiting[record.incarnation, record.hand_off.range.first] = outgoing
                self._arrived.set()

    async def run(self) -> NoReturn:
        while True:
            await self._arrived.wait()
            await self.flush()

    async def flush(self) -> None:
        self._arrived.clear()
        records, self._waiting = self._waiting.values(), {}
        try:
            if records:
                await self._topic.publish([*records])
        except LorelogError as error:
            logger.warning("hand-offs were not published, and will be sent again", count=len(records), error=str(error))
