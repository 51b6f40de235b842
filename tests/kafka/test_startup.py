"""What stops a start, and what the message says."""

import pytest
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

import lorelog
from lorelog.errors import SetupError
from lorelog_common.topics.kafka import admin as lorelog_admin
from lorelog_session.kafka.startup import reachable
from servers import free_port
from support.deployments import eventually, hosting


@pytest.fixture
def admin(kafka):
    return AdminClient({"bootstrap.servers": kafka["kafka"]})


@pytest.fixture
def topic(flags):
    return flags["topic_prefix"] + "session.events"


def start(folder, flags, names=("session",)):
    with hosting(folder, names, **flags) as host, lorelog.connect(host.address) as client:
        eventually(lambda: host.ready("session"))
        return client.session("trip").head()


def partitions(admin, topic):
    found = admin.list_topics(timeout=30).topics.get(topic)
    return len(found.partitions) if found else 0


def test_an_unsafe_topic_is_refused_with_its_settings(tmp_path, flags, admin, topic):
    admin.create_topics([NewTopic(topic, 2, 1)])[topic].result()
    eventually(lambda: partitions(admin, topic))
    with pytest.raises(SetupError, match=r"cleanup\.policy is delete and must be compact.*flush\.messages=1"):
        start(tmp_path, flags)


def test_a_topic_that_was_deleted_is_refused_whether_or_not_it_is_made_again(tmp_path, flags, admin, topic):
    start(tmp_path / "old", flags)
    admin.delete_topics([topic])[topic].result()
    eventually(lambda: not partitions(admin, topic))
    with pytest.raises(SetupError, match="deleted and made again"):
        start(tmp_path / "old", flags)
    assert not partitions(admin, topic)
    start(tmp_path / "new", flags)
    with pytest.raises(SetupError, match="deleted and made again"):
        start(tmp_path / "old", flags)


def test_added_partitions_are_refused_even_with_no_index(tmp_path, flags, admin, topic):
    start(tmp_path / "old", flags)
    admin.create_partitions([NewPartitions(topic, 3)])[topic].result()
    eventually(lambda: partitions(admin, topic) == 3)
    with pytest.raises(SetupError, match="made with 2 partitions and now has 3"):
        start(tmp_path / "new", flags)


def test_a_folder_with_embedded_sessions_refuses_kafka(tmp_path, flags):
    start(tmp_path, {})
    with pytest.raises(SetupError, match="lorelog copy"):
        start(tmp_path, flags)


def test_a_replicas_folder_refuses_to_serve_without_kafka(tmp_path, flags):
    with hosting(tmp_path, ["session"], **flags) as host, lorelog.connect(host.address) as client:
        client.session("trip")
    with pytest.raises(SetupError, match="--kafka"):
        lorelog.connect(tmp_path)
    assert not (tmp_path / "sessions.db").exists()


def test_a_session_timeout_that_the_broker_refuses_names_its_flag(tmp_path, flags):
    with pytest.raises(SetupError, match="--kafka-session-timeout"):
        start(tmp_path, {**flags, "kafka_session_timeout": 0.1})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "no answer from Kafka at 127.0.0.1"),
        ({"kafka": "kafka://127.0.0.1:port"}, "--kafka must be HOST:PORT"),
        ({"kafka_sasl_user": "lorelog"}, "go together"),
        ({"kafka_tls_ca": "missing.pem"}, "cannot load --kafka-tls-ca"),
    ],
)
def test_a_wrong_address_or_credential_is_named(tmp_path, monkeypatch, given, message):
    monkeypatch.setattr(lorelog_admin, "START_SECONDS", 1)
    with pytest.raises(SetupError, match=message):
        start(tmp_path, {"kafka": f"127.0.0.1:{free_port()}", **given})


def test_a_second_sqlite_memory_service_is_refused(tmp_path, flags):
    with hosting(tmp_path / "first", ["memory"], **flags), pytest.raises(SetupError, match=r"(?i)memory"):
        start(tmp_path / "second", flags, ["memory"])


async def test_a_replica_on_every_interface_advertises_the_one_that_leads_to_kafka():
    broker = "127.0.0.1", free_port()
    assert await reachable("0.0.0.0:7070", broker) == "127.0.0.1:7070"
    assert await reachable("pod-3.lorelog:7070", broker) == "pod-3.lorelog:7070"
