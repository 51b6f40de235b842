import os
import uuid

import pytest

from lorelog_common import settings
from lorelog_memory.record.neo4j import open_neo4j
from lorelog_memory.record.sqlite import open_sqlite
from lorelog_memory.settings import Neo4jSettings
from recall.patience import patient_recall  # noqa: F401
from servers import Neo4j
from support.backends import running
from support.memory import cypher, deployed


@pytest.fixture(scope="session")
def own_neo4j(tmp_path_factory):
    """A replica publishes, sweeps and indexes every tenant of its server, so these tests cannot share one."""
    version = os.environ.get("LORELOG_TEST_NEO4J_VERSION", "5")
    with running(Neo4j, tmp_path_factory.mktemp("neo4j"), version=version) as server:
        yield server


@pytest.fixture
def empty_neo4j(own_neo4j):
    cypher(own_neo4j.flags, "MATCH (n) WHERE NOT n:Lorelog DETACH DELETE n")
    return own_neo4j.flags | {"neo4j_timeout": 30}


@pytest.fixture
def cluster(empty_neo4j, weaviate):
    return empty_neo4j | weaviate | {"weaviate_prefix": f"T{uuid.uuid4().hex[:8]}", "weaviate_timeout": 20}


@pytest.fixture(params=["sqlite", "neo4j"])
def record_flags(request):
    return request.getfixturevalue("empty_neo4j") if request.param == "neo4j" else {}


@pytest.fixture
async def record(record_flags, tmp_path):
    opening = open_neo4j(settings.load(Neo4jSettings, record_flags)) if record_flags else open_sqlite(tmp_path / "m.db")
    async with opening as opened:
        yield opened


@pytest.fixture
async def embedded(tmp_path):
    async with deployed(tmp_path / "data", {}) as deployment:
        yield deployment


@pytest.fixture
async def either_record(record_flags, tmp_path):
    """The memory service alone, on each record."""
    async with deployed(tmp_path / "data", record_flags, ["memory"]) as deployment:
        yield deployment


@pytest.fixture(params=["embedded", "neo4j-weaviate"])
def flags(request):
    return {} if request.param == "embedded" else request.getfixturevalue("cluster")


@pytest.fixture
async def anywhere(flags, tmp_path):
    """Every component, embedded and then on Neo4j and Weaviate."""
    async with deployed(tmp_path / "data", flags) as deployment:
        yield deployment
