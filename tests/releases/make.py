"""Writes tests/releases/VERSION with the installed release. Run it once for each release, and never change the result.

    python tests/releases/make.py

Every name and sentence is invented. The events topic's records are those that a Kafka journal would send for the
folder's commits, so no broker is needed. It starts a Neo4j.
"""

import json
import shutil
import sys
import tempfile
from collections import defaultdict
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta, timezone
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[2] / "ci"))

import lorelog
from lorelog.sync.bridge import wait
from lorelog_app.copying.memory import copy_memory
from lorelog_app.copying.report import Report
from lorelog_common.topics import TopicName
from lorelog_common.topics.base import EVENTS, headers_for
from lorelog_common.topics.sqlite import SqliteTopic
from lorelog_session.journal import SqliteJournal
from lorelog_session.kafka import records
from servers import Neo4j
from support import releases
from support.conversations import assistant, calling, user
from support.deployments import FakeClock, eventually, hosting
from support.model_server import completion, model_server
from support.transcripts import refund

BEGAN = datetime(2025, 3, 1, 9, tzinfo=UTC)
"""In the past, so that whoever opens the stores finds that time has gone by."""


class Crash(BaseException):
    """Leaves a step in doubt."""


@contextmanager
def recording():
    """Gives the batches that are sent to each topic meanwhile."""
    sent, origins, publish = defaultdict(list), {}, SqliteTopic.publish
    sent[EVENTS] += [[records.identity(1, "0" * 32)], [records.claim(1)], [records.fence(1)], [records.claim(2)]]

    async def on_commit(_, changes):
        offset = sum(map(len, sent[EVENTS]))
        origins.update({(log.incarnation, event.seq): offset for log, event in changes.added})
        added = [records.event(log, event, offset) for log, event in changes.added]
        removed = [records.tombstone((whose, seq, origins[whose, seq])) for whose, seq, _ in changes.removed]
        sent[EVENTS] += filter(None, [added, removed])

    async def on_publish(topic, batch):
        await publish(topic, batch)
        for record in batch:
            headers = [(name, text.encode()) for name, text in headers_for(topic._name, record).items()]
            sent[topic._name].append([(record.key.encode(), record.value, headers)])

    with patch.object(SqliteJournal, "write", on_commit), patch.object(SqliteTopic, "publish", on_publish):
        yield sent
    sent[EVENTS].append([records.tick()])


def talk(client, id, *messages, user="ana"):
    session = client.session(id, user=user, agent="shop")
    session.extend(messages)
    return session


def remember(client):
    in_tokyo = BEGAN.astimezone(timezone(timedelta(hours=9)))
    spring = lorelog.Entry(user("I live in Porto. I prefer aisle seats."), said_at=in_tokyo - timedelta(days=30))
    talk(client, "spring", spring).complete(wait=True)
    talk(client, "summer", user("I moved to Graz yesterday.")).complete(wait=True)
    talk(client, "refund", *refund()).complete(wait=True)
    talk(client, "erased", user("I play the theremin."), user="eve").complete(wait=True)
    client.forget(user="eve")

    client.pin(client.correct(client.remember("Ravi plays the oboe.", user="ana").id, "Ravi plays the bassoon.").id)
    client.remember("Ana is on the gold plan.", user="ana", attribute="plan", value="gold", id="crm-1")
    client.remember("Deploys need two approvals.", user="ana", convention=True, heading="Deploys")
    skill = client.remember("How to ship a release.", user="ana", name="ship", steps="1. Test\n2. Tag")
    client.promote(skill.id, agent="support")
    client.keep_types(["procedural"], agent="support")
    client.store.put(("users", "ana", "notes"), "seat", {"text": "Aisle, near the front", "uses": 3})
    client.store.put(("limits",), "exact", {"z": 2**70, "a": 1.0, "text": "\0\ud83d 東京"})


