"""Remembering, correcting, pinning, promoting, fading and expiry."""

from datetime import datetime, timedelta

import pytest

import lorelog
from lorelog import Statement
from support.memory import DAY, claim, day, deployed, extracted, lives, texts, traces


async def test_a_statement_gets_an_attribute_entities_and_a_type(either_record):
    client = either_record.client
    first = await client.remember("I live in Porto.", user="ana")
    second = await client.remember("I moved to Graz.", user="ana")
    seats = await client.remember("I prefer aisle seats.", user="ana")
    await client.remember("Her plan is the gold one.", user="ana", attribute="plan", value="Gold")
    assert (second.entities, seats.type) == (["Graz"], "preference")
    assert (await client.get_memory(first.id)).superseded_by == second.id
    assert (await client.profile(user="ana")).items() >= {second.attribute: "Graz", "plan": "Gold"}.items()
    assert [(entity.name, texts(entity.memories)) for entity in await client.entities(user="ana", around="graz")] == [
        ("Graz", ["I moved to Graz."])
    ]


async def test_a_profile_spells_values_as_they_were_said(embedded):
    for place in ("Leeds", "Los Angeles", "Isle of Man", "São Paulo"):
        await embedded.client.remember(f"I live in {place}.", user=place)
        assert list((await embedded.client.profile(user=place)).values()) == [place]
    await embedded.client.remember("She has the Gold plan.", user="ana", attribute="plan", value="gold")
    assert await embedded.client.profile(user="ana") == {"plan": "gold"}


async def test_a_repeated_id_adds_nothing_and_other_content_is_a_conflict(either_record):
    client = either_record.client
    rules = [Statement(f"Rule {n} holds.", id=f"r{n}", convention=True) for n in (1, 2, 2)]
    assert (await client.remember_all(rules, user="ana")).added == 2
    again = await client.remember_all(rules, user="ana")
    assert (again.added, [memory.mentions for memory in again.memories]) == (0, [1, 1, 1])
    with pytest.raises(lorelog.ConflictError):
        await client.remember_all([Statement("New.", id="r3"), Statement("Other.", id="r1")], user="ana")
    assert len(await client.memories(user="ana")) == 2
    assert (await client.remember("Rule 1 holds.", user="ana")).mentions == 2


async def test_the_same_id_with_another_stated_value_is_a_conflict(embedded):
    client, stated = embedded.client, {"user": "ana", "id": "crm-1", "attribute": "plan"}
    for _ in range(2):
        await client.remember("Ana changed her plan.", value="gold", **stated)
    with pytest.raises(lorelog.ConflictError):
        await client.remember("Ana changed her plan.", value="silver", **stated)
    assert await client.profile(user="ana") == {"plan": "gold"}


