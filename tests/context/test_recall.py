"""Memories in a context, with the real memory service."""

from datetime import UTC, datetime

import lorelog
from support.conversations import user
from support.deployments import hosting
from support.provider import Provider
from support.provider_rules import extends


def turn(session, provider, said):
    session.append(user(said))
    context = session.context(format="anthropic", system="Be brief.", recall=300, recall_timeout=120)
    session.extend(provider.message("anthropic", context.request))
    return context


def test_memories_are_appended_once_survive_a_restart_and_go_when_forgotten(tmp_path):
    provider = Provider()
    with lorelog.connect(tmp_path) as client:
        client.remember("Ana prefers aisle seats.", user="ana", type="preference")
        client.remember("Bo prefers window seats.", user="bo", type="preference")
        first = turn(client.session("trip", user="ana"), provider, "Hello.")
        assert "aisle seats" in str(first.messages) and "window" not in str(first.messages)

    with lorelog.connect(tmp_path) as client:
        session = client.session("trip", user="ana")
        locker = client.remember("Ana's locker is QX-7731.", user="ana", type="semantic")
        second = turn(session, provider, "Which locker is mine?")
        assert extends(second.request, first.request) and second.request["system"] == "Be brief."
        assert "QX-7731" in str(second.messages[-1]) and str(second.messages).count("aisle seats") == 1

        fork = session.fork()
        client.forget(memory=locker.id)
        for each in (session, fork):
            third = turn(each, provider, "Which locker is mine?")
            assert third.boundary == "erasure" and "aisle seats" in str(third.messages)
            assert "QX-7731" not in str(third.request)
            assert not any(b"QX-7731" in event.raw.SerializeToString() for event in each.events())


def test_what_was_rolled_back_is_not_recalled_before_memory_has_withdrawn_it(tmp_path):
    with lorelog.connect(tmp_path) as client:
        session = client.session("trip", user="ana")
        session.checkpoint("start")
        session.append(user("I live in Quito."))
        session.hand_off(wait=True)

    with hosting(tmp_path, ["session", "memory"]) as host, lorelog.connect(host.address) as client:  # no compactor
        session = client.session("trip", user="ana")
        session.rollback("start")
        assert "Quito" not in str(turn(session, Provider(), "Where do I live?").messages)
        assert "Quito" in str(turn(client.session("other", user="ana"), Provider(), "Where do I live?").messages)


def test_a_recalled_line_says_when_its_memory_expires(tmp_path):
    with lorelog.connect(tmp_path) as client:
        client.remember("Ana's locker is QX-7731.", user="ana", expires=datetime(2100, 5, 3, 9, tzinfo=UTC))
        context = turn(client.session("trip", user="ana"), Provider(), "Which locker is mine?")
        assert "QX-7731. (holds until 2100-05-03 09:00 UTC)" in str(context.messages)
