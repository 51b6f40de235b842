import uuid

import pytest

from lorelog_memory.index.embedded import EmbeddedIndex
from lorelog_memory.record.sqlite import open_sqlite
from recall.patience import patient_recall  # noqa: F401
from support.recall import open_weaviate


@pytest.fixture(scope="session")
def prefix():
    return f"T{uuid.uuid4().hex[:8]}"


@pytest.fixture
async def record(tmp_path):
    async with open_sqlite(tmp_path / "memory.db") as opened:
        yield opened


@pytest.fixture(params=["embedded", "weaviate"])
async def index(request, tmp_path, prefix):
    if request.param == "embedded":
        opened = EmbeddedIndex(tmp_path, "test", 1 << 26)
        yield opened
        await opened.close()
    else:
        async with open_weaviate(request.getfixturevalue("weaviate"), weaviate_prefix=prefix) as opened:
            yield opened
