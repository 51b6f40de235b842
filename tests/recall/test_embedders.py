"""The suite that every embedder passes, and how the model is fetched."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import lorelog
from lorelog.errors import SetupError, UnavailableError
from lorelog_common import models
from lorelog_common.openai_api import OpenAIApi
from lorelog_memory.embedding.local import LocalEmbedder
from lorelog_memory.embedding.remote import RemoteEmbedder
from support.deployments import eventually
from support.recall import WordEmbedder


class Endpoint(BaseHTTPRequestHandler):
    """An embeddings endpoint whose models are named `NAME-DIMENSIONS`. As a model hub, it has nothing."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        name, _, dimensions = asked["model"].partition("-")
        if self.server.down or not dimensions or "refuse me" in asked["input"]:
            return self.answer(401 if self.server.down else 400, {})
        self.server.seen += [(name, text) for text in asked["input"]]
        vectors = [(3 * WordEmbedder(name, int(dimensions)).vector(text)).tolist() for text in asked["input"]]
        return self.answer(200, {"data": [{"index": at, "embedding": row} for at, row in enumerate(vectors)]})

    def do_GET(self):
        self.server.seen.append(self.path)
        self.answer(404, {})

    do_HEAD = do_GET

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.down, server.seen, server.url = False, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["local", "remote"])
async def embedder(request, endpoint):
    local = request.param == "local"
    made = LocalEmbedder(models.ModelSettings()) if local else RemoteEmbedder(OpenAIApi(endpoint.url), "a-64")
    yield made
    await made.close()


async def test_gives_a_unit_vector_for_any_text_whatever_its_company(embedder):
    texts = ["a black cat", "a black kitten", "tax law", "", "长" * 50_000, *map(str, range(40))]
    vectors = np.array(await embedder.embed(texts))
    assert np.allclose(np.linalg.norm(vectors, axis=1), np.ones(len(texts)), atol=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2]
    assert np.array_equal((await embedder.embed(texts[-1:]))[0], vectors[-1])
    assert await embedder.embed([]) == []


async def test_one_refused_text_costs_only_its_own_vector_but_refusing_all_is_an_outage(endpoint):
    api = OpenAIApi(endpoint.url)
    vectors = await RemoteEmbedder(api, "a-8").embed(["tea", "refuse me", "oboe"])
    assert [vector is None for vector in vectors] == [False, True, False]
    with pytest.raises(UnavailableError, match="--embedding-model"):
        await RemoteEmbedder(api, "misspelt").embed(["tea"])
    await api.close()


def test_a_change_of_model_embeds_again_and_an_outage_loses_nothing(endpoint, tmp_path):
    def opened(model):
        return lorelog.connect(tmp_path, settings={"embedding_url": endpoint.url, "embedding_model": model})

    facts = ["Ana plays the oboe.", "Ana keeps bees."]
    with opened("a-8") as client:
        client.remember(facts[0], user="ana")
        endpoint.down = True
        client.remember(facts[1], user="ana")
        found = client.recall("bees", user="ana")
        assert (found.memories[0].text, found.partial) == (facts[1], True)
        endpoint.down = False
        eventually(lambda: not client.recall("bees", user="ana").partial)
    for model in ("b-16", "c-8"):
        with opened(model) as client:
            found = client.recall("oboe", user="ana")
            assert (found.memories[0].text, found.partial) == (facts[0], False)
    assert {(name, fact) for name in "abc" for fact in facts} <= set(endpoint.seen)


def test_an_endpoint_needs_a_model(tmp_path, endpoint):
    with (
        pytest.raises(SetupError, match="--embedding-model"),
        lorelog.connect(tmp_path, settings={"embedding_url": endpoint.url}) as client,
    ):
        client.recall("tea", user="ana")


def test_a_model_is_read_from_a_folder_once_by_any_number_of_threads(tmp_path, monkeypatch):
    expected = models.minilm(models.ModelSettings()).embed(["a cat"])
    (tmp_path / "onnx").mkdir()
    for name in models.FILES:
        (tmp_path / name).symlink_to(models._locate("", name))
    opened, real = [], models._open
    monkeypatch.setattr(models, "_open", lambda *paths: opened.append(paths) or real(*paths))
    settings = models.ModelSettings(str(tmp_path))
    with ThreadPoolExecutor(6) as threads:
        vectors = list(threads.map(lambda _: models.minilm(settings).embed(["a cat"]), range(12)))
    assert len(opened) == 1
    assert all(np.array_equal(each, expected) for each in vectors)


def test_without_a_model_memories_are_kept_and_found_by_keyword(tmp_path):
    with pytest.raises(UnavailableError, match=r"no file .*tokenizer\.json.*--model-dir"):
        models.minilm(models.ModelSettings(str(tmp_path))).embed(["a cat"])
    with lorelog.connect(tmp_path / "data", settings={"model_dir": str(tmp_path)}) as client:
        client.remember("Ana plays the oboe.", user="ana")
        found = client.recall("oboe", user="ana")
    assert (found.memories[0].text, found.partial) == ("Ana plays the oboe.", True)


def embed_in_a_new_process(hub, **variables):
    script = "from lorelog_common.models import *; print(minilm(ModelSettings()).embed(['cat']).shape)"
    env = os.environ | {"HF_ENDPOINT": hub.url, **variables}
    return subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, timeout=120)


def test_a_cached_model_needs_no_network(endpoint):
    models.minilm(models.ModelSettings()).embed(["fetch it"])
    done = embed_in_a_new_process(endpoint)
    assert (done.stdout, done.stderr, endpoint.seen) == ("(1, 384)\n", "", [])


def test_a_hub_without_the_model_gives_a_clear_error(endpoint, tmp_path):
    done = embed_in_a_new_process(endpoint, HF_HUB_CACHE=str(tmp_path), HF_HOME=str(tmp_path))
    assert "cannot load the sentence model from Hugging Face" in done.stderr
    assert "LORELOG_MODEL_DIR" in done.stderr
