from datetime import timedelta

import pytest

import lorelog
from lorelog.aio.client import Client
from lorelog.v1.events_pb2 import COMPACTION_OUTCOME_DONE
from lorelog_app.server import serving
from lorelog_common.caller import Caller
from lorelog_common.topics import TopicName
from lorelog_memory.intake import apply
from lorelog_memory.rpcs import forgetting
from support.memory import claim, deployed, extracted, mirror, texts, traces
from support.recall import eventually

SECRET = "Zanzibar"


async def spread(deployment):
    """Ana's secret, in every place that it can reach. Gives her memory, and Ben's session that recalled a copy."""
    client = deployment.client
    await deployment.say("ben-own", "I play the oboe in an orchestra.", user="ben")
    await deployment.say("told", f"I live in {SECRET}.", user="ana-7731")
    (memory,) = await client.memories(user="ana-7731")
    await client.promote(memory.id, agent="support")
    other = await client.session("ben-asks", user="ben", agent="support", remember=False)
    await other.append({"role": "user", "content": "Where does the user live?"})
    context = await other.context(budget=2000, format="openai", recall=300, recall_timeout=60)
    assert SECRET in str(context.messages)
    await deployment.changes()
    return memory, other


async def assert_gone(deployment, other):
    client = deployment.client
    served = [
        await client.memories(user="ana-7731", history=True),
        await client.memories(agent="support", history=True),
        await client.recall("Where does the user live?", user="ana-7731", agent="support"),
        await other.events(),
        await deployment.changes(),
    ]
    assert SECRET.lower() not in repr(served).lower()
    assert await traces(deployment, SECRET) == await traces(deployment, SECRET.lower()) == []
    assert "oboe" in (await client.recall("Which instrument does he play?", user="ben")).text


async def test_forgetting_a_user_reaches_everything(anywhere):
    client = anywhere.client
    _, other = await spread(anywhere)
    await client.remember(f"The boat is called {SECRET} Star.", user="ana-7731")
    await client.store.put(("users", "ana-7731"), "home", SECRET)
    await client.store.put(("prefs",), "home", {"city": SECRET}, user="ana-7731")
    await client.store.put(("prefs",), "ben", "stays")
    fork = await (await client.get_session("told")).fork()

    gone = await client.forget(user="ana-7731")
    assert gone == lorelog.Forgotten(sorted(["told", fork.id]), 2, 2, 1, timedelta())
    await assert_gone(anywhere, other)
    assert await traces(anywhere, "ana-7731") == []
    assert [item.key for item in await client.store.search()] == ["ben"]
    assert len(mirror(await anywhere.changes())) == 1

    await anywhere.say("told", "I live in Graz.", user="ana-7731")
    assert "Graz" in (await client.recall("Where does she live?", user="ana-7731")).text


async def test_forgetting_a_memory_redacts_its_copies_and_leaves_the_session(embedded):
    client = embedded.client
    memory, other = await spread(embedded)
    assert (await client.forget(memory=memory.id)).notes == 1
    assert await client.memories(agent="support") == await client.memories(user="ana-7731") == []
    assert SECRET not in repr(await other.events())
    assert {path.name.partition(".")[0] for path in await traces(embedded, SECRET)} == {"sessions"}


async def test_a_note_is_redacted_even_if_its_memory_was_rolled_back_before(embedded):
    client = embedded.client
    session = await client.session("told", user="ana")
    await session.checkpoint("before")
    await session.append({"role": "user", "content": f"I live in {SECRET}."})
    await session.hand_off(wait=True)
    later = await client.session("later", user="ana")
    await later.append({"role": "user", "content": "Where do I live?"})
    context = await later.context(budget=2000, format="openai", recall=300, recall_timeout=60)
    assert SECRET in str(context.messages)
    await session.rollback("before")
    await session.complete(wait=True)
    await client.forget(session="told")
    assert await traces(embedded, SECRET) == []


class Interrupted(Exception):
    pass


class Failing:
    """A transport whose client dies just before its nth call."""

    def __init__(self, transport, calls):
        self.transport, self.calls = transport, calls

    async def call(self, *arguments):
        if (calls := self.calls) == 0:
            raise Interrupted
        self.calls = calls - 1
        return await self.transport.call(*arguments)


@pytest.mark.parametrize("selector", [{"user": "ana-7731"}, {"session": "told"}], ids=str)
async def test_forget_can_be_run_again_after_an_interruption_between_any_two_calls(embedded, selector, monkeypatch):
    monkeypatch.setattr(forgetting, "PAGE", 1)
    _, other = await spread(embedded)
    for calls in range(20):
        try:
            await Client(Failing(embedded.host.transport(Caller()), calls)).forget(**selector)
            break
        except Interrupted:
            pass
    assert 5 < calls < 19
    await assert_gone(embedded, other)


