"""A pytest plugin with real back ends. Each fixture gives its server's settings as a dict of flags.

They use the servers that `eval "$(ci/stack up --test)"` names, or else start their own. Tests share them, so each
test takes its own topic prefix or tenant. A test that kills or pauses a server starts one with `running`.
"""

import os
import uuid
from contextlib import contextmanager

import pytest

from servers import Kafka, MissingToolchainError, Neo4j, Weaviate


@contextmanager
def running(kind, folder, **options):
    """Starts a `servers.Backend` of the test's own. A missing toolchain skips the test, or fails it in CI."""
    try:
        backend = kind(folder, **options)
    except MissingToolchainError as error:
        leave = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        leave(f"{kind.__name__} cannot run here: {error}")
    with backend:
        yield backend


def new_prefix():
    return f"t{uuid.uuid4().hex[:8]}."


def _shared(kind, tmp_path_factory, *names):
    if os.environ.get(f"LORELOG_TEST_{names[0].upper()}"):
        yield {name: value for name in names if (value := os.environ.get(f"LORELOG_TEST_{name.upper()}"))}
    else:
        with running(kind, tmp_path_factory.mktemp(names[0])) as backend:
            yield dict(backend.flags)


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    yield from _shared(Kafka, tmp_path_factory, "kafka")


@pytest.fixture(scope="session")
def neo4j(tmp_path_factory):
    yield from _shared(Neo4j, tmp_path_factory, "neo4j", "neo4j_password")


@pytest.fixture(scope="session")
def weaviate(tmp_path_factory):
    yield from _shared(Weaviate, tmp_path_factory, "weaviate", "weaviate_grpc", "weaviate_api_key")
