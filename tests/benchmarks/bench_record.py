"""Times the record alone: applying claims, the read that recall makes, and erasing a user.

    python tests/benchmarks/bench_record.py [CLAIMS]

It runs on SQLite, and on Neo4j too if LORELOG_TEST_NEO4J is set: `eval "$(ci/stack up neo4j --test)"`. Records have 50
claims, for one user. One in ten repeats or replaces an attribute. Each figure is given for the first and the last tenth
of the run, so that growth shows.
"""

import asyncio
import json
import os
import random
import statistics
import sys
import tempfile
import time
import uuid
from pathlib import Path

from lorelog.v1.claims_pb2 import Claim, Source
from lorelog.v1.events_pb2 import HandOff, Range
from lorelog.v1.topics_pb2 import ExtractedRecord
from lorelog_memory import ledger
from lorelog_memory.intake import apply
from lorelog_memory.record import Selection
from lorelog_memory.record.neo4j import open_neo4j
from lorelog_memory.record.sqlite import open_sqlite
from lorelog_memory.rpcs.forgetting import BATCH
from lorelog_memory.scope import Scope
from lorelog_memory.settings import Neo4jSettings

PER_RECORD = 50
WARM_UP = 1000


def extracted(scope, number, claims, dice):
    made = []
    for seq in range(1, PER_RECORD + 1):
        names = [f"Name{dice.randrange(claims // 10)}" for _ in range(2)]
        text = f"Ana met {names[0]} and {names[1]} to talk about {uuid.UUID(int=dice.getrandbits(128))} over lunch."
        source = Source(seq=seq, quote=text, said_at_us=(1_700_000_000 + number * PER_RECORD + seq) * 10**6)
        made.append(Claim(type=1, text=text, subject="ana", entities=names, source=source))
        if seq % 10 == 0:
            attribute, value = f"attribute {dice.randrange(claims // 100)}", str(dice.randrange(3))
            made[-1].MergeFrom(Claim(attribute=attribute, value=value, single_valued=True))
    hand_off, name = HandOff(range=Range(first=1, last=PER_RECORD)), f"s{number}"
    return ExtractedRecord(
        tenant=scope.tenant, user=scope.name, session_id=name, incarnation=name, hand_off=hand_off, claims=made
    )


async def gather_ms(record, scope, dice):
    ids, millis = [memory.id for memory in await record.select(scope, Selection(), 2000)], []
    for _ in range(100):
        hits = dice.sample(ids, min(100, len(ids)))
        start = time.perf_counter()
        await record.gather(scope, hits, seeds=hits[:10], window=2, links=30)
        millis.append(1000 * (time.perf_counter() - start))
    return round(statistics.median(millis), 1)


async def erase(record, scope):
    async def batch(tx):
        await tx.lock(scope)
        page = await tx.scan_evidence(scope, BATCH, after)
        await ledger.erase(tx, scope, page)
        return page[-1].id if page else None

    after = ""
    while after is not None:
        after = await record.write(batch)
    await record.scrub()


async def measure(record, claims):
    dice, scope = random.Random(0), Scope.of_user(uuid.uuid4().hex, "ana")
    count, seconds, reads = claims // PER_RECORD, [], []
    for number in range(count):
        given = extracted(scope, number, claims, dice)
        start = time.perf_counter()
        await apply(record, given)
        seconds.append(time.perf_counter() - start)
        if number + 1 in (count // 10, count):
            reads.append(await gather_ms(record, scope, dice))
    start = time.perf_counter()
    await erase(record, scope)
    tenths = seconds[: count // 10], seconds[-(count // 10) :]
    return {
        "claims_per_s": [round(PER_RECORD / statistics.mean(tenth)) for tenth in tenths],
        "gather_ms_p50": reads,
        "erase_s": round(time.perf_counter() - start, 1),
    }


async def main(claims):
    with tempfile.TemporaryDirectory() as folder:
        records = {"sqlite": open_sqlite(Path(folder, "memory.db"))}
        if url := os.environ.get("LORELOG_TEST_NEO4J"):
            password = os.environ["LORELOG_TEST_NEO4J_PASSWORD"]
            records["neo4j"] = open_neo4j(Neo4jSettings(url, neo4j_password=password, neo4j_timeout=60))
        for name, opening in records.items():
            async with opening as record:
                await measure(record, WARM_UP)
                print(json.dumps({"record": name, "claims": claims} | await measure(record, claims)), flush=True)


if __name__ == "__main__":
    asyncio.run(main(max(WARM_UP, int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)))
