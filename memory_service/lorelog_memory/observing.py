"""The memory service's metrics and spans."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

from lorelog import tracing
from lorelog.memories import type_name
from lorelog.v1.changes_pb2 import ChangeKind, MemoryChange
from lorelog.v1.topics_pb2 import ExtractedRecord
from lorelog_common import metrics
from lorelog_common.telemetry.instruments import Labels
from lorelog_common.topics import Record, TopicName
from lorelog_memory.record import MemoryRecord

_MOST_SCOPES = 5000


def gauges(record: MemoryRecord) -> AbstractContextManager[None]:
    async def lag() -> dict[Labels, float]:
        return {(): sum(head.position - head.indexed for head in await record.unindexed(_MOST_SCOPES))}

    return metrics.INDEX_LAG.read_by(lag)


@contextmanager
def applying(record: Record, extracted: ExtractedRecord) -> Iterator[None]:
    attributes: tracing.Attributes = {
        tracing.OPERATION: tracing.UPSERT_MEMORY,
        tracing.RECORD_COUNT: len(extracted.claims),
        tracing.DESTINATION: TopicName.EXTRACTED.value,
        **tracing.of_session(extracted.session_id),
    }
    with (
        tracing.continuing(record.headers.get(tracing.PARENT)),
        tracing.span(tracing.UPSERT_MEMORY, "CONSUMER", attributes),
    ):
        yield


def announced(changes: Iterable[MemoryChange]) -> None:
    """Counted from the outbox, since a transaction may be run again or rolled back. What is gone has no type."""
    for change in changes:
        kind = type_name(change.memory.type) if change.HasField("memory") else "unknown"
        metrics.MEMORIES.add(kind, ChangeKind.Name(change.kind).removeprefix("CHANGE_KIND_").lower())
