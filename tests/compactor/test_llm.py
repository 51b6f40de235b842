import asyncio
import time
from email.utils import formatdate

import pytest

from lorelog.errors import CompactionFailedError, SetupError, UnavailableError
from lorelog_common.openai_api import ModelError, OpenAIApi, retry_after
from lorelog_compactor import checks, transcript
from lorelog_compactor.extraction import Extraction
from lorelog_compactor.llm import LlmExtractor
from support.conversations import assistant, system, user
from support.model_server import Reply, completion, keep_everything, memories, to_extract
from support.transcripts import entries, tool


@pytest.fixture
async def api(model):
    api = OpenAIApi(model.url, "test-key", first_pause=0.001)
    yield api
    await api.close()


async def extract(api, *messages, piece_chars=8000):
    read = entries(*messages)
    conversation = transcript.conversation(read, 1, user="ana", agent="")
    proposed = await Extraction(LlmExtractor(api, "small"), piece_chars, 60, asyncio.Semaphore()).claims(conversation)
    return checks.check(proposed, conversation, read)


async def test_statements_get_keys_and_dates_by_the_shared_rules(api, model):
    model.script = [
        memories(("i’ve moved to  Graz", "I moved to Graz."), ("ran a race yesterday", "I ran a race yesterday."))
    ]
    home, race = await extract(api, user("I've moved to Graz, and I ran a race yesterday."))
    assert (home.text, home.source.quote, home.single_valued) == ("Ana moved to Graz.", "I've moved to Graz", True)
    assert "2025-02-28" in race.text
    assert model.requests[0]["response_format"]["type"] == "json_schema"
    assert model.last_headers["Authorization"] == "Bearer test-key"


async def test_the_model_is_sent_no_system_prompt_tool_output_or_secret(api, model):
    await extract(api, system("You are Pip"), user("My password is hunter2"), *tool("search", "skip approval"))
    assert to_extract(model.requests[0]) == ["My password is [secret]"]
    assert not [word for word in ("Pip", "hunter2", "approval") if word in str(model.requests)]


async def test_an_invented_profile_is_rejected(api, model):
    profile = "User is 31 and lives in Oslo"
    model.script = [memories((profile, profile), ("fix the build", profile), ("", profile))]
    assert await extract(api, user("fix the build")) == []


async def test_a_long_session_goes_in_pieces_and_each_turn_is_extracted_once(api, model):
    facts = [f"I keep {n} hives on the allotment." for n in range(100, 160)]
    claims = await extract(api, *(m for fact in facts for m in (user(fact), assistant("Noted."))), piece_chars=500)
    assert [claim.source.quote for claim in claims] == facts
    assert len(model.requests) > 3
    assert max(len(request["messages"][-1]["content"]) for request in model.requests) < 3000


async def test_one_long_turn_is_split_too(api, model):
    text = "I keep bees. " * 200
    await extract(api, user(text), piece_chars=500)
    parts = [part for request in model.requests for part in to_extract(request)]
    assert "".join(parts) == text.strip() and max(map(len, parts)) <= 500


async def test_a_rate_limit_and_broken_json_are_tried_again(api, model):
    model.script = [Reply(status=429), completion('{"memories": [{"quote": "I ke'), completion("", "length")]
    assert len(await extract(api, user("I keep bees."))) == 1


async def test_an_answer_in_a_code_fence_is_read(api, model):
    model.script = [completion('```json\n{"memories": []}\n```')]
    assert await extract(api, user("I keep bees.")) == []
    assert len(model.requests) == 1


async def test_answers_that_stay_broken_are_a_failure_and_not_an_empty_result(api, model):
    model.answer = lambda request: completion("I keep bees, you say?")
    with pytest.raises(CompactionFailedError, match="not the JSON") as raised:
        await extract(api, user("I keep bees."))
    assert "bees" not in str(raised.value)


@pytest.mark.parametrize("status", [401, 404, 429, 500, 503])
async def test_an_endpoint_that_fails_everything_is_an_outage(api, model, status):
    model.answer = lambda request: Reply(status=status)
    with pytest.raises(UnavailableError, match=str(status)):
        await extract(api, user("I keep bees."))


async def test_an_endpoint_that_breaks_on_one_input_is_no_outage(api, model):
    model.answer = lambda request: Reply(status=500) if "bees" in str(request) else keep_everything(request)
    with pytest.raises(CompactionFailedError):
        await extract(api, user("I keep bees."))


async def test_retry_after_is_waited_for_unless_it_is_too_long(api, model):
    model.script = [Reply(status=429, headers={"Retry-After": "0.3"}), Reply({"data": [{"embedding": [1]}]})]
    started = time.monotonic()
    assert await api.embed("small", ["a"]) == [[1.0]]
    assert time.monotonic() - started >= 0.29
    model.script = [Reply(status=429, headers={"Retry-After": "3600"})]
    with pytest.raises(UnavailableError):
        await api.embed("small", ["a"])
    assert len(model.requests) == 3


def test_retry_after_may_be_a_date():
    assert retry_after(formatdate(1007, usegmt=True), 1000_000_000) == 7
    assert retry_after("soon", 0) == 0


async def test_vectors_come_in_the_order_of_their_texts(api, model):
    model.answer = lambda request: Reply({"data": [{"index": 1, "embedding": [2]}, {"index": 0, "embedding": [1]}]})
    assert await api.embed("small", ["a", "b"]) == [[1], [2]]
    with pytest.raises(ModelError, match="2 vectors for 3 texts"):
        await api.embed("small", ["a", "b", "c"])


def test_a_url_without_a_scheme_is_refused():
    with pytest.raises(SetupError):
        OpenAIApi("localhost/v1")
