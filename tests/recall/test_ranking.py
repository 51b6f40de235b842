"""Recall with the real model, on the embedded stores."""

import pytest

from lorelog.v1.claims_pb2 import MEMORY_TYPE_EPISODIC, MEMORY_TYPE_PREFERENCE
from lorelog_common.models import ModelSettings
from lorelog_memory.embedding.local import LocalEmbedder
from lorelog_memory.index.embedded import EmbeddedIndex
from lorelog_memory.recall.finder import Query
from lorelog_memory.recall.ranking import REASONS
from support.recall import DAY, NOW, ask, claim, finding, new_user, say, texts


@pytest.fixture
async def finder(record, tmp_path):
    index = EmbeddedIndex(tmp_path, "test", 1 << 26)
    async with finding(record, index, LocalEmbedder(ModelSettings())) as opened:
        yield opened
    await index.close()


@pytest.fixture
def ana():
    return new_user()


async def tell(record, user, *claims):
    """Each in a session of its own."""
    for each in claims:
        await say(record, user, each)


OTHERS = ["Ana plays the oboe", "Ana has a cat called Miso", "Ana works at Norvik", "Deploys need two approvals"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Does she have any pets?", "Ana has a cat called Miso"),
        ("which instrument?", "Ana plays the oboe"),
        ("Who is Ana's employer?", "Ana works at Norvik"),
        ("QX-7731", "The spare key is in QX-7731"),
        ("Ana", None),
    ],
)
async def test_finds_by_meaning_and_by_exact_word(record, finder, ana, query, expected):
    await tell(record, ana, *OTHERS, "The spare key is in QX-7731", "Locker QX-7713", "Flight QX-731")
    best = texts(await ask(finder, ana, query))[0]
    assert best == expected or (expected is None and best.startswith("Ana"))


async def test_an_exact_identifier_outranks_everything_without_it(record, finder, ana):
    story = "Asked to move a flight, paid with a gift card after the first card was declined, and added two bags. "
    await tell(record, ana, f"{story * 3}GV1N64 was updated.", "Wondered what happened with the reservation")
    await say(record, ana, *(f"Asked what happened with reservation GV1N{number}" for number in range(20)))
    assert "GV1N64" in (await ask(finder, ana, "what happened with reservation GV1N64?", 100)).text


FOREIGN = {
    "我住在北京": "你住在哪里？",
    "我对花生过敏": "有什么过敏吗？",
    "我喜欢喝绿茶": "平时喝什么茶？",
    "我的猫叫小白": "那只猫的名字是什么？",
    "東京に住んでいます": "どこに住んでいますか",
    "犬を飼っています": "犬の名前は何ですか",
    "寿司が好きです": "好きな食べ物は何ですか",
    "저는 서울에 살아요": "서울 어디예요?",
    "고양이를 키워요": "고양이 이름이 뭐예요?",
    "커피를 좋아해요": "어떤 커피가 좋아요?",
    "Я живу в Москве": "Где в Москву?",
    "У меня аллергия на орехи": "Есть ли аллергии?",
    "Мою кошку зовут Мурка": "Что за кошка?",
    "Ich wohne in Köln": "Wo wohne ich?",
    "Meine Katze heißt Minka": "Wie heißt die Katze?",
    "Ich trinke gern Tee": "Welchen Tee?",
}


async def test_other_languages_are_found_in_their_own_words(record, finder, ana):
    await tell(record, ana, *FOREIGN, *OTHERS)
    assert [texts(await ask(finder, ana, query))[0] for query in FOREIGN.values()] == list(FOREIGN)


async def test_a_named_speaker_comes_first_however_often_the_other_says_their_name(record, finder, ana):
    await tell(
        record,
        ana,
        claim("Ben: Thanks, Ines! Ines, my dog is called Rex.", subject="Ben"),
        claim("Ines: We adopted a dog called Tofu.", subject="Ines"),
    )
    first, again = [await ask(finder, ana, "What is Ines's dog called?") for _ in range(2)]
    assert "Tofu" in texts(first)[0]
    assert first.hits[0].reasons["speaker"] > 0
    assert first == again


