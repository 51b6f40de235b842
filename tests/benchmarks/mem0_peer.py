"""mem0 with `infer=False`, its default vector store and lorelog's embedder, for bench_recall.py.

Each line of input is `["add" or "search", [[user, text], ...]]`, and is answered with the seconds that each took.
"""

# ruff: noqa: E402
import json
import os
import sys
import time
from pathlib import Path

folder, root = sys.argv[1], Path(__file__).parents[2]
sys.path[:0] = [str(root / "sdk"), str(root / "common")]
os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": folder}

from mem0 import Memory
from mem0.utils.factory import EmbedderFactory, LlmFactory

from lorelog_common.models import DIMENSIONS, ModelSettings, minilm


class SameEmbedder:
    def embed(self, text, memory_action=None):
        return minilm(ModelSettings()).embed([text])[0].tolist()


EmbedderFactory.create = lambda *_: SameEmbedder()
LlmFactory.create = lambda *_: None
store = {"provider": "qdrant", "config": {"path": f"{folder}/qdrant", "embedding_model_dims": DIMENSIONS}}
memory = Memory.from_config({"vector_store": store, "history_db_path": f"{folder}/history.db"})

for line in sys.stdin:
    action, items = json.loads(line)
    seconds = []
    for user, text in items:
        began = time.perf_counter()
        if action == "add":
            memory.add(text, user_id=user, infer=False)
        else:
            assert memory.search(text, filters={"user_id": user})["results"]
        seconds.append(time.perf_counter() - began)
    print(json.dumps(seconds), flush=True)
memory.vector_store.client.close()