@pytest.mark.parametrize("step", ["announcer.erase", "record.scrub", "finder.erase"])
async def test_forget_can_be_run_again_after_a_failure_inside_the_service(embedded, step, monkeypatch):
    async def fail(*_):
        raise lorelog.UnavailableError("down")

    _, other = await spread(embedded)
    part, method = step.split(".")
    with monkeypatch.context() as patch:
        patch.setattr(getattr(embedded.service.parts, part), method, fail)
        with pytest.raises(lorelog.UnavailableError):
            await embedded.client_of(timeout=0.2).forget(session="told")
    await embedded.client.forget(session="told")
    await assert_gone(embedded, other)


async def test_no_late_or_replayed_record_brings_anything_back(anywhere):
    client = anywhere.client
    session = await client.session("unheard-of", user="ana")
    unheard = extracted(session.id, claim(f"Ana sails to {SECRET}"))
    unheard.incarnation = (await session.info()).incarnation
    known = extracted("deleted-long-ago", claim(f"Ana lives in {SECRET}"))
    await anywhere.deliver(known)
    await client.forget(user="ana")
    for late in (unheard, known, extracted(known.session_id, claim(f"{SECRET} again", seq=101), span=(101, 200))):
        assert (await anywhere.deliver(late)).outcome == COMPACTION_OUTCOME_DONE

    async def consumed():
        return not any((await anywhere.topics[TopicName.EXTRACTED].lag()).values()) and not await traces(
            anywhere, SECRET
        )

    await eventually(consumed)
    assert await client.memories(user="ana", history=True) == []


async def test_a_session_whose_log_is_gone_can_still_be_forgotten(embedded):
    for name in ("old", "old~fork", "older"):
        await embedded.deliver(extracted(name, claim(f"said in {name}")))
    await embedded.client.forget(session="old")
    assert texts(await embedded.client.memories(user="ana")) == ["said in older", "said in old~fork"]
    await embedded.client.forget(session="old", forks=True)
    assert texts(await embedded.client.memories(user="ana")) == ["said in older"]


async def test_a_session_with_forks_is_refused_before_anything_is_erased(embedded):
    client = embedded.client
    fork = await (await embedded.say("root", "I live in Graz.")).fork()
    await fork.append({"role": "user", "content": "I prefer aisle seats."})
    await fork.complete(wait=True)
    with pytest.raises(lorelog.ConflictError, match="fork"):
        await client.forget(session="root")
    assert len(await client.memories(user="ana")) == 2
    assert (await client.forget(session="root", forks=True)).sessions == ["root", fork.id]
    assert await client.memories(user="ana") == []


async def test_forget_takes_exactly_one_selector(embedded):
    for selectors in ({}, {"user": ""}, {"session": ""}, {"user": "a", "session": "s"}, {"user": "a", "forks": True}):
        with pytest.raises(lorelog.InvalidInputError):
            await embedded.client.forget(**selectors)


async def test_the_bytes_go_from_a_folder_whose_pages_have_been_split(embedded, monkeypatch):
    monkeypatch.setattr(forgetting, "PAGE", 120)
    monkeypatch.setattr(forgetting, "BATCH", 50)
    for n in range(30):
        for user, word in (("ana", SECRET), ("ben", "Kept")):
            claims = [claim(f"{word} {n} {k}", entities=[f"{word}{k}"]) for k in range(10)]
            await apply(embedded.service.parts.record, extracted(f"{user}{n}", *claims, user=user))
    assert (await embedded.client.recall(SECRET, user="ana")).memories
    await embedded.changes()
    assert (await embedded.client.forget(user="ana")).claims == 300
    assert await traces(embedded, SECRET) == await traces(embedded, SECRET.lower()) == []
    assert len(await embedded.client.memories(user="ben")) == 300


def served(folder, name):
    return serving([name], {"data": str(folder), "listen": "127.0.0.1:0"})


async def test_with_only_a_session_service_what_gave_no_memories_can_be_forgotten(tmp_path):
    async with deployed(tmp_path, {}) as whole:
        await whole.say("gave", "I live in Graz.")
    async with served(tmp_path, "session") as host, lorelog.aio.connect(host.address) as client:
        for name, user in (("quiet", "ana"), ("other", "ben")):
            await (await client.session(name, user=user)).append({"role": "user", "content": "Hello"})
        assert (await client.forget(session="quiet")).sessions == ["quiet"]
        assert (await client.forget(user="ben")).sessions == ["other"]
        for selector in ({"session": "gave"}, {"user": "ana"}):
            with pytest.raises(lorelog.SetupError, match="memory="):
                await client.forget(**selector)
        assert [session.id for session in await client.sessions()] == ["gave"]


async def test_with_only_a_memory_service_forget_succeeds_unless_there_are_sessions(tmp_path):
    async with deployed(tmp_path, {}) as whole:
        await whole.say("gave", "I live in Graz.")
    async with served(tmp_path, "memory") as host, lorelog.aio.connect(host.address) as client:
        await client.remember("Ben plays the oboe.", user="ben")
        assert (await client.forget(user="ben")).claims == 1
        with pytest.raises(lorelog.SetupError, match="not the sessions"):
            await client.forget(user="ana")