def work(client):
    """A session that is still open, with nearly every kind of event, and a fork of it."""
    trip = client.session("trip", user="ana", agent="travel", lifetime=None, state={"plan": ["quote", "pay"]})
    trip.append(user("Never book a red-eye."), id="ask-1", pin=True)
    trip.append(user("Is the kettle in stock?") | {"z": 2**70, "a": 1.0, "odd": "\0\ud83d 東京"})
    trip.set("form", {"seats": 1}, schema={"type": "object", "required": ["seats"]})
    trip.set("code", "hidden-word", private=True)
    trip.extend([lorelog.Data("example", "cursor", {"at": 1})])
    quoted = trip.checkpoint("quoted")
    trip.set("form", {"seats": 4})
    trip.append(user("Make that four."))
    trip.rollback("quoted")

    def crash():
        raise Crash

    with trip.run() as run:
        run.context(system="You book flights.", recall=200)
        run.append(calling("c1", sku=7))
        (call,) = run.pending_calls()
        run.tool_result(call, run.step(call.name, lambda sku: {"left": 3}, args=call.arguments, key=call.key))
        run.step("pay", lambda euros: {"receipt": 1}, args={"euros": 180}, writes="fare/7")
        with run.stream() as reply:
            reply.write("Booked.")
        with suppress(Crash):
            run.step("mail", crash)
    trip.steer("Use euros.")
    trip.summarize("She asked about a kettle.", through=quoted)
    trip.fork(at=quoted, name="cheaper").append(assistant("There is a train, too."))

    secret = client.remember("Ben collects zeppelin stamps.", user="ben")
    notes = client.session("notes", user="ben", lifetime=None)
    notes.append(user("Which stamps do I collect?"))
    assert notes.context(recall=200).memory_ids == [secret.id]
    client.forget(memory=secret.id)


def fill(folder):
    """Gives what the folder holds. It ends with a record waiting in each queue, as after a sudden stop."""
    clock = FakeClock()
    clock.advance((BEGAN - datetime.now(UTC)).total_seconds())

    @contextmanager
    def serving(*names, **flags):
        with hosting(folder, names, clock, **flags) as host, lorelog.connect(host.address) as client:
            yield host, client

    def wait_for(host, topic):
        eventually(lambda: any(wait(host.topics[topic].lag("waiting")).values()))

    with serving("session", "memory", "compactor") as (_, client):
        remember(client)
        work(client)
        held = {"memories": releases.memory_contents(client, "ana"), "store": releases.store_contents(client)}
    with model_server() as model:
        model.answer = lambda _: completion("not JSON")
        with serving("session", "compactor", llm_url=model.url, llm_model="mock") as (_, client):
            failed = talk(client, "failed", user("I am allergic to walnuts."), user="cem")
            failed.complete()
            eventually(lambda: failed.info().failed_hand_offs)
    with serving("session", "compactor") as (host, client):
        talk(client, "extracted", user("I work at Norvik."), user="dora").complete()
        wait_for(host, TopicName.EXTRACTED)
    with serving("session") as (host, client):
        talk(client, "handed-off", user("I live in Tartu."), user="finn").complete()
        wait_for(host, TopicName.HAND_OFFS)
        sessions = {
            info.id: releases.session_contents(client.get_session(info.id), info.head) for info in client.sessions()
        }
    return held | {"sessions": sessions}


def add_graph(out):
    """The folder's memory, as Neo4j holds it after `lorelog copy`."""
    with tempfile.TemporaryDirectory() as temporary, Neo4j(Path(temporary) / "neo4j") as neo4j:
        source = shutil.copytree(out / "folder", Path(temporary) / "source")
        with (
            hosting(source, ["memory"]) as old,
            hosting(Path(temporary) / "target", ["memory"], **neo4j.flags) as new,
            lorelog.connect(old.address) as reader,
            lorelog.connect(new.address) as writer,
        ):
            wait(copy_memory(reader.aio.rpc, writer.aio.rpc, report := Report(), lambda *_: None))
            assert report.claims and not report.problems, report
        releases.write_graph(out / "graph.json", neo4j.flags)


def main():
    out = Path(__file__).parent / version("lorelog")
    if out.exists():
        sys.exit(f"{out} exists. What a release has written must stay as it is.")
    with tempfile.TemporaryDirectory() as temporary:
        with recording() as sent:
            held = fill(Path(temporary))
        shutil.copytree(temporary, out / "folder", ignore=shutil.ignore_patterns("*.lock", "locks", "*.contact"))
    (out / "topics").mkdir()
    for name, batches in sent.items():
        releases.write_batches(out / "topics" / f"{name}.jsonl", batches)
    (out / "contents.json").write_text(json.dumps(held) + "\n")
    add_graph(out)


if __name__ == "__main__":
    main()
