"""Every test in this folder runs on SQLite and on Kafka, over gRPC, with no memory service or compactor."""

from contextlib import ExitStack

import pytest

import lorelog
from support.cluster import on_kafka
from support.deployments import on_sqlite


@pytest.fixture(scope="module", params=["sqlite", "kafka"])
def deploy(request, tmp_path_factory):
    """`with deploy(names, **flags) as deployment` starts one of the test's own, on this back end."""
    if request.param == "kafka":
        kafka = request.getfixturevalue("kafka")
        return lambda names=("session",), **flags: on_kafka(tmp_path_factory.mktemp("kafka"), names, **kafka, **flags)
    return lambda names=("session",), **flags: on_sqlite(tmp_path_factory.mktemp("sqlite"), names, **flags)


@pytest.fixture(scope="module")
def deployment(deploy):
    with deploy() as shared:
        yield shared


@pytest.fixture
def connect(deployment, tenant):
    """Makes more clients of the test's tenant."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(lorelog.connect(deployment.target, **{"tenant": tenant, **options}))


@pytest.fixture
def client(connect):
    return connect()


@pytest.fixture
def session(client):
    return client.session("trip", user="ana")