@pytest.mark.parametrize(
    ("text", "options", "error", "message"),
    [
        (" ", {}, lorelog.InvalidInputError, "must not be empty"),
        (None, {}, lorelog.InvalidInputError, "must be a string"),
        ("x" * 40_000, {}, lorelog.LimitError, "32,768 bytes"),
        ("x", {"type": "fact"}, lorelog.InvalidInputError, "semantic, preference"),
        ("x", {"user": ""}, lorelog.InvalidInputError, "user"),
        ("x", {"user": None}, lorelog.InvalidInputError, "a user or an agent"),
        ("x", {"user": "u" * 600}, lorelog.LimitError, "max_id_bytes"),
        ("x", {"name": "../up"}, lorelog.InvalidInputError, "skill's name"),
        ("x", {"steps": "1. Go"}, lorelog.InvalidInputError, "skill's name"),
        ("x", {"attribute": "plan"}, lorelog.InvalidInputError, "both"),
        ("x", {"said_at": datetime(2025, 1, 1)}, lorelog.InvalidInputError, "time zone"),  # noqa: DTZ001
        ("x", {"heading": 7}, lorelog.InvalidInputError, "heading must be a string"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_bad_input_is_named(tmp_path, text, options, error, message):
    async with deployed(tmp_path, {}, ["memory"]) as deployment:
        with pytest.raises(error, match=message):
            await deployment.client.remember(text, **{"user": "ana"} | options)


async def test_text_cut_inside_a_character_is_mended(embedded):
    assert (await embedded.client.remember("Ana likes \ud83d", user="ana")).text == "Ana likes \ufffd"
    assert (await embedded.client.recall("likes \ud83d", user="ana")).memories


async def test_a_correction_supersedes_even_what_arrives_late(either_record):
    client = either_record.client
    await either_record.deliver(extracted("s", claim("Ravi plays the oboe")))
    (wrong,) = await client.memories(user="ana")
    await client.pin(wrong.id)
    right = await client.correct(wrong.id, "Ravi plays the bassoon", id="fix")
    assert (await client.correct(wrong.id, "Ravi plays the bassoon", id="fix")).id == right.id
    assert (right.pinned, texts(await client.memories(user="ana"))) == (True, [right.text])
    assert [memory.id for memory in await client.memory_history(right.id)] == [wrong.id, right.id]
    with pytest.raises(lorelog.ConflictError, match="superseded"):
        await client.correct(wrong.id, "Ravi plays the flute")

    await either_record.deliver(extracted("late", claim("Ravi plays the oboe", on=1)))
    assert texts(await client.memories(user="ana")) == [right.text]


async def test_a_correction_of_the_wording_wins_over_a_longer_one(embedded):
    memory = await embedded.client.remember("I live in Graz with a parrot.", user="ana", attribute="home", value="Graz")
    right = await embedded.client.correct(memory.id, "I live in Graz.")
    assert texts(await embedded.client.memories(user="ana")) == [right.text] == ["I live in Graz."]
    await embedded.client.forget(memory=right.id)
    assert texts(await embedded.client.memories(user="ana")) == [memory.text]


async def test_a_skill_gives_its_heading_first_and_its_steps_on_demand(either_record):
    client = either_record.client
    await client.remember("How to ship", agent="dev", name="ship", steps="The fleet's way")
    for steps in ("Old way", "1. Test\n2. Tag"):
        await client.remember("How to ship a release", user="ana", name="ship", steps=steps)
    found = await client.recall("ship a release", user="ana")
    assert ("ship: How to ship a release" in found.text, found.memories[0].steps) == (True, "")
    assert (await client.skill("ship", user="ana", agent="dev")).steps == "1. Test\n2. Tag"
    assert (await client.skill("ship", user="ben", agent="dev")).steps == "The fleet's way"
    with pytest.raises(lorelog.NotFoundError):
        await client.skill("ship", user="ben")


async def test_a_faded_memory_leaves_the_standing_context_and_still_answers(embedded):
    client, old = embedded.client, day(-2000)
    await client.remember("I prefer window seats.", user="ana", said_at=old)
    await client.remember("I am allergic to peanuts.", user="ana", said_at=old)
    await client.remember("Deploys need two approvals.", user="ana", said_at=old, convention=True)
    await client.remember("My badge is blue.", user="ana", said_at=old, pin=True)
    await client.remember("I like short answers.", user="ana")
    await client.remember("My bicycle is red.", user="ana")
    standing = await client.recall(user="ana", standing=True)
    assert [memory.text.split()[-1] for memory in standing.memories] == ["blue.", "peanuts.", "approvals.", "answers."]
    asked = await client.recall("Which seats does she prefer?", user="ana")
    assert (asked.memories[0].text, asked.memories[0].strength < 0.25) == ("I prefer window seats.", True)
    for budget in range(1, 60, 3):
        both = await client.recall("bicycle", user="ana", standing=True, budget=budget)
        assert len(both.text) <= 4 * budget
        assert len({memory.id for memory in both.memories}) == len(both.memories)


async def test_the_standing_context_of_a_past_day_has_what_was_superseded_since(embedded):
    client, seat = embedded.client, {"user": "ana", "type": "preference", "attribute": "seat"}
    await client.remember("I prefer window seats.", value="window", said_at=day(-20), **seat)
    await client.remember("My bicycle is red.", user="ana", said_at=day(-20))
    await client.remember("I prefer aisle seats.", value="aisle", said_at=day(-5), **seat)
    for as_of, expected in ((day(-10), "I prefer window seats."), (day(0), "I prefer aisle seats.")):
        found = await client.recall(user="ana", standing=True, as_of=as_of)
        assert [memory.text for memory in found.memories] == [expected]


async def test_expiry_and_retention_delete_and_a_pin_outlasts_retention(record_flags, tmp_path):
    async with deployed(tmp_path, record_flags | {"episodic_retention": 30 * 86_400}, ["memory"]) as deployment:
        client = deployment.client
        await client.remember("I live in Graz.", user="ana")
        await client.remember("I live in Rome.", user="ana", expires=timedelta(days=2))
        await client.remember("The flight was late.", user="ana", type="episodic")
        await client.remember("The wedding was lovely.", user="ana", type="episodic", pin=True)
        await client.remember("I love jazz.", user="ana", type="preference", attribute="music", value="jazz")
        await client.remember("Took up opera.", user="ana", type="episodic", attribute="music", value="opera")
        await client.store.put("cache", "fare", "Rome", expires=3600)
        deployment.clock.ahead_us = 3 * DAY
        assert "Rome" not in (await client.recall("Where does she live?", user="ana")).text
        assert await client.store.get("cache", "fare") is None
        deployment.clock.ahead_us = 31 * DAY
        await deployment.service.sweeper.sweep()
        assert texts(await client.memories(user="ana", history=True)) == ["I live in Graz.", "The wedding was lovely."]
        assert list((await client.profile(user="ana")).values()) == ["Graz"]
        assert await deployment.service.parts.record.scan_values("", 1) == []


async def test_a_promoted_copy_names_no_session_and_lasts_while_its_original_is_current(either_record):
    client = either_record.client
    await either_record.deliver(extracted("secret-session", lives("Porto", 0)))
    (own,) = await client.memories(user="ana")
    assert (await client.recall("Porto", user="ben", agent="support")).memories == []
    copy = await client.promote(own.id, agent="support")
    assert (await client.promote(own.id, agent="support")).id == copy.id
    (found,) = (await client.recall("Porto", user="ben", agent="support")).memories
    assert (found.id, found.shared, found.mentions, "secret-session" in repr(found)) == (copy.id, True, 1, False)
    assert (await client.recall("Porto", user="ben", agent="sales")).memories == []

    await either_record.deliver(extracted("t", lives("Graz", 1)))
    assert await client.memories(agent="support", history=True) == []
    await either_record.deliver(extracted("t", span=(101, 101), retracted=[(1, 100)]))
    assert texts(await client.memories(agent="support")) == [own.text]
    await either_record.deliver(extracted("secret-session", span=(101, 101), retracted=[(1, 100)]))
    assert await client.memories(agent="support", history=True) == []


async def test_listing_pages_through_more_than_a_page_can_hold(embedded):
    skills = [Statement(f"Skill {n}", name=f"s{n}", steps="step " * 50_000) for n in range(12)]
    await embedded.client.remember_all(skills, user="ana")
    assert [memory.name for memory in await embedded.client.memories(user="ana")] == [s.name for s in reversed(skills)]
    assert len(await embedded.client.memories(user="ana", limit=3)) == 3


async def test_memory_works_with_no_model(tmp_path):
    async with deployed(tmp_path, {"model_dir": str(tmp_path / "none")}) as deployment:
        client = deployment.client
        await client.remember("Ravi plays the oboe.", user="ana")
        found = await client.recall("oboe", user="ana")
        assert (texts(found.memories), found.partial) == (["Ravi plays the oboe."], True)
        await client.store.write([("notes", "a", "tea"), ("notes", "b", "an oboe")], user="ana")
        assert (await client.store.search("notes", "oboe"))[0].key == "b"
        await client.forget(user="ana")
        assert await traces(deployment, "oboe") == []


async def test_many_or_large_statements_are_cut_into_calls_and_keep_their_order(embedded):
    many = [Statement(f"Locker {n}", attribute=f"locker {n}", value="free") for n in range(1001)]
    large = [Statement("A manual.", name=f"manual-{n}", steps="step " * 50_000) for n in range(10)]
    stored = await embedded.client.remember_all(many + large, user="ana")
    assert [(each.text, each.name) for each in stored.memories] == [(each.text, each.name) for each in many + large]
    assert (stored.added, (await embedded.client.remember_all([], user="ana")).added) == (1011, 0)
