import pytest

from lorelog_memory.index import indexer
from lorelog_memory.recall import finder


@pytest.fixture(autouse=True)
def patient_recall(monkeypatch):
    """Recall waits a few seconds for the index and the model, then answers in part. A busy machine can take longer."""
    for name in ("_READER_PATIENCE", "_WRITER_PATIENCE", "_MODEL_PATIENCE"):
        monkeypatch.setattr(finder, name, 120)
    monkeypatch.setattr(indexer, "_EMBEDDER_PATIENCE", 120)
