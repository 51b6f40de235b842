"""Another team's consumer: confluent-kafka, with classes that it generates from protos/ and none of lorelog's code."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import lorelog
from lorelog.sync.bridge import wait
from lorelog.v1 import session_pb2 as rpc
from support.deployments import hosting
from support.history import all_events

ROOT = Path(__file__).parents[2]

READ_TO_THE_END = """
import json, sys
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition
from lorelog.v1.topics_pb2 import SessionRecord
import lorelog
assert not hasattr(lorelog, "connect")

consumer = Consumer({"bootstrap.servers": sys.argv[1], "group.id": "outside", "enable.partition.eof": True})
consumer.assign([TopicPartition(sys.argv[2], partition, OFFSET_BEGINNING) for partition in (0, 1)])
ended = set()
while len(ended) < 2:
    message = consumer.poll()
    if message.error():
        assert message.error().code() == KafkaError._PARTITION_EOF, message.error()
        ended.add(message.partition())
        continue
    headers = {name: value.decode() for name, value in message.headers()}
    assert headers["lorelog-version"] == "1"
    if headers["lorelog-type"] == "lorelog.v1.SessionRecord":
        record = SessionRecord.FromString(message.value())
        assert headers["lorelog-event"] == record.event.WhichOneof("body")
        print(json.dumps([record.session_id, record.event.SerializeToString().hex(), message.key().decode()]))
"""


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    """A command that runs Python with the generated classes in place of lorelog."""
    folder = tmp_path_factory.mktemp("generated")
    protos = [str(path.relative_to(ROOT)) for path in ROOT.glob("protos/lorelog/v1/*.proto")]
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", "-Iprotos", f"--python_out={folder}", *protos], cwd=ROOT, check=True
    )
    (folder / "lorelog" / "__init__.py").touch()
    return lambda *arguments: subprocess.Popen(
        [sys.executable, *arguments], env={"PYTHONPATH": str(folder)}, cwd=folder, stdout=subprocess.PIPE, text=True
    )


@pytest.fixture
def client(tmp_path, flags):
    with hosting(tmp_path, ["session"], **flags) as host, lorelog.connect(host.address) as client:
        yield client


def test_it_reads_exactly_the_events_that_the_service_returns(client, flags, outside):
    for name in ("trip", "order", "ticket", "ünïcode"):
        session = client.session(name, user="ana", state={"plan": [1, 2]})
        session.append({"role": "user", "content": "NUL \0, a lone \ud800", "big": 2**80}, id="once")
        session.append({"role": "user", "content": "NUL \0, a lone \ud800", "big": 2**80}, id="once")
        session.checkpoint("here")
        session.extend([{"role": "assistant", "content": "long " * 5000}] * 3)
        with session.run() as run:
            run.step("quote", lambda: 42)
            with run.stream() as reply:
                reply.write("Booked")
        session.fork(name="branch").append({"role": "user", "content": "otherwise"})
        session.rollback("here")
        session.complete()

    with outside("-c", READ_TO_THE_END, flags["kafka"], flags["topic_prefix"] + "session.events") as consumer:
        read = [json.loads(line) for line in consumer.stdout]
    assert consumer.returncode == 0
    assert len({key for *_, key in read}) == len(read)
    assert not [key for name, _, key in read if name in key]

    sessions = wait(client.aio.rpc.call(rpc.ListSessionsRequest(), rpc.ListSessionsResponse)).sessions
    assert len(sessions) == 8 and {name for name, *_ in read} == {session.id for session in sessions}
    for session in sessions:
        own = wait(all_events(client.aio.rpc.call, session.id))[session.forked_at :]
        assert [event for name, event, _ in read if name == session.id] == [e.SerializeToString().hex() for e in own]


def test_the_example_prints_messages_and_erasures(client, flags, outside):
    client.session("trip").append({"role": "user", "content": "Hello"})
    erased = wait(client.aio.rpc.call(rpc.EraseSessionRequest(session_id="trip"), rpc.EraseSessionResponse))
    example = ROOT / "examples" / "events_consumer.py"
    with outside(example, flags["kafka"], flags["topic_prefix"] + "session.events") as consumer:
        try:
            printed = [json.loads(consumer.stdout.readline()) for _ in range(2)]
        finally:
            consumer.terminate()
    assert printed == [
        {"session": "trip", "seq": 2, "message": {"role": "user", "content": "Hello"}},
        {"erased": erased.sessions[0].incarnation},
    ]
