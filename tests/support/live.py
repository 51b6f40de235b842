"""A gateway as its clients see it."""

import json
from contextlib import ExitStack, contextmanager
from itertools import islice

import httpx
import pytest
from websockets.sync.client import connect

import lorelog
from servers import free_port
from support.backends import new_prefix
from support.deployments import Deployment, FakeClock, ServerProcess, eventually, hosting
from support.tokens import bearer, token


@pytest.fixture
def agent(host, tenant):
    """A client of the module's `host`, with every right in the test's tenant."""
    with lorelog.connect(host.address, token=token(tenant=tenant)) as client:
        yield client


def calling(*names, text=None):
    calls = [{"id": "c1", "type": "function", "function": {"name": n, "arguments": '{"order": 7}'}} for n in names]
    return {"role": "assistant", "content": text, "tool_calls": calls}


def http_client(url, token=None, **options):
    options.setdefault("verify", url.startswith("https"))  # loading the system's authorities takes a while
    return httpx.Client(base_url=url, headers=bearer(token), timeout=60, trust_env=False, **options)


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


class Events:
    """Server-sent events, each as a dict of its fields with `data` decoded."""

    def __init__(self, response):
        assert response.status_code == 200, response.read()
        self.response, self._blocks = response, self._read(response.iter_bytes())

    @staticmethod
    def _read(chunks):
        unread = b""
        for chunk in chunks:
            *blocks, unread = (unread + chunk).split(b"\n\n")
            for block in blocks:
                fields = dict(line.split(": ", 1) for line in block.decode().split("\n") if ": " in line)
                if fields.get("data", "[DONE]") != "[DONE]":
                    yield {**fields, "data": json.loads(fields["data"])}

    def __iter__(self):
        return self._blocks

    def take(self, count):
        return [*islice(self, count)]

    def until(self, **wanted):
        """The data up to and with the first that has these fields."""
        seen = []
        for block in self:
            seen.append(block["data"])
            if wanted.items() <= block["data"].items():
                return seen
        raise AssertionError(f"the stream ended without {wanted}: {seen}")

    def rest(self):
        return [block["data"] for block in self]


@contextmanager
def events(http, path, method="GET", **options):
    with http.stream(method, path, **options) as response:
        yield Events(response)


def socket(url, path, token=None, **options):
    offered = ["lorelog", *([f"lorelog.bearer.{token}"] if token else [])]
    return connect(url.replace("http", "ws") + path, subprotocols=offered, proxy=None, close_timeout=1, **options)


def hear(websocket, kind):
    """The next message of this type."""
    while (message := json.loads(websocket.recv(60)))["type"] != kind:
        assert message["type"] not in ("failure", "end"), message
    return message


@contextmanager
def forwarding(folder, names, **flags):
    """Two replicas on Kafka. The target runs `names`, and forwards every call until `.stop_owner()`."""
    flags = {"topic_prefix": new_prefix(), "kafka_partitions": 1, "kafka_session_timeout": 120, **flags}
    clock = FakeClock()
    with ExitStack() as first:
        owner = first.enter_context(hosting(folder / "owner", ["session"], clock, hand_over_timeout=0.001, **flags))
        eventually(owner.running["session"]._placement.shards)
        with hosting(folder / "front", names, clock, hand_over_timeout=0.001, **flags) as front:
            eventually(lambda: front.ready("session"))
            assert not front.running["session"]._placement.shards()
            deployment = Deployment(front.address, [owner, front], clock)
            deployment.stop_owner = first.close
            yield deployment


class GatewayProcess(ServerProcess):
    """A gateway by itself, in front of the services at an address."""

    def __init__(self, folder, services, **flags):
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        super().__init__(folder, "gateway", http=address, session_at=services, memory_at=services, **flags)

    def start(self, **popen):
        super().start(ready=False, **popen)
        eventually(self._answers)
        return self

    def _answers(self):
        assert self.process.poll() is None, "the gateway did not start"
        try:
            with http_client(self.url) as http:
                return http.get("/v1/client.js").is_success
        except httpx.TransportError:
            return False
