"""Memories in a context, with the real memory service."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

import lorelog
from lorelog.sync.bridge import wait
from lorelog.v1.memory_pb2 import RecallRequest, RecallResponse
from support.conversations import user
from support.deployments import hosting, on_sqlite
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


@pytest.mark.parametrize("said", ["Where do I live?", "Book the usual."])
def test_a_superseded_memory_leaves_the_context_once_and_comes_back_if_it_is_revived(client, said):
    provider, session, old = Provider(), client.session("trip", user="ana", remember=False), None
    for city in ("Porto", "Graz", "Porto"):
        client.remember(f"Ana lives in {city}.", user="ana", attribute="residence", value=city)
        first = turn(client.session("trip", user="ana"), provider, said)
        assert first.boundary == (old and "memory") and f"in {old}" not in str(first.request)
        asked, later = (turn(session, provider, text) for text in ("Where do I live?", "Thanks."))
        assert str(later.request).count(f"in {city}") == 1
        assert extends(asked.request, first.request) and extends(later.request, asked.request)
        old = city


def test_an_expired_memory_leaves_the_context(tmp_path):
    with on_sqlite(tmp_path, ["session", "memory"]) as deployment, lorelog.connect(deployment.target) as client:
        client.remember("Ana's locker is QX-7731.", user="ana", expires=timedelta(hours=1))
        provider, session = Provider(), client.session("trip", user="ana")
        assert "QX-7731" in str(turn(session, provider, "Which locker is mine?").request)
        deployment.clock.advance(7200)
        context = turn(session, provider, "Thanks.")
        assert context.boundary == "memory" and "QX-7731" not in str(context.request)


def test_recall_tells_nothing_of_another_users_memories(client):
    def live(user, city):
        return client.remember(f"{user} lives in {city}.", user=user, attribute="residence", value=city).id

    ids = [live(user, city) for user in ("ana", "bo") for city in ("Porto", "Graz")]
    request = RecallRequest(user="ana", standing=True, shown_ids=[*ids, "no id"])
    assert wait(client.aio.rpc.call(request, RecallResponse)).outdated_ids == ids[:1]


def test_a_rule_keeps_the_heading_that_gives_it_its_meaning(client):
    client.remember_all([lorelog.Statement("Push to main", convention=True, heading="Never")], user="ana")
    assert "- Never: Push to main" in str(turn(client.session("trip", user="ana"), Provider(), "Hello.").messages)


def test_a_recalled_line_gives_the_month_where_it_was_said(client):
    said_at = datetime(2025, 3, 1, 0, 30, tzinfo=timezone(timedelta(hours=9)))
    client.remember("Ana's locker is QX-7731.", user="ana", type="semantic", said_at=said_at)
    context = turn(client.session("trip", user="ana"), Provider(), "Which locker is mine?")
    assert "QX-7731. (Mar 2025)" in str(context.messages)


def test_a_recalled_line_says_when_its_memory_expires(tmp_path):
    with lorelog.connect(tmp_path) as client:
        client.remember("Ana's locker is QX-7731.", user="ana", expires=datetime(2100, 5, 3, 9, tzinfo=UTC))
        context = turn(client.session("trip", user="ana"), Provider(), "Which locker is mine?")
        assert "QX-7731. (holds until 2100-05-03 09:00 UTC)" in str(context.messages)
