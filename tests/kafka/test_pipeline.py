"""Hand-offs, extracted records and dead letters, from end to end."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

import lorelog
from lorelog.errors import CompactionFailedError
from lorelog.sync.bridge import wait
from lorelog_app.cli.root import root
from lorelog_common.settings import flag
from lorelog_common.topics import TopicName, open_topics
from servers import free_port
from support.deployments import eventually, hosting
from support.model_server import keep_everything, model_server


@pytest.fixture
def model():
    with model_server() as server:
        yield server


def llm(model):
    return {"llm_url": model.url, "llm_model": "mock"}


def hang_on_poison(model):
    model.answer = lambda request: model.hang() if "poison" in json.dumps(request) else keep_everything(request)


def topics_command(*arguments, **flags):
    result = CliRunner().invoke(root, ["topics", *arguments, *(f"{flag(k)}={v}" for k, v in flags.items())])
    return result.exit_code, result.output


def tell(client, user, text):
    session = client.session(f"{user}-chat", user=user)
    session.append({"role": "user", "content": text})
    return session


def test_memory_that_was_down_for_longer_than_its_topics_retention_still_gets_everything(tmp_path, flags, model):
    flags = {**flags, **llm(model), "kafka_retention": 1, "resend_after": 1, "kafka_session_timeout": 30}
    memory = f"127.0.0.1:{free_port()}"

    async def published_and_expired():
        async with open_topics(tmp_path, flags) as topics:
            partitions = topics[TopicName.EXTRACTED]._partitions
            starts = [await partition.start() for partition in partitions]
            return sum(starts) >= 3 and starts == [await partition.end() for partition in partitions]

    with (
        hosting(tmp_path / "a", ["session", "compactor"], memory_at=memory, **flags) as host,
        lorelog.connect(host.address, memory=memory) as client,
    ):
        sessions = {user: tell(client, user, f"I keep {len(user)} hives.") for user in ("ana", "benno", "cecilia")}
        for session in sessions.values():
            session.complete()
        eventually(lambda: wait(published_and_expired()), every=0.3)
        with hosting(tmp_path / "b", ["memory"], listen=memory, session_at=host.address, **flags):
            for user, session in sessions.items():
                session.complete(wait=True, timeout=120)
                assert [f"{len(user)} hives" in each.text for each in client.memories(user=user)] == [True]


def test_a_session_that_hangs_its_extractor_holds_up_no_other(tmp_path, flags, model):
    hang_on_poison(model)
    # With one partition, every other hand-off is behind the one that hangs.
    flags = {**flags, **llm(model), "kafka_partitions": 1, "kafka_session_timeout": 30, "extract_timeout": 3600}
    with hosting(tmp_path, **flags) as host, lorelog.connect(host.address) as client:
        stuck = tell(client, "mal", "I collect poison ivy.")
        stuck.complete()
        eventually(lambda: "poison" in json.dumps(model.requests))
        tell(client, "ben", "I keep goats.").complete(wait=True, timeout=120)
        assert client.memories(user="ben") and stuck.info().pending_hand_offs


def test_a_session_that_hangs_its_extractor_becomes_a_dead_letter_and_is_replayed(tmp_path, flags, model):
    hang_on_poison(model)
    flags = {**flags, "kafka_partitions": 1, "kafka_session_timeout": 30}
    with hosting(tmp_path, **flags, **llm(model), extract_timeout=1) as host, lorelog.connect(host.address) as client:
        tell(client, "ana", "I keep bees.").complete(wait=True)
        stuck = tell(client, "mal", "I collect poison ivy.")
        with pytest.raises(CompactionFailedError, match="no answer"):
            stuck.complete(wait=True)

        status, output = topics_command("dead-letters", "--json", **flags)
        assert (status, [letter["session"] for letter in json.loads(output)]) == (0, ["mal-chat"])
        model.answer = keep_everything
        assert topics_command("replay", **flags) == (0, "Replayed 1 dead letter.\n")
        eventually(lambda: client.memories(user="mal") and not stuck.info().failed_hand_offs)
        assert topics_command("dead-letters", "--json", **flags) == (0, "[]\n")


def test_compactors_share_the_work(tmp_path, flags, model):
    flags = {**flags, "kafka_partitions": 4, "kafka_session_timeout": 30}
    with (
        model_server() as other,
        hosting(tmp_path / "a", **flags, **llm(model)) as host,
        hosting(tmp_path / "b", ["compactor"], session_at=host.address, memory_at=host.address, **flags, **llm(other)),
        lorelog.connect(host.address) as client,
        ThreadPoolExecutor(8) as pool,
    ):
        users = (f"user{number}" for number in range(10_000))

        def both_have_worked():
            batch = [next(users) for _ in range(8)]
            list(pool.map(lambda user: tell(client, user, "I keep bees.").complete(wait=True), batch))
            assert all(client.memories(user=user) for user in batch)
            return model.requests and other.requests

        eventually(both_have_worked)


def test_a_folders_dead_letters_are_listed_and_replayed(tmp_path, model):
    hang_on_poison(model)
    with lorelog.connect(tmp_path, settings={**llm(model), "extract_timeout": 1}) as client:
        stuck = tell(client, "mal", "I collect poison ivy.")
        with pytest.raises(CompactionFailedError):
            stuck.complete(wait=True)
        assert "mal-chat" in topics_command("dead-letters", at=tmp_path)[1]
        assert {"topic": "dead-letters", "group": "replay", "waiting": 1} in json.loads(
            topics_command("lag", "--json", at=tmp_path)[1]
        )
        model.answer = keep_everything
        assert topics_command("replay", at=tmp_path) == (0, "Replayed 1 dead letter.\n")
        eventually(lambda: client.memories(user="mal"))


def test_the_command_creates_checks_and_follows(tmp_path, flags):
    status, output = topics_command("check", **flags)
    assert status == 1 and "missing" in output
    status, output = topics_command("lag", **flags)
    assert status == 1 and "--topic-prefix" in output
    status, output = topics_command("create", "--json", **flags)
    assert (status, [(each["partitions"], each["problems"]) for each in json.loads(output)]) == (0, [(2, [])] * 5)
    with hosting(tmp_path, ["session"], **flags) as host, lorelog.connect(host.address) as client:
        tell(client, "ana", "Grüß dich")
    assert topics_command("check", **flags)[0] == 0
    status, output = topics_command("follow", "session.events", "--once", **flags)
    created, message = (json.loads(line)["value"] for line in output.splitlines())
    assert (created["session_id"], created["event"]["created"]["user"]) == ("ana-chat", "ana")
    assert json.loads(message["event"]["json"])["content"] == "Grüß dich"


def test_the_command_creates_no_folder(tmp_path):
    status, output = topics_command("lag", at=tmp_path / "typo")
    assert (status, "there are no topics" in output, (tmp_path / "typo").exists()) == (1, True, False)
