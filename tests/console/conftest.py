import pytest

from support.browser import browser, new_page  # noqa: F401
from support.deployments import hosting
from support.live import agent  # noqa: F401
from support.tokens import SECRET, token


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    names = ["session", "memory", "compactor", "gateway"]
    with hosting(tmp_path_factory.mktemp("console"), names, auth_secret=SECRET) as host:
        yield host


@pytest.fixture
def console(host, tenant, new_page):  # noqa: F811
    """Opens a page of the console and signs in. The test fails if the page asks another server for anything."""
    asked = []

    def open_at(place="", given=None):
        page = new_page("about:blank")
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"{host.http_url}/#/{place}")
        page.get_by_label("Token", exact=True).fill(given or token(tenant=tenant))
        page.keyboard.press("Enter")
        return page

    yield open_at
    assert all(url.startswith(f"{host.http_url}/") for url in asked)
