"""Hosted models that invent, fail and change, with memory on Neo4j and Weaviate."""

import pytest

from support.memory import deployed
from support.model_server import Reply, completion, memories, model_server
from support.recall import WordEmbedder, eventually

FACTS = "I keep bees.", "I play oboe.", "I live in Graz."


@pytest.fixture
def models():
    def embed(request):
        model = WordEmbedder(request["model"], int(request["model"].partition("-")[2]))
        vectors = [model.vector(text).tolist() for text in request["input"]]
        return Reply({"data": [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]})

    with model_server() as extractor, model_server() as embedder:
        embedder.answer = embed
        yield extractor, embedder


def using(models, embedding_model="a-8"):
    extractor, embedder = models
    return {
        "llm_url": extractor.url,
        "llm_model": "m",
        "embedding_url": embedder.url,
        "embedding_model": embedding_model,
    }


async def fully_recalled(client):
    async def whole():
        found = await client.recall("bees oboe Graz", user="ana")
        return not found.partial and found.memories

    return await eventually(whole)


async def test_a_claim_that_no_quote_supports_is_dropped(cluster, models, tmp_path):
    invented = "User is 31 and lives in Oslo"
    models[0].answer = lambda _: memories((invented, invented), ("fix the build", invented))
    async with deployed(tmp_path, cluster | using(models)) as deployment:
        await deployment.say("s", "fix the build")
        assert models[0].requests
        assert await deployment.client.memories(user="ana") == []


async def test_failing_models_lose_nothing_and_a_new_embedder_extracts_nothing(cluster, models, tmp_path):
    extractor, embedder = models
    extractor.script = [Reply(status=429, headers={"Retry-After": "0"}), completion("{broken")]
    embedder.script = [Reply(status=500)]
    async with deployed(tmp_path, cluster | using(models)) as deployment:
        await deployment.say("s", *FACTS)
        assert [memory.mentions for memory in await fully_recalled(deployment.client)] == [1, 1, 1]
    extractor.requests.clear()
    for model in ("b-16", "c-8"):
        embedder.requests.clear()
        async with deployed(tmp_path, cluster | using(models, model)) as deployment:
            assert len(await fully_recalled(deployment.client)) == 3
        assert "keeps bees" in repr([request["input"] for request in embedder.requests if request["model"] == model])
    assert extractor.requests == []
