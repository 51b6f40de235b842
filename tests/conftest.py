import os
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

import lorelog

pytest_plugins = ["support.backends"]

settings.register_profile(
    "lorelog", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("lorelog")
# Even derandomized, hypothesis draws on the literals of whichever of our modules have been imported, so that a test's
# examples would depend on what ran before it in the same worker. No setting turns that off.
providers._get_local_constants = lambda: providers._local_constants

# A developer's own settings must not reach the servers that the tests start.
for name in [*os.environ]:
    if name.startswith("LORELOG_") and not name.startswith(
        ("LORELOG_TEST_", "LORELOG_DATASETS", "LORELOG_STACK", "LORELOG_MODEL")
    ):
        del os.environ[name]
os.environ["LORELOG_HTTP"] = "127.0.0.1:0"


@pytest.fixture
def datasets():
    """The folder of public data sets, which are not part of the project."""
    folder = os.environ.get("LORELOG_DATASETS")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the public data sets: set LORELOG_DATASETS to their folder")
    return Path(folder)


@pytest.fixture
def tenant():
    """A tenant of the test's own, so that tests can share a server."""
    return uuid.uuid4().hex


@pytest.fixture
def client(tmp_path):
    """A client of everything, embedded in a new folder."""
    with lorelog.connect(tmp_path / "data") as client:
        yield client
