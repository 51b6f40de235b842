"""A compactor in a process without the session service."""

import httpx
import pytest

import lorelog
from lorelog.errors import SetupError
from lorelog_app import server
from servers import free_port
from support.conversations import user
from support.deployments import hosting


@pytest.mark.parametrize(
    ("given", "lacking"),
    [
        (["kafka"], "--session-at"),
        (["kafka", "memory_at"], "--session-at"),
        (["kafka", "session_at"], "--memory-at"),
        (["session_at", "memory_at"], "--kafka"),
    ],
)
def test_it_does_not_start_without_a_way_to_the_services(tmp_path, monkeypatch, given, lacking):
    monkeypatch.setattr(server, "_LOCK_PATIENCE", 0.1)
    flags = dict.fromkeys(given, f"127.0.0.1:{free_port()}")
    with pytest.raises(SetupError, match=f"needs {lacking}"), hosting(tmp_path, ["compactor"], **flags):
        pass


def test_on_a_folder_it_is_ready_and_works_once_the_services_run_there(tmp_path):
    with hosting(tmp_path, ["compactor"], health="127.0.0.1:0") as compactor:

        def ready():
            return httpx.get(f"http://{compactor.health_address}/ready", timeout=60, trust_env=False)

        assert ready().status_code == 503 and "no session service" in ready().text
        with hosting(tmp_path, ["session", "memory"]) as services, lorelog.connect(services.address) as client:
            assert ready().status_code == 200
            session = client.session("s", user="ana")
            session.append(user("I live in Graz."))
            session.complete(wait=True)
            assert client.profile(user="ana") == {"residence": "Graz"}
