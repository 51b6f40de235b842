import pytest

from servers.kubernetes import Kubernetes
from support.backends import running
from support.chart import Cluster


@pytest.fixture(scope="session")
def kubernetes(tmp_path_factory):
    with running(Kubernetes, tmp_path_factory.mktemp("kubernetes")) as server:
        yield server


@pytest.fixture
def cluster(kubernetes):
    """A namespace of the test's own, which enforces the restricted Pod Security Standard."""
    return Cluster(kubernetes.flags["kubeconfig"])