async def test_a_date_in_the_query_picks_what_was_said_or_happened_then(record, finder, ana):
    last_june = {"happened_from_us": NOW - 250 * DAY, "happened_until_us": NOW - 249 * DAY}
    await tell(
        record,
        ana,
        claim("Ana cooked risotto", day=-100),
        claim("Ana cooked goulash", day=-1),
        claim("Ana cooked paella", day=-200, **last_june),
    )
    for when, dish in [("on 8 November 2025", "risotto"), ("yesterday", "goulash"), ("in June 2025", "paella")]:
        found = await ask(finder, ana, f"What did Ana cook {when}?")
        assert (texts(found)[0], found.hits[0].reasons["time"] > 0) == (f"Ana cooked {dish}", True)


async def test_an_answer_is_found_by_the_question_that_it_answered_which_is_not_shown(record, finder, ana):
    await tell(
        record, ana, claim("Ana has had them for three years", cue="How long have you had the turtles?"), *OTHERS
    )
    found = await ask(finder, ana, "turtles")
    assert (texts(found)[0], "turtles" in found.text) == ("Ana has had them for three years", False)


async def test_a_request_for_today_is_not_about_what_was_said_today(record, finder, ana):
    await tell(record, ana, claim("Ana is vegetarian", day=-90), "Ana bought new tyres")
    assert texts(await ask(finder, ana, "What should I cook today?"))[0] == "Ana is vegetarian"
    assert texts(await ask(finder, ana, "What did I tell you today?"))[0] == "Ana bought new tyres"


async def test_in_one_session_of_unrelated_facts_neither_a_neighbour_nor_a_rule_beats_the_answer(record, finder, ana):
    answers = {
        "Do I have kids?": "Ana's daughter Mia is six years old",
        "Which database do we use?": "Ana uses Postgres 16 for billing",
        "Which units do I want?": "Ana: Always answer in metric units",
        "When was I born?": "Ana's birthday is on 3 May",
        "Can we release on a Friday?": "Ana: Never deploy on Fridays",
        "Am I married?": "Ana's wife is called Ines",
    }
    await say(record, ana, *(claim(text, seq=2 * at + 1) for at, text in enumerate([*answers.values(), *OTHERS])))
    assert {query: texts(await ask(finder, ana, query, related_only=True))[0] for query in answers} == answers


async def test_a_neighbouring_turn_and_a_shared_entity_bring_in_what_does_not_match_itself(record, finder, ana):
    await say(record, ana, *(f"Ana has a relative who keeps a boat number {number}" for number in range(90)))
    await say(
        record,
        ana,
        claim("Ana's sister is Mirela, who keeps a boat", seq=1, entities=["Mirela"]),
        claim("It was bought in Split", seq=2),
    )
    await say(record, ana, claim("Mirela teaches chemistry", entities=["Mirela"]))
    hits = {hit.memory.text: hit for hit in (await ask(finder, ana, "What about the boat of her sister?", 950)).hits}
    assert hits["It was bought in Split"].reasons["context"] > 0
    assert hits["Mirela teaches chemistry"].reasons["graph"] > 0


@pytest.mark.parametrize(
    ("query", "statements"),
    [
        ("What is the rent for the flat?", ["The rent for the flat is $900", "The rent went up, increased to $950"]),
        ("When is the design review?", ["The design review is on May 3", "The design review with Omar is on May 10"]),
        (
            "How many seats has the plan?",
            ["The plan has 5 seats", "The plan has 8 seats", "We pay for 12 seats on the plan"],
        ),
        (
            "Which database does billing use?",
            ["Billing uses the MySQL database", "Billing now keeps its database in Neon"],
        ),
    ],
)
async def test_an_update_ranks_above_what_it_updates(record, finder, ana, query, statements):
    await tell(record, ana, *(claim(text, day=day - 9) for day, text in enumerate([*statements, "Ana has 2 cats"])))
    assert texts(await ask(finder, ana, query))[: len(statements)] == statements[::-1]


async def test_a_faded_memory_ranks_lower_and_still_answers_a_direct_question(record, finder, ana):
    old = claim("Ana hiked in the Tatras", day=-2000, type=MEMORY_TYPE_EPISODIC)
    await tell(record, ana, old, claim("Ana hiked in the Alps", type=MEMORY_TYPE_EPISODIC), *OTHERS)
    fresh, faded = (await ask(finder, ana, "hiked")).hits[:2]
    assert (faded.memory.text, faded.strength < 0.01, fresh.strength) == (old.text, True, 1)
    assert texts(await ask(finder, ana, "Has she been to the Tatras?"))[0] == old.text


