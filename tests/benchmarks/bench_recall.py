"""Measures recall, embedded or on a Neo4j and a Weaviate that it starts.

python tests/benchmarks/bench_recall.py peer PYTHON [--cluster]     target: 3x as fast as mem0 (1x with --cluster)
python tests/benchmarks/bench_recall.py large [MEMORIES] [--cluster]    target at 100,000: p95 under 50 ms (75 ms)
python tests/benchmarks/bench_recall.py churn [USERS]                   target: Weaviate's memory and files level off

PYTHON is an interpreter with `pip install mem0ai onnxruntime "tokenizers<1" msgspec`. The texts and questions are
LoCoMo's, from the folder LORELOG_DATASETS.
"""

# ruff: noqa: E402
import asyncio
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import AsyncExitStack, ExitStack, contextmanager
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parents[2] / part) for part in ["tests", "ci", "fitting/ranking"]]

import corpus
import numpy as np
import pools

import lorelog
from lorelog_common import settings
from lorelog_common.clock import wall_clock
from lorelog_common.language.entities import entities
from lorelog_common.models import ModelSettings, minilm
from lorelog_memory.embedding.local import LocalEmbedder
from lorelog_memory.index.embedded import EmbeddedIndex
from lorelog_memory.recall.finder import flavour
from lorelog_memory.record.neo4j import open_neo4j
from lorelog_memory.record.sqlite import open_sqlite
from lorelog_memory.scope import Scope
from lorelog_memory.settings import Neo4jSettings
from servers import Neo4j, Weaviate
from support.deployments import ServerProcess, eventually
from support.recall import ask, claim, finding, new_user, open_weaviate, say

BUDGET = 1000


def people():
    return list(corpus.locomo(Path(os.environ["LORELOG_DATASETS"]) / "locomo.json"))


def spoken(person):
    return [turn.message for _, turns in person.sessions for turn in turns]


@contextmanager
def back_ends(folder, cluster):
    with ExitStack() as stack:
        servers = [stack.enter_context(kind(folder)) for kind in (Neo4j, Weaviate) if cluster]
        yield {name: value for server in servers for name, value in server.flags.items()}


@contextmanager
def connected(folder, flags):
    """In process when embedded, and over gRPC to a server of its own otherwise."""
    with ExitStack() as stack:
        if flags:
            server = ServerProcess(folder, "session", "memory", "compactor", **flags)
            folder = stack.enter_context(server.start(stderr=subprocess.DEVNULL)).address
        yield stack.enter_context(lorelog.connect(folder))


def timed(client, questions, clock=time.perf_counter):
    seconds = []
    for user, text in questions:
        began = clock()
        found = client.recall(text, user=user, budget=BUDGET)
        seconds.append(clock() - began)
        assert found.memories and not found.partial
    return seconds


def summary(seconds):
    cuts = statistics.quantiles(seconds, n=20)
    return f"p50 {cuts[9] * 1000:.1f} ms, p95 {cuts[18] * 1000:.1f} ms"


def peer(folder, flags, python):
    everyone = people()
    questions = [(person.user, probe.question) for person in everyone for probe in person.probes]
    random.Random(1).shuffle(questions)
    command = [python, Path(__file__).with_name("mem0_peer.py"), folder / "mem0"]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as mem0,
        connected(folder / "data", flags) as client,
    ):

        def tell(action, items):
            print(json.dumps([action, items]), file=mem0.stdin, flush=True)
            return json.loads(mem0.stdout.readline())

        tell("add", [(each.user, f"{said['name']}: {said['content']}") for each in everyone for said in spoken(each)])
        pools.write(client, everyone)
        ours, theirs = [], []
        for start in range(0, len(questions), 40):  # They take turns, so that both meet the same noise.
            ours += timed(client, questions[start : start + 40])
            theirs += tell("search", questions[start : start + 40])
    print(f"lorelog: {summary(ours)}\nmem0:    {summary(theirs)}")
    print(f"lorelog is {statistics.median(theirs) / statistics.median(ours):.1f}x as fast at p50")


