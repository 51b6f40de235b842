import random

from langgraph.store.base import GetOp, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from lorelog.contrib.langgraph import LorelogStore

FILTERS = [None, {"n": 1}, {"n": {"$gte": 1}}, {"n": {"$ne": 2}, "in": {"tag": "x"}}, {"list": [1, 2]}, {"no": None}]


def random_op(rng):
    def path(labels, least):
        return tuple(rng.choices(labels, k=rng.randint(least, 3)))

    value = {"n": rng.randrange(3), "in": {"tag": rng.choice("xy")}, "list": [1, rng.randint(1, 2)]}
    conditions = tuple(
        MatchCondition(rng.choice(["prefix", "suffix"]), path("ab*", 1)) for _ in range(rng.randrange(3))
    )
    return rng.choice(
        [
            PutOp(path("ab", 1), rng.choice("kl"), rng.choice([value, value, {**value, "é": "\x00"}, None])),
            GetOp(path("ab", 1), rng.choice("kl")),
            SearchOp(path("ab", 0), rng.choice(FILTERS), limit=100),
            ListNamespacesOp(conditions, rng.choice([None, 1, 2]), rng.choice([2, 100]), rng.randrange(2)),
        ]
    )


def comparable(result):
    """LangGraph gives a search without a query no order."""
    if isinstance(result, list):
        return sorted(map(comparable, result)) if result and not isinstance(result[0], tuple) else result
    return result and (result.namespace, result.key, result.value)


async def test_random_batches_answer_as_the_in_memory_store_does(client):
    rng, ours, kept = random.Random(1), LorelogStore(client), []
    for n in range(150):
        # The in-memory store lists namespaces that were only read or have been emptied, so it is built anew.
        theirs = InMemoryStore()
        theirs.batch([PutOp(item.namespace, item.key, item.value) for item in kept])
        ops = sorted((random_op(rng) for _ in range(3)), key=lambda op: isinstance(op, GetOp))
        results = ours.batch(ops) if n % 2 else await ours.abatch(ops)
        assert [*map(comparable, results)] == [*map(comparable, theirs.batch(ops))], ops
        kept = theirs.search((), limit=1000)


def test_a_query_ranks_by_meaning_and_pages_do_not_overlap(client):
    store = LorelogStore(client)
    for key, text in enumerate(["The train leaves at nine", "She loves pizza and pasta", "The invoice is overdue"]):
        store.put(("notes",), str(key), {"text": text})
    found = store.search(("notes",), query="favourite food")
    assert found[0].key == "1" and found[0].score > found[1].score
    assert [store.search(("notes",), limit=1, offset=n)[0].key for n in range(3)] == ["0", "1", "2"]


def test_a_ttl_is_in_minutes(client):
    LorelogStore(client).put(("notes",), "k", {}, ttl=10)
    (item,) = client.store.items([(("notes",), "k")])
    assert 540 < (item.expires - item.updated_at).total_seconds() < 660


def test_forgetting_a_user_deletes_their_values(client):
    store = LorelogStore(client, user=lambda namespace: namespace[1] if namespace[0] == "memories" else None)
    for namespace in (("memories", "ana"), ("users", "ana"), ("memories", "bob")):
        store.put(namespace, "k", {"x": 1})
    client.forget(user="ana")
    assert store.list_namespaces() == [("memories", "bob")]
