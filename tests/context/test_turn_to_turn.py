"""What a context gains and keeps from turn to turn: slots, summaries, stale reads, memories and reasoning."""

import json

import pytest

from lorelog import formats
from lorelog.errors import ConflictError, InvalidInputError
from lorelog.v1 import events_pb2 as pb
from support.bare_session import BareSession
from support.conversations import PROMPT_TOOLS, assistant, calling, filler, result, user
from support.provider import Provider, Say
from support.provider_rules import FORMATS, blocks, extends

every_format = pytest.mark.parametrize("format", FORMATS)


def turn(session, provider, say, **options):
    context = session.context(**{"format": "anthropic", "tools": PROMPT_TOOLS} | options)
    provider.script.append(say)
    for message in provider.message("anthropic", context.request):
        session.append(message, answers=context.head)
    for call in session.resume().pending_calls:
        session.append(formats.tool_result("anthropic", json.loads(call.json)["id"], "stock", "in stock " * 40))
    return context


def test_slots_are_shown_when_they_change_and_again_after_an_eviction():
    session = BareSession([user("Hello")])
    session.set("seat", "14C")
    session.set("card", "4242", private=True)
    assert session.context().text.count("14C") == 1
    session.set("seat", "14C")
    assert session.context().text.count("14C") == 1
    session.set("seat", "2A")
    assert session.context().text.count("2A") == 1
    for message in filler(100):
        session.append(message)
    text = session.context(1000).text
    assert "2A" in text and "14C" not in text and "4242" not in text


def test_a_slot_that_turns_private_leaves_the_context():
    session = BareSession([user("Hello")])
    session.set("card", "4242")
    session.context()
    session.set("card", "4242", private=True)
    context = session.context()
    assert context.boundary == "privacy" and "4242" not in context.text


def test_a_summary_covers_only_what_it_was_written_for():
    session = BareSession(filler(5))
    through = session.log.head
    session.context()
    session.append(user("Meanwhile, one more thing."))
    session.summarize("They went through five questions.", through)
    context = session.context()
    assert context.boundary == "summary" and context.reasons == {"summarized"}
    assert [("five questions" in m["content"], "Meanwhile" in m["content"]) for m in context.messages] == [
        (True, False),
        (False, True),
    ]
    assert not session.context().boundary


def test_a_summary_of_what_was_rolled_back_is_thrown_away():
    session = BareSession(filler(5))
    through = session.log.head
    session.summarize("Written in time.", through)
    rollback = session.rollback(4)
    with pytest.raises(ConflictError, match="rolled back"):
        session.summarize("Written too late.", through)
    assert "Written" not in session.context().text
    session.summarize("Written since.", rollback)
    with pytest.raises(InvalidInputError, match="the head is"):
        session.summarize("Of the future.", 999)


@every_format
def test_a_stale_result_and_its_summary_are_flagged_once_at_the_end(format):
    session = BareSession([user("Stock of 4?"), calling("c1", sku=4)])
    session.append(result("c1", "3"), freshness=pb.Freshness(fresh_for_us=60_000_000))
    session.summarize("Item 4 has 3 in stock.", session.append(assistant("Three.")))
    session.append(user("Order two."))
    before = session.context(format=format)
    assert not before.stale
    session.wait(7200)
    flagged = session.context(format=format)
    assert [read.kind for read in flagged.stale] == ["result", "summary"]
    note = formats.read(flagged.messages[-1]).text
    assert 'stock({"sku":4}) is 2 hours old' in note and "summary" in note
    session.append(assistant("Checking."), answers=flagged.head)
    session.append(user("Well?"))
    session.wait(7200)
    later = session.context(format=format)
    assert extends(flagged.request, before.request) and extends(later.request, flagged.request)
    assert later.text.count("hours old") == 1


def test_a_read_goes_stale_when_its_resource_is_written_until_it_is_read_again():
    session = BareSession([user("Edit the page.")])
    for expected in ([], ["read"]):
        session.start("read", "read", {"page": 7}, freshness=pb.Freshness(resource="page/7"))
        session.finish("read", "text")
        if expected:
            session.start("write", writes=["page/7"])
        assert [read.key for read in session.resume().stale] == expected
    assert "page/7 has been changed" in session.context().text
    session.start("read again", "read", {"page": 7}, freshness=pb.Freshness(resource="page/7"))
    session.finish("read again", "new text")
    assert not session.resume().stale


def test_the_model_is_told_of_a_long_pause():
    session = BareSession(filler(1))
    session.wait(48 * 86_400)
    session.append(user("Morning!"))
    assert "48 days have passed" in session.context().text


