"""The session service's gauges, and the trace that a hand-off belongs to."""

from collections.abc import Iterator
from contextlib import contextmanager

from lorelog import tracing
from lorelog.times import SECOND
from lorelog_common import metrics
from lorelog_common.telemetry.instruments import Labels
from lorelog_session.placement import Placement
from lorelog_session.store.log import Log
from lorelog_session.transaction import Transaction

_MOST_LOOKED_AT = 10_000
_askers: dict[tuple[str, str], dict[str, str]] = {}


@contextmanager
def gauges(placement: Placement) -> Iterator[None]:
    async def partitions() -> dict[Labels, float]:
        return {(): len(placement.shards())}

    async def age() -> dict[Labels, float]:
        ages = [await shard.read(_oldest_hand_off, confirmed=False) for shard in placement.shards()]
        return {(): max(ages, default=0)}

    with metrics.PARTITIONS.read_by(partitions), metrics.HAND_OFF_AGE.read_by(age):
        yield


def _oldest_hand_off(tx: Transaction) -> float:
    """One that waits is soon due to be sent again, so it is among the first that are due."""
    statuses = tx.store.unsettled(_MOST_LOOKED_AT)
    times = (each.time_us for status in statuses for each in status.unanswered.values() if not each.failed)
    return max(tx.now_us - min(times, default=tx.now_us), 0) / SECOND


@contextmanager
def asking_for_hand_off(tenant: str, session_id: str) -> Iterator[None]:
    """A commit serves many calls and has no trace of its own, so the call that asks leaves its trace here."""
    _askers[tenant, session_id] = tracing.carrier()
    try:
        yield
    finally:
        _askers.pop((tenant, session_id), None)


def trace_of_hand_off(log: Log) -> dict[str, str]:
    return _askers.get((log.tenant, log.id), {})
