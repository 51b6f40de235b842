import os

import pytest

import lorelog
from lorelog import aio

# The frameworks must not report to their makers.
os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Held open, so that a module's tests share one start."""
    path = tmp_path_factory.mktemp("data")
    with lorelog.connect(path):
        yield path


@pytest.fixture
def client(folder, tenant):
    with lorelog.connect(folder, tenant=tenant) as client:
        yield client


@pytest.fixture
def new_client(client):
    """Gives async clients, each of an empty tenant."""
    return lambda: aio.Client(client.aio.rpc.transport.acting(tenant=os.urandom(8).hex()))