async def test_near_duplicates_fold_and_look_alikes_do_not(record, finder, ana):
    distinct = [
        "Ana likes green tea",
        "Ana does not like green tea",
        "Ana owes Ben 5",
        "Ben owes Ana 5",
        "Ana owes Ben -5",
    ]
    await tell(record, ana, *distinct, "Ana really likes green tea a lot!")
    found = texts(await ask(finder, ana, "green tea"))
    assert len(found) == len(distinct)
    assert set(distinct[1:]) < set(found)


async def test_only_what_was_current_and_of_the_types_asked_for_is_returned(record, finder, ana):
    home = {"attribute": "home", "single_valued": True}
    await tell(
        record,
        ana,
        claim("Ana moved to Graz", day=-10, value="graz", **home),
        claim("Ana lives in Porto", day=-90, value="porto", **home),
        claim("Ana moved back to Porto", day=-2, value="porto", **home),
        claim("Ana wants aisle seats", day=-1, type=MEMORY_TYPE_PREFERENCE),
    )
    for day, expected in [(-100, []), (-50, ["Ana lives in Porto"]), (-5, ["Ana moved to Graz"])]:
        assert texts(await ask(finder, ana, "Where does she live?", as_of_us=NOW + day * DAY)) == expected
    assert texts(await ask(finder, ana, "Where does she live?")) == ["Ana moved back to Porto", "Ana wants aisle seats"]
    preferences = frozenset({MEMORY_TYPE_PREFERENCE})
    assert texts(await ask(finder, ana, "Where does she live?", types=preferences)) == ["Ana wants aisle seats"]


async def test_a_small_scope_competes_fairly_with_a_large_one(record, finder, ana):
    shared = new_user()
    await say(record, ana, *(f"Ana deploys service number {number}" for number in range(80)))
    await tell(record, shared, "Deploys need two approvals")
    found = await finder.recall(Query("approvals for deploys", [ana, shared, new_user()], 100))
    assert (texts(found)[0], found.partial) == ("Deploys need two approvals", False)


async def test_what_is_known_or_unrelated_can_be_left_out(record, finder, ana):
    await tell(record, ana, *OTHERS)
    found = await ask(finder, ana, "Any pets?", related_only=True)
    assert (OTHERS[1] in found.text, OTHERS[3] in found.text) == (True, False)
    known = frozenset(hit.memory.id for hit in found.hits)
    assert (await ask(finder, ana, "Any pets?", related_only=True, exclude=known)).text == ""


async def test_a_fact_is_found_by_the_words_in_which_people_ask_about_its_attribute(record, finder, ana):
    moved = claim("Ana moved to Graz last month", attribute="residence", value="graz", single_valued=True)
    await tell(record, ana, moved, "Ana wants aisle seats", "Booked a flight to Lisbon and took seat 12C", *OTHERS)
    assert texts(await ask(finder, ana, "Where do I live?"))[0] == moved.text
    request = "Find me a flight to Oslo from where I live, with a seat that I like"
    assert moved.text in texts(await ask(finder, ana, request, related_only=True))


async def test_each_score_is_the_sum_of_its_reasons(record, finder, ana):
    await tell(record, ana, *OTHERS)
    hits = (await ask(finder, ana, "oboe")).hits
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert all(
        hit.score == pytest.approx(sum(hit.reasons.values())) and set(hit.reasons) <= set(REASONS) for hit in hits
    )
    assert "keyword" in hits[0].reasons


@pytest.mark.parametrize(
    "query",
    ["?", "the", "\0", "in 9999", "on 30 February", "0001-01-01", "9999-12-31", "x" * 10**6, "a b " * 10**5],
    ids=len,
)
@pytest.mark.parametrize("as_of_us", [None, -(2**63), 2**63 - 1])
async def test_no_query_or_moment_is_an_error(record, finder, ana, query, as_of_us):
    await tell(record, ana, "Ana plays the oboe", "...")
    found = await ask(finder, ana, query, as_of_us=as_of_us)
    assert len(found.hits) == (0 if as_of_us and as_of_us < 0 else 2)
