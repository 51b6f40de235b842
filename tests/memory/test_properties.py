"""Memories are a function of the claims that remain, whatever happened on the way."""

import asyncio
import itertools
import uuid

from hypothesis import given, settings
from hypothesis import strategies as st

from lorelog.v1 import claims_pb2
from lorelog.v1.memory_pb2 import ForgetRequest, ForgetResponse
from lorelog_memory.intake import apply
from lorelog_memory.rules import evidence
from lorelog_memory.rules.fold import fold
from lorelog_memory.scope import Scope, key_of
from support.memory import claim, everything, extracted, mirror

WORDS = st.sampled_from(["tea", "green tea", "oboe"])
DAYS = st.integers(0, 3)


def attributed(attribute, value, on, single, kind, long):
    text = "" if kind == "silent" else f"{kind} {attribute} {value}" + " indeed" * long
    fields = {"attribute": attribute, "value": value, "single_valued": single, "retracts": kind != "has"}
    return claim(text, on=on, entities=value.split(), **fields)


CLAIMS = st.one_of(
    st.builds(
        attributed,
        st.sampled_from(["likes", "plays"]),
        WORDS,
        DAYS,
        st.booleans(),
        st.sampled_from(["has", "has", "has", "lacks", "silent"]),
        st.booleans(),
    ),
    st.builds(lambda word, on: claim(f"talked of {word}", on=on), WORDS, DAYS),
    st.builds(lambda word, on: claim("", on=on, attribute="*", value=word, retracts=True), WORDS, DAYS),
    st.builds(
        lambda word, on: claim("A skill", on=on, type=4, skill=claims_pb2.Skill(name="s", steps=word)), WORDS, DAYS
    ),
)


@st.composite
def histories(draw):
    """The records of a few sessions, some of which roll back what they said before."""
    records = []
    for session in range(draw(st.integers(1, 3))):
        for part in range(draw(st.integers(1, 2))):
            claims = draw(st.lists(CLAIMS, min_size=1, max_size=4))
            for each in claims:
                each.source.seq = 10 * part + draw(st.integers(1, 3))
            retracted = [(draw(st.integers(1, 3)), 10)] if part and draw(st.booleans()) else []
            records.append(extracted(f"s{session}", *claims, span=(10 * part + 1, 10 * part + 10), retracted=retracted))
    return records


async def applied(record, records):
    """Each run has a tenant of its own. No id depends on the tenant, so runs can be compared."""
    scope = Scope.of_user(uuid.uuid4().hex, "ana")
    for each in records:
        each.tenant = scope.tenant
        await apply(record, each)
    return scope


async def check(deployment, examples, *strategies, test):
    """Runs hypothesis in a thread, and each example on this loop."""
    loop = asyncio.get_running_loop()

    @settings(max_examples=5 if "neo4j" in deployment.flags else examples)
    @given(st.tuples(*strategies))
    def run(arguments):
        asyncio.run_coroutine_threadsafe(test(*arguments), loop).result()

    await asyncio.to_thread(run)


async def test_any_order_or_repetition_gives_what_one_fold_of_all_the_evidence_gives(either_record):
    record = either_record.service.parts.record

    async def test(records, random):
        shuffled = records + random.choices(records, k=2)
        random.shuffle(shuffled)
        scope = await applied(record, shuffled)
        memories = await everything(record, scope)
        assert memories == await everything(record, await applied(record, records))

        remaining = evidence.live(await record.scan_evidence(scope, 1000))
        sweeping = [item for item in remaining if evidence.is_sweeping(item.claim)]
        keys = itertools.groupby(remaining, lambda item: key_of(item.id))
        assert set(memories) == {memory for _, items in keys for memory in fold(items, sweeping)}

    await check(either_record, 60, histories(), st.randoms(use_true_random=True), test=test)


async def test_forgetting_a_session_is_the_same_as_never_having_had_it(either_record):
    record = either_record.service.parts.record

    async def test(records, announced):
        scope = await applied(record, records)
        if announced:  # Otherwise that is left to chance.
            await either_record.changes()
        await either_record.client_of(tenant=scope.tenant).rpc.call(ForgetRequest(session_id="s0"), ForgetResponse)
        for late in records:
            await apply(record, late)
        memories = await everything(record, scope)
        followed = mirror(change for change in await either_record.changes() if change.scope == scope.id)
        assert followed.get(scope.id, {}) == {memory.id: memory.text for memory in memories if memory.current}
        others = [each for each in records if each.session_id != "s0"]
        assert memories == await everything(record, await applied(record, others))

    await check(either_record, 15, histories(), st.booleans(), test=test)


async def test_a_rollback_is_the_same_as_never_having_said_it(either_record):
    record = either_record.service.parts.record

    async def test(records):
        undo = extracted("s0", span=(21, 30), retracted=[(1, 20)])
        others = [each for each in records if each.session_id != "s0"]
        expected = await everything(record, await applied(record, others))
        assert await everything(record, await applied(record, [*records, undo])) == expected
        assert await everything(record, await applied(record, [undo, *records])) == expected

    await check(either_record, 20, histories(), test=test)