class PairEmbedder(LocalEmbedder):
    """Fills a large scope quickly: the vector of two sentences together is the mean of theirs."""

    def __init__(self, sentences):
        super().__init__(ModelSettings())
        self._known = dict(zip(sentences, minilm(ModelSettings()).embed(sentences), strict=True))

    async def embed(self, texts):
        sums = [sum(self._known[part] for part in text.partition(": ")[2].split(" | ")) for text in texts]
        return [total / np.linalg.norm(total) for total in sums]


async def fill(folder, flags, everyone, count):
    said = [(turn["name"], part) for each in everyone for turn in spoken(each) for part in turn["content"].split(". ")]
    pick, scope = random.Random(1), Scope.of_user("default", "large")
    said = pick.sample([(name, part) for name, part in said if 40 < len(part) < 140 and "|" not in part], 2000)
    embedder, names = PairEmbedder([part for _, part in said]), {part: entities(part) for _, part in said}
    folder.mkdir()
    async with AsyncExitStack() as stack:
        if flags:
            record = await stack.enter_async_context(open_neo4j(settings.load(Neo4jSettings, flags)))
            await asyncio.to_thread(eventually, record.ready)
            index = await stack.enter_async_context(open_weaviate(flags, flavour(embedder), weaviate_prefix="Lorelog"))
        else:
            record = await stack.enter_async_context(open_sqlite(folder / "memory.db"))
            index = EmbeddedIndex(folder, flavour(embedder), 1 << 29)
            stack.push_async_callback(index.close)
        finder = await stack.enter_async_context(finding(record, index, embedder, wall_clock))
        for first in range(0, count, 500):
            claims = []
            for number in range(first, min(first + 500, count)):
                (name, one), (_, other) = pick.sample(said, 2)
                mentioned, day = [*names[one], *names[other]], -1500 + 1000 * number / count
                claims.append(claim(f"{name}: {one} | {other}", day=day, seq=number, subject=name, entities=mentioned))
            await say(record, scope, *claims)
            await finder.sync(scope)
        await finder.upkeep.apply_outbox()


def large(folder, flags, count="100000"):
    everyone = people()
    asyncio.run(fill(folder / "data", flags, everyone, int(count)))
    questions = [("large", probe.question) for person in everyone for probe in person.probes]
    questions, others = questions[::2], questions[1::2]
    with connected(folder / "data", flags) as client:
        print(f"first recall after a start: {timed(client, questions[:1])[0]:.2f} s")
        print(f"{int(count):,} memories: {summary(timed(client, questions))}", flush=True)
        if flags:
            time.sleep(45)  # The service is still publishing a change for each memory that was loaded.
            print(f"a minute later, on other questions: {summary(timed(client, others))}")
        else:
            print(
                f"CPU time, which a busy machine changes less: {summary(timed(client, questions, time.process_time))}"
            )


async def churn(folder, users="5000"):
    """Each user says three things and asks once. Linux only."""
    with Weaviate(folder) as weaviate:
        process = Path(f"/proc/{weaviate.servers[0].pid}")
        async with (
            open_sqlite(folder / "memory.db") as record,
            open_weaviate(weaviate.flags) as index,
            finding(record, index, clock=wall_clock) as finder,
            finder.upkeep.running(30),
        ):
            for number in range(1, int(users) + 1):
                await say(record, user := new_user(), "Ana plays the oboe", "Ana keeps bees", "Ana lives in Graz")
                await finder.sync(user)
                assert not (await ask(finder, user, "bees")).partial
                if number % max(1, int(users) // 10) == 0:
                    resident = int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20
                    print(
                        f"{number:>6,} users: {resident:,} MiB, {len(os.listdir(process / 'fd')):,} open files",
                        flush=True,
                    )


if __name__ == "__main__":
    name, *arguments = [word for word in sys.argv[1:] if word != "--cluster"] or [""]
    if name not in ("peer", "large", "churn"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        if name == "churn":
            asyncio.run(churn(Path(temporary), *arguments))
        else:
            with back_ends(Path(temporary), "--cluster" in sys.argv) as given:
                {"peer": peer, "large": large}[name](Path(temporary), given, *arguments)
