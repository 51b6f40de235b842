import pytest

from support.browser import browser, new_page  # noqa: F401
from support.deployments import hosting
from support.live import agent, http_client  # noqa: F401
from support.tokens import SECRET, token


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    """Both services and the gateway, with auth."""
    folder = tmp_path_factory.mktemp("gateway")
    flags = {
        "auth_secret": SECRET,
        "allowed_origins": "https://app.example",
        "allowed_hosts": "chat.example,*.pods.example",
    }
    with hosting(folder, ["session", "memory", "gateway"], max_call_bytes=1 << 20, **flags) as host:
        yield host


@pytest.fixture
def session(agent):  # noqa: F811
    return agent.session("chat", user="ana")


@pytest.fixture
def ana(tenant):
    """A browser's token."""
    return token(tenant=tenant, user="ana")


@pytest.fixture
def http(host, ana):
    with http_client(host.http_url, ana) as http:
        yield http


@pytest.fixture
def operator(host, tenant):
    """Over HTTP, with every right in the tenant."""
    with http_client(host.http_url, token(tenant=tenant)) as http:
        yield http
