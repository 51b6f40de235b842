"""What any release has written is read whole. make.py tells what the stores hold."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

import lorelog
from lorelog.sync.bridge import wait
from lorelog.v1.changes_pb2 import MemoryChange
from lorelog.v1.topics_pb2 import DeadLetter, ExtractedRecord, HandOffRecord, SessionRecord
from lorelog_app.cli.root import root
from lorelog_common.topics import Record, TopicName
from lorelog_common.topics.base import EVENTS, TYPE_HEADER
from lorelog_session.kafka.index import Index
from lorelog_session.placement import STORE_FILE
from lorelog_session.settings import SessionSettings
from servers import Neo4j
from support import releases
from support.backends import running
from support.conversations import user
from support.deployments import eventually, hosting

TYPES = {
    EVENTS: SessionRecord,
    TopicName.HAND_OFFS: HandOffRecord,
    TopicName.EXTRACTED: ExtractedRecord,
    TopicName.CHANGES: MemoryChange,
    TopicName.DEAD_LETTERS: DeadLetter,
}


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def held(release):
    return json.loads((release / "contents.json").read_text())


@pytest.fixture
def folder(release, tmp_path):
    return shutil.copytree(release / "folder", tmp_path / "data")


@pytest.fixture
def client(folder):
    with lorelog.connect(folder) as client:
        yield client


@pytest.fixture(params=["folder", "events topic"])
def sessions(request, release, tmp_path):
    """A client of the session service alone, on the stored file or on an index rebuilt from the topic."""
    if request.param == "folder":
        folder = request.getfixturevalue("folder")
    else:
        folder = tmp_path
        with closing(Index(folder / STORE_FILE, SessionSettings())) as index, index.store.transaction():
            for batch in releases.read_batches(release / "topics" / f"{EVENTS}.jsonl"):
                index.fold(batch)
            assert index.doomed(1) == []
    with hosting(folder, ["session"]) as host, lorelog.connect(host.address) as client:
        yield client


@pytest.fixture(params=["folder", "neo4j"])
def record(request, release, tmp_path):
    """A client of the memory service, on the stored file or on the stored graph."""
    if request.param == "folder":
        yield request.getfixturevalue("client")
        return
    with running(Neo4j, tmp_path / "neo4j") as neo4j:
        releases.load_graph(release / "graph.json", neo4j.flags)
        with hosting(tmp_path / "data", ["memory"], **neo4j.flags) as host, lorelog.connect(host.address) as client:
            yield client


def records_of(release, topic):
    return [record for batch in releases.read_batches(release / "topics" / f"{topic}.jsonl") for record in batch]


def assert_holds(found, held):
    """A later release may add fields."""
    if isinstance(held, dict):
        for name, value in held.items():
            assert_holds(found[name], value)
    elif isinstance(held, list):
        for pair in zip(found, held, strict=True):
            assert_holds(*pair)
    else:
        assert (type(found), found) == (type(held), held)


def test_every_session_is_as_it_was(sessions, held):
    assert {info.id for info in sessions.sessions()} == held["sessions"].keys()
    for id, contents in held["sessions"].items():
        found = releases.session_contents(sessions.get_session(id), len(contents["events"]))
        assert_holds(found, contents)
        assert json.dumps([found["messages"], found["state"]]) == json.dumps([contents["messages"], contents["state"]])


def test_an_open_session_goes_on_from_where_it_stopped(sessions):
    trip = sessions.get_session("trip")
    assert trip.append(user("Never book a red-eye."), id="ask-1", pin=True) == trip.events(kinds="message")[0].seq
    assert [step.key for step in trip.resume().in_doubt] == ["mail"]
    with pytest.raises(lorelog.InvalidInputError, match="seats"):
        trip.set("form", {})
    with trip.run() as run:
        assert run.step("pay", pytest.fail, args={"euros": 180}, writes="fare/7") == {"receipt": 1}
        sent = json.dumps(run.context(system="You book flights.").request)
    assert all(text in sent for text in ("Never book a red-eye.", "She asked about a kettle.", "Booked.", "Use euros."))
    assert "hidden-word" not in sent and "Make that four." not in sent
    trip.rollback("quoted")
    assert trip.messages() == sessions.get_session("trip~cheaper").messages()[:-1]


def test_every_memory_and_value_is_as_it_was_and_can_be_superseded(record, held):
    assert {memory["type"] for memory in held["memories"].values()} == set(lorelog.memories.TYPES)
    assert_holds(releases.memory_contents(record, "ana"), held["memories"])
    assert_holds(releases.store_contents(record), held["store"])
    assert record.skill("ship", user="ben", agent="support").steps == "1. Test\n2. Tag"
    assert record.kept_types(agent="support") == ["procedural"]
    assert "Graz" in eventually(lambda: record.recall("Where does she live?", user="ana").text)
    latest = record.remember("Ana lives in Oslo.", user="ana", attribute="residence", value="Oslo")
    assert [memory.value.lower() for memory in record.memory_history(latest.id)] == ["porto", "graz", "oslo"]
    assert record.memories(user="eve", history=True) == record.memories(user="ben", history=True) == []


@pytest.mark.parametrize("reindexed", [False, True])
def test_the_stored_index_recalls_and_ids_are_still_known(folder, reindexed):
    if reindexed:
        assert CliRunner().invoke(root, ["reindex", "--at", str(folder)]).exit_code == 0
    with lorelog.connect(folder) as client:
        found = client.recall("Where does she live?", user="ana")
        assert "Graz" in found.text and "Porto" not in found.text and not found.partial
        assert not client.remember_all(
            [lorelog.Statement("Ana is on the gold plan.", attribute="plan", value="gold", id="crm-1")], user="ana"
        ).added


def test_what_waited_in_each_queue_becomes_memory(client, folder):
    assert client.get_session("failed").info().failed_hand_offs == 1
    assert CliRunner().invoke(root, ["topics", "replay", "--at", str(folder)]).exit_code == 0
    for name, word in {"cem": "walnuts", "dora": "Norvik", "finn": "Tartu"}.items():
        assert word in eventually(lambda name=name: client.memories(user=name))[0].text


@pytest.mark.parametrize("topic", TYPES)
def test_every_field_of_every_record_is_known(release, topic):
    name = TYPES[topic].DESCRIPTOR.full_name.encode()
    typed = [record for record in records_of(release, topic) if (TYPE_HEADER, name) in record.headers]
    assert typed
    for record in typed:
        message = TYPES[topic].FromString(record.value)
        message.DiscardUnknownFields()
        assert message.ByteSize() == len(record.value)


def test_extracted_records_give_the_same_memories_again(release, held, tmp_path):
    extracted = [
        Record(record.key.decode(), record.value, {name: text.decode() for name, text in record.headers})
        for record in records_of(release, TopicName.EXTRACTED)
    ]
    with hosting(tmp_path, ["memory"]) as host, lorelog.connect(host.address) as client:
        wait(host.topics[TopicName.EXTRACTED].publish(extracted))
        eventually(lambda: client.memories(user="dora"))
        said = {id: memory for id, memory in held["memories"].items() if memory["sources"][0]["session_id"]}
        assert said
        eventually(lambda: releases.memory_contents(client, "ana").keys() == said.keys())
        assert_holds(releases.memory_contents(client, "ana"), said)
