"""Faults in every part of a cluster under load, and a check of all that its clients were told.

Two loads run at once. The bench's agents go through one address, with the SDK's retries. `History`'s writers and
readers share a few sessions and call any replica, dead or not, and some give up after one try.
"""

import asyncio
import random
import signal
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import chain

import lorelog.aio
from lorelog_app.bench import Bench, Plan
from lorelog_app.bench.ledger import violations
from support.fleet import Member, clustered
from support.history import History, all_events
from support.replicas import Replicas, until

TARGETS = ("session", "broker", "compactor", "memory", "neo4j", "weaviate")
_PARTITIONS = 3
_PATIENCE = 240
_RUNS_AT_ONCE = 4
_LOAD = Plan(seconds=10, sessions=4, turns=3, users=1, message_bytes=200, compaction_timeout=_PATIENCE, keep=True)


@dataclass
class Record:
    """What clients were told, and what the cluster held in the end."""

    history: History
    ledgers: list = field(default_factory=list)
    errors: Counter = field(default_factory=Counter)
    refusals: Counter = field(default_factory=Counter)
    logs: dict = field(default_factory=dict)
    memories: list = field(default_factory=list)
    unrecalled: list = field(default_factory=list)
    """Current memories that the index did not give for their own text."""

    def violations(self):
        shared = {append.session for append in self.history.appends}
        found = self.history.check({name: self.logs[name] for name in shared})
        for ledger in self.ledgers:
            found += violations(ledger, self.logs[ledger.session])
            found += self._in_memory(ledger)
        found += [f"{count} calls failed with {error}" for error, count in self.errors.items()]
        return found + [f"{text!r} cannot be recalled" for text in self.unrecalled]

    def _in_memory(self, ledger):
        """Each turn states one fact that no other does, so it must be the source of exactly one memory, once."""
        if not (ledger.compacted and ledger.watch_ended):
            yield f"{ledger.session}: it was not completed, compacted and watched to its end"
        stated = [event.seq for event in self.logs[ledger.session] if event.id.startswith("turn-")]
        sources = (
            source for memory in self.memories if memory.type in ("semantic", "preference") for source in memory.sources
        )
        cited = sorted(source.seq for source in sources if source.session_id == ledger.session)
        if cited != stated:
            yield f"{ledger.session}: it stated facts at {stated}, and memory cites {cited}"

    def __str__(self):
        return (
            f"{len(self.ledgers):,} agents' sessions, {sum(map(len, self.logs.values())):,} events, "
            f"{len(self.memories):,} memories; {self.history.acknowledged:,} of {len(self.history.appends):,} shared "
            f"appends acknowledged, {len(self.history.reads):,} reads; {self.refusals.total():,} attempts retried"
        )


def schedule(seed, rounds, together):
    """Waves of (action, target). Each round hits every target once, and two rounds both kill and pause each."""
    choice = random.Random(seed)
    offsets = dict(zip(TARGETS, choice.sample(range(len(TARGETS)), len(TARGETS)), strict=True))
    for number in range(rounds):
        faults = [(("kill", "pause")[(offsets[name] + number) % 2], name) for name in TARGETS]
        choice.shuffle(faults)
        yield from (faults[at : at + together] for at in range(0, len(faults), together))


async def chaos(folder, stores, *, seed, rounds, together, roll_stores, rate=3, session_timeout=6, say=print):
    flags = {**stores.flags(), "kafka_partitions": _PARTITIONS, "kafka_session_timeout": session_timeout}
    record, stop, choice, began = Record(History(seed)), asyncio.Event(), random.Random(seed), time.monotonic()
    shared = [f"shared-{number}" for number in range(8)]

    def tell(what):
        say(f"{time.monotonic() - began:5.0f} s  {what}")

    async with (
        clustered(folder, flags) as fleet,
        lorelog.aio.connect(fleet.address, memory=fleet.memory.address, timeout=_PATIENCE) as client,
    ):
        replicas = Replicas(fleet.sessions, _PARTITIONS)
        backing = {"broker": stores.kafka.servers, "neo4j": stores.neo4j.servers, "weaviate": stores.weaviate.servers}
        servers = {"session": fleet.sessions, "compactor": [fleet.compactor], "memory": [fleet.memory], **backing}

        async def recover():
            """Every partition has an owner again, and writes are being acknowledged."""
            await fleet.ready()
            await replicas.owners()
            enough = record.history.acknowledged + 20
            await until(lambda: record.history.acknowledged >= enough)

        await record.history.open(replicas.call, shared)
        async with asyncio.TaskGroup() as load:
            for work in (record.history.write, record.history.write, record.history.write, record.history.read):
                load.create_task(work(replicas.call, shared, stop, pause=0.05))
            load.create_task(_agents(fleet, replace(_LOAD, rate=rate, seed=seed), record, stop))
            await recover()
            for wave in schedule(seed, rounds, together):
                hit = [(action, choice.choice(servers[target])) for action, target in wave]
                tell(", ".join(f"{action} {server.folder.name}" for action, server in hit))
                # Long enough, as a rule, for the others to give it up.
                await asyncio.gather(*(_fault(*each, session_timeout * choice.uniform(0.8, 1.6)) for each in hit))
                await recover()
            for server in [*fleet.members, *(chain(*backing.values()) if roll_stores else [])]:
                tell(f"restart {server.folder.name}")
                await asyncio.to_thread(server.kill, signal.SIGTERM)
                await _start(server)
                await recover()
            tell("let the load finish")
            stop.set()

        tell("read it all back")
        for session in [*shared, *(ledger.session for ledger in record.ledgers)]:
            record.logs[session] = await all_events(replicas.call, session)
        for user in {ledger.user for ledger in record.ledgers}:
            record.memories += await client.memories(user=user, history=True)
            for memory in await client.memories(user=user, types=["semantic"]):
                if not await _is_recalled(client, user, memory):
                    record.unrecalled.append(memory.text)
    return record


async def _agents(fleet, plan, record, stop):
    """One short run after another, each begun on time though the last may still wait for an outage to end.

    Only so many are unfinished at once, or a machine too slow for the rate would never catch up.
    """
    room = asyncio.Semaphore(_RUNS_AT_ONCE)

    async def run(seed):
        async with lorelog.aio.connect(fleet.address, memory=fleet.memory.address, timeout=_PATIENCE) as client:
            bench = Bench(client, replace(plan, seed=seed))
            await bench.offer()
            record.ledgers += bench.agents.ledgers
            record.errors += bench.meter.errors
            record.refusals += bench.meter.refusals
        room.release()

    async with asyncio.TaskGroup() as runs:
        seed = plan.seed * 1000
        while not stop.is_set():
            await room.acquire()
            runs.create_task(run(seed := seed + 1))
            await asyncio.wait([runs.create_task(stop.wait())], timeout=plan.seconds)


async def _fault(action, server, seconds):
    getattr(server, action)()
    await asyncio.sleep(seconds)
    if action == "pause":
        server.resume()
    else:
        await _start(server)


async def _start(server):
    server.start(wait=False)
    await (server.ready() if isinstance(server, Member) else asyncio.to_thread(server.wait_ready))


async def _is_recalled(client, user, memory):
    async def whole():
        found = await client.recall(memory.text, user=user, budget=2000)
        return None if found.partial else found

    return memory.id in [each.id for each in (await until(whole)).memories]
