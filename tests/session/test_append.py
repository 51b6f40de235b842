import asyncio
import enum
import json
from collections import OrderedDict
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lorelog
from support.conversations import said
from support.values import json_values

AWKWARD = json.loads(
    '{"id":9007199254740993,"big":1180591620717411303425,"n":1,"f":1.0,"x":null,"10":1,"2":2,"s":"a\\u0000b",'
    '"half":"\\ud83d","zero":-0.0}'
)


class Colour(enum.StrEnum):
    RED = "red"


def test_events_are_numbered_densely_from_one(session):
    seqs = [session.append(said(n)) for n in range(3)]
    assert seqs == [2, 3, 4]
    assert session.head() == 4
    assert [(e.seq, e.kind) for e in session.events()] == [(1, "created"), *((seq, "message") for seq in seqs)]
    assert [e.data for e in session.events(after=2)] == [said(1), said(2)]


def test_awkward_values_come_back_the_same(session):
    session.append(AWKWARD)
    session.set("slot", AWKWARD)
    assert repr(session.messages()) == repr([AWKWARD])
    assert repr(session.state()) == repr({"slot": AWKWARD})


def test_any_json_comes_back_the_same(session):
    @settings(max_examples=100)
    @given(st.dictionaries(st.text(), json_values, max_size=3))
    def check(message):
        session.append(message)
        assert repr(session.messages(last=1)) == repr([message])

    check()


@pytest.mark.parametrize(
    "value",
    [{1}, Decimal(1), float("nan"), float("inf"), {1: 2}, (1,), b"x", Colour.RED, OrderedDict(), "\ud83d\ude80"],
    ids=ascii,
)
def test_a_value_that_would_change_is_refused_with_its_path(session, value):
    with pytest.raises(lorelog.InvalidInputError, match=r"message\['a'\]\[1\]"):
        session.append({"a": [0, value]})
    with pytest.raises(lorelog.InvalidInputError, match=r"plan\[0\]"):
        session.set("plan", [value])
    assert session.head() == 1


def test_a_retry_gets_the_first_answer(session):
    first = session.append(said("a"), id="k")
    session.append(said("b"))
    assert session.append(said("a"), id="k", expect=1) == first
    with pytest.raises(lorelog.ConflictError, match="other content"):
        session.append(said("c"), id="k")
    session.complete()
    assert session.append(said("a"), id="k") == first
    assert session.messages() == [said("a"), said("b")]


def test_ids_belong_to_their_session(client):
    for name in "ab":
        client.session(name).append(said(name), id="k")
    assert [client.session(name).messages() for name in "ab"] == [[said("a")], [said("b")]]


def test_several_events_land_together_or_not_at_all(session):
    session.append(said("a"), id="a")
    for bad in (lorelog.Entry(said("other"), id="a"), lorelog.Entry(said("x"), format="morse"), {"x": {1}}):
        with pytest.raises(lorelog.LorelogError):
            session.extend([said("b"), bad])
    with pytest.raises(lorelog.InvalidInputError, match="same id"):
        session.extend([lorelog.Entry(said(n), id="twice") for n in range(2)])
    assert session.extend([said("b"), said("c")], id="pair") == session.extend([said("b"), said("c")], id="pair") == 4
    assert session.extend([]) == 4
    for mistake in (
        partial(session.extend, None),
        partial(session.events, kinds=5),
        partial(session.context, counter=5),
    ):
        with pytest.raises(lorelog.InvalidInputError):
            mistake()
    assert session.messages() == [said("a"), said("b"), said("c")]


def test_expect_overlooks_only_bookkeeping(session):
    seq = session.append(said("a"), expect=0)
    session.hand_off()
    assert session.head() > seq
    seq = session.append(said("b"), expect=seq)
    session.set("plan", 1)
    for stale in (seq, seq + 100):
        with pytest.raises(lorelog.ConflictError) as refusal:
            session.append(said("c"), expect=stale)
        assert refusal.value.metadata["head"] == str(seq + 1)


async def test_concurrent_writers_are_each_stored_once_and_in_their_order(connect):
    async def write(client, name):
        session = await client.session("shared")
        return [await session.append(said(f"{name}{n}")) for n in range(30)]

    clients = [connect().aio for _ in range(3)]
    seqs = await asyncio.gather(*(write(clients[n % 3], name) for n, name in enumerate("abcdef")))
    stored = {event.seq: event.data for event in await (await clients[0].session("shared")).events(after=1)}
    assert stored == {
        seq: said(f"{name}{n}") for name, mine in zip("abcdef", seqs, strict=True) for n, seq in enumerate(mine)
    }
    assert all(mine == sorted(mine) for mine in seqs)


async def test_many_writers_on_one_connection_each_get_their_own_answers(client):
    async def write(name):
        return {await session.append(said(f"{name} {n}")): said(f"{name} {n}") for n in range(6)}

    session = await client.aio.session("shared")
    answered = await asyncio.gather(*map(write, range(65)))
    stored = {event.seq: event.data for event in await session.events(after=1)}
    assert len(stored) == 65 * 6
    assert stored == {seq: message for each in answered for seq, message in each.items()}


async def test_of_writers_who_expect_one_seq_exactly_one_wins(client):
    session = await client.aio.session("race")
    results = await asyncio.gather(*(session.append(said(n), expect=1) for n in range(20)), return_exceptions=True)
    assert [result for result in results if not isinstance(result, lorelog.ConflictError)] == [2]


def test_time_never_goes_backwards(session, deployment):
    session.append(said("a"))
    deployment.clock.advance(-1)
    try:
        session.append(said("b"))
    finally:
        deployment.clock.advance(1)
    times = [event.time for event in session.events()]
    assert times == sorted(times)


def test_said_at_keeps_its_zone(session):
    moment = datetime(2025, 3, 1, 0, 30, tzinfo=timezone(timedelta(hours=9)))
    seq = session.append(said("a"), said_at=moment)
    assert session.events(after=seq - 1)[0].details["said_at"] == "2025-03-01T00:30:00+09:00"
    with pytest.raises(lorelog.InvalidInputError, match="time zone"):
        session.append(said("a"), said_at=datetime.now(UTC).replace(tzinfo=None))


def test_limits_are_refused_by_name(client, session):
    with pytest.raises(lorelog.LimitError, match="max_call_bytes"):
        session.append(said("x" * (17 << 20)))
    with pytest.raises(lorelog.LimitError, match="max_call_bytes"):
        session.append(said("x" * (30 << 20)))
    with pytest.raises(lorelog.LimitError, match="512"):
        client.session("é" * 257)
    nested = {}
    for _ in range(255):
        nested = {"in": nested}
    session.append(nested)
    with pytest.raises(lorelog.LimitError, match="256"):
        session.append({"in": nested})
    assert session.messages() == [nested]


def test_reads_span_pages(session):
    messages = [said(f"{n}" + "x" * 300_000) for n in range(12)]
    session.extend(messages)
    assert session.messages() == messages
    assert session.messages(last=5) == messages[-5:]
    assert session.messages(at=4) == messages[:3]
    assert [e.data for e in session.events(kinds="message")] == messages
    assert [e.seq for e in session.events(newest_first=True)] == list(range(13, 0, -1))
    assert [e.seq for e in session.events(after=2, through=12, limit=9)] == list(range(3, 12))
