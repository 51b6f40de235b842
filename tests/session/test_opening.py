import asyncio

import pytest

import lorelog
from support.conversations import said


def test_a_sessions_user_is_fixed_at_creation(client, session):
    for other in ("Ana", "ana ", "bob"):
        with pytest.raises(lorelog.PermissionDeniedError):
            client.session("trip", user=other)
    client.session("nobody's")
    with pytest.raises(lorelog.PermissionDeniedError):
        client.session("nobody's", user="ana")
    assert client.session("trip").user == "ana"


def test_options_count_only_at_creation(client):
    first = client.session("s", agent="support", lifetime=None, remember=False, state={"step": 1})
    again = client.session("s", agent="other", lifetime=5, state={"step": 2})
    info = again.info()
    assert (first.created, again.created) == (True, False)
    assert (info.agent, info.lifetime, info.remember, again.state()) == ("support", None, False, {"step": 1})


def test_an_empty_id_is_never_a_wildcard(client, session):
    for call in (lambda: client.session(""), lambda: client.session("s", user=""), lambda: client.sessions(user="")):
        with pytest.raises(lorelog.InvalidInputError):
            call()


def test_only_a_fork_has_a_tilde(client):
    with pytest.raises(lorelog.NotFoundError):
        client.session("a~b")
    with pytest.raises(lorelog.NotFoundError):
        client.get_session("a")


def test_tenants_share_nothing(connect, session):
    session.append(said("mine"))
    other = connect(tenant="another " + session.info().incarnation)
    assert other.sessions() == []
    assert other.session("trip", user="bob").messages() == []


def test_ids_are_exact_bytes(client):
    users = ["ann-lee", "ann_lee", "ann", "Ann", "ann lee", "%", "*", "a\0b", "a", "é", "e\u0301", "' OR 1=1 --"]
    for user in users:
        client.session(user, user=user).append(said(user))
    for user in users:
        assert [each.id for each in client.sessions(user=user)] == [user]
        assert client.session(user).messages() == [said(user)]
    assert {each.id for each in client.sessions(prefix="ann")} == {"ann-lee", "ann_lee", "ann", "ann lee"}
    assert [each.id for each in client.sessions(prefix="%")] == ["%"]


async def test_listing_pages_through_every_session_newest_first(client, deployment):
    with deployment.clock.frozen():
        await asyncio.gather(*(client.aio.session(f"s{n}", agent="ab"[n % 2]) for n in range(520)))
    deployment.clock.advance(0.001)
    await client.aio.session("last")
    listed = [each.id async for each in client.aio.sessions()]
    assert listed[0] == "last"
    assert sorted(listed[1:]) == sorted(f"s{n}" for n in range(520))
    assert len(await client.aio.sessions(agent="a")) == 260
    assert [each.id for each in await client.aio.sessions(limit=3)] == listed[:3]