def test_reasoning_survives_new_memories_and_is_stripped_only_between_rounds():
    session, provider = BareSession([user("Stock?")]), Provider()
    first = turn(session, provider, Say("Which item?"), system="Be brief.")
    through = session.log.head
    session.append(user("Item 4."))
    second = turn(session, provider, Say(calls=[("stock", {})]), system="Be brief.", memories={"m1": "- Likes tea."})
    assert extends(second.request, first.request) and second.request["system"] == "Be brief."
    session.summarize("They asked about stock.", through)
    inside = turn(session, provider, Say("Plenty."), system="Be brief.")
    assert extends(inside.request, second.request)

    session.append(user("Thanks."))
    after = turn(session, provider, Say("Welcome."), system="Be brief.")
    assert after.boundary == "summary" and "reasoning" in after.reasons
    assert "Plenty." in after.text and "thinking" not in after.text
    session.append(user("Bye."))
    last = turn(session, provider, Say("Bye."), system="Be brief.")
    assert extends(last.request, after.request) and last.text.count('"signature"') == 1


def test_an_outdated_memory_leaves_once_the_signed_round_has_ended():
    session, provider = BareSession([user("Stock?")]), Provider()
    first = turn(session, provider, Say(calls=[("stock", {})]), memories={"m1": "- Likes tea."})
    inside = turn(session, provider, Say("Plenty."), outdated_memory_ids=["m1"])
    assert extends(inside.request, first.request)
    session.append(user("Thanks."))
    after = turn(session, provider, Say("Welcome."), outdated_memory_ids=["m1"], memories={"m2": "- Likes coffee."})
    assert (after.boundary, after.memory_ids) == ("memory", ["m2"]) and "Likes tea" not in after.text
    assert not session.context(format="anthropic", tools=PROMPT_TOOLS, outdated_memory_ids=["m1"]).boundary


def test_a_round_that_outgrows_the_budget_is_ended_rather_than_continued_without_its_reasoning():
    session, provider = BareSession([user("Check everything.")]), Provider()
    contexts = [turn(session, provider, Say(calls=[("stock", {})]), budget=900) for _ in range(12)]
    evictions = [context for context in contexts if context.boundary]
    assert evictions
    assert all(blocks(context.messages[-1])[0]["type"] == "text" for context in evictions)


def test_a_rollback_keeps_the_prefix_and_the_reasoning_that_came_before_it():
    session, provider = BareSession([user("One.")]), Provider()
    first = turn(session, provider, Say("First."))
    point = session.log.head
    session.append(user("Two."))
    turn(session, provider, Say("Second."))
    session.rollback(point)
    session.append(user("Three."))
    context = turn(session, provider, Say("Third."))
    assert context.boundary == "rollback" and extends(context.request, first.request)
    assert "Two." not in context.text and '"signature"' in context.text


def test_memories_are_added_once_within_their_budget_and_live_only_in_their_note():
    session, offered = BareSession([user("Hello")]), {f"m{n}": f"- Fact number {n} about Ana." for n in range(30)}
    first = session.context(memories=offered, memory_budget=80)
    assert 1 < len(first.memory_ids) < 10 and first.messages[-1] == user("Hello")
    assert session.context(memories=offered, memory_budget=80).request == first.request
    session.append(user("More?"))
    second = session.context(memories=offered, memory_budget=80)
    assert len(first.memory_ids) < len(second.memory_ids) == len(set(second.memory_ids))

    session.rollback(session.log.head)
    session.context()
    session.forget("m0")
    context = session.context()
    assert context.boundary == "erasure" and "Fact number 0" not in context.text
    assert not any(b"Fact number 0" in event.SerializeToString() for event in session.log.events())


def test_a_preview_records_nothing_and_neither_does_a_repeat():
    session = BareSession(filler(100))
    head = session.log.head
    preview = session.context(500, preview=True, memories={"m1": "- Likes tea."})
    assert session.log.head == head
    built = session.context(500, memories={"m1": "- Likes tea."})
    assert built.request == preview.request
    assert session.context(500, memories={"m1": "- Likes tea."}).head == built.head


def test_the_first_answer_to_an_approval_counts_until_it_is_rolled_back():
    session = BareSession([user("Pay."), calling("c1")])
    [call] = session.resume().pending_calls
    asked = session.add(pb.Event(control={"approval_request": {"call_key": call.key}}))
    for approved in (False, True):
        session.add(pb.Event(control={"approval": {"call_key": call.key, "approved": approved}}))
    assert not session.resume().pending_calls[0].approved
    assert "denied" in session.context(preview=True).text
    session.rollback(asked)
    assert not session.resume().pending_calls[0].HasField("approved")
    assert "waiting for approval" in session.context(preview=True).text
