"""Past its capacity the service refuses calls with a retryable error, and it recovers when the load falls."""

import asyncio

import lorelog.aio
from lorelog_common.shedding import Transit, is_backed_up
from support.fleet import embedded
from support.flood import Flood

# The real service, with a cost added that no machine's speed changes. The first holds the event loop, as work does, so
# that calls wait in the network's buffers. The second frees it, as a slow broker does, so that they wait in the queue.
SLOW_CPU = """
import time
from lorelog_session.shard import Shard
commit = Shard._commit
async def slow(self, batch):
    time.sleep(0.01 * len(batch))
    await commit(self, batch)
Shard._commit = slow
"""
SLOW_JOURNAL = SLOW_CPU.replace("import time", "import asyncio").replace("time.sleep", "await asyncio.sleep")
CAPACITY = 100


async def sheds_and_recovers(folder, prelude, **options):
    server = embedded(folder, {"max_queue_wait": 0.3}, ["session"], prelude=prelude)
    async with server as fleet, Flood(fleet.address, **options) as flood:
        outcome = await flood.offer(2 * CAPACITY, 3, most_behind=0.1)  # a single burst would all be let in
        assert len(outcome.shed) > CAPACITY and len(outcome.acknowledged) > CAPACITY / 4, outcome
        assert not outcome.unanswered, outcome
        async with asyncio.timeout(60):  # a loaded machine may stall the server again
            while (await flood.offer(CAPACITY / 4, 0.5)).shed:
                pass
        assert await flood.violations() == []


async def test_calls_that_pile_up_in_the_network_are_shed(tmp_path):
    await sheds_and_recovers(tmp_path, SLOW_CPU)


async def test_calls_that_pile_up_behind_the_journal_are_shed(tmp_path):
    await sheds_and_recovers(tmp_path, SLOW_JOURNAL)


async def test_unary_calls_are_shed_too(tmp_path):
    await sheds_and_recovers(tmp_path, SLOW_JOURNAL, unary=True)


async def test_a_server_that_only_paused_costs_the_client_no_call(tmp_path):
    async with (
        embedded(tmp_path, {"max_queue_wait": 0.1}, ["session"]) as fleet,
        lorelog.aio.connect(fleet.address) as client,
    ):
        session, appends = await client.session("s"), []
        fleet.memory.pause()
        for number in range(20):
            appends.append(asyncio.create_task(session.append({"role": "user", "content": str(number)})))
            await asyncio.sleep(0.025)
        fleet.memory.resume()
        assert sorted(await asyncio.gather(*appends)) == [*range(2, 22)]


def test_lateness_needs_no_agreement_between_clocks_and_outlasts_their_drift():
    transit = Transit(2)
    assert all(transit.admits(sent=-5e6 + 0.9999 * now, now=now) for now in range(10, 100_000))
    assert not transit.admits(sent=-5e6 + 0.9999 * 100_000 - 3, now=100_000)


def test_a_link_so_slow_that_every_large_call_is_late_still_carries_them():
    transit = Transit(2)
    assert transit.admits(sent=10, now=10.01)
    assert all(transit.admits(sent=now - 5, now=now) for now in range(20, 100, 5))


def test_a_few_slow_calls_are_not_a_queue():
    assert not is_backed_up([0] * 64 + [99] * 1000, now=100, limit=2)
    assert is_backed_up([0] * 65, now=100, limit=2)
