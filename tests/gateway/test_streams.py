"""Server-sent events and the WebSocket, on each back end of the session service."""

import gc
import json

import pytest

import lorelog
from lorelog.errors import RunCancelledError
from servers import free_port
from support.conversations import user
from support.deployments import eventually, hosting, on_sqlite
from support.live import calling, events, forwarding, hear, http_client, ok, socket
from support.tokens import SECRET, token

CHAT = "/v1/sessions/chat"


@pytest.fixture(scope="module", params=["sqlite", "kafka"])
def deployment(request, tmp_path_factory):
    """On Kafka the gateway's replica owns nothing, so it forwards every call with the caller's token."""
    folder, names = tmp_path_factory.mktemp("streams"), ["session", "gateway"]
    if request.param == "sqlite":
        running = on_sqlite(folder, names, auth_secret=SECRET)
    else:
        running = forwarding(folder, names, auth_secret=SECRET, **request.getfixturevalue("kafka"))
    with running as deployment:
        yield deployment


@pytest.fixture
def host(deployment):
    return deployment.hosts[-1]


def write(reply, text):
    reply.write(text)
    reply.flush()


def test_a_client_that_reconnects_after_every_delta_has_the_text_once(http, session):
    seen, headers = [], {}
    with session.run() as run, run.stream() as reply:
        for piece in ("ab", "cd", "ef"):
            with events(http, f"{CHAT}/stream", headers=headers) as stream:
                write(reply, piece)
                for block in stream:
                    seen.append(block["data"])
                    headers = {"last-event-id": block["id"]}
                    if block["data"]["kind"] == "delta":
                        break
    session.complete()
    with events(http, f"{CHAT}/stream?after=1", headers=headers) as stream:
        *blocks, end = stream
    seen += [block["data"] for block in blocks]
    assert [event["seq"] for event in seen] == [*range(1, len(seen) + 1)]
    assert "".join(event["data"] for event in seen if event["kind"] == "delta") == "abcdef"
    assert len({event["details"]["stream_id"] for event in seen if event["kind"] in ("delta", "message")}) == 1
    assert end["event"] == "end"
    assert http.get(f"{CHAT}/stream", headers={"last-event-id": str(session.head())}).status_code == 204


def test_a_phone_writes_while_the_agent_streams_and_nobody_loses(http, session, deployment):
    with deployment.clock.frozen(), session.run() as run, run.stream() as reply:
        write(reply, "It is ")
        seqs = [ok(http.post(f"{CHAT}/steer", json={"text": "use metric units"}))["seq"]]
        seqs += [ok(http.post(f"{CHAT}/send", json={"text": str(n)}))["seq"] for n in range(50)]
        write(reply, "3 km")
    assert seqs == [*range(seqs[0], seqs[0] + 51)]
    assert [message["content"] for message in session.messages()] == [*map(str, range(50)), "It is 3 km"]


def test_a_disconnect_changes_nothing_and_a_cancel_stops_only_the_run_that_it_names(host, http, ana, session):
    with session.run() as run, pytest.raises(RunCancelledError), run.stream() as reply:
        with events(http, f"{CHAT}/stream") as laptop:
            write(reply, "x" * 10)
            laptop.until(kind="delta")
        write(reply, "y" * 20)
        assert not run.cancelled
        with socket(host.http_url, f"{CHAT}/socket", ana) as phone, events(http, f"{CHAT}/stream") as viewer:
            phone.send(json.dumps({"type": "cancel", "run_id": run.id, "ref": 1}))
            assert hear(phone, "done")["ref"] == 1
            viewer.until(details={"phase": "cancelled"})
        eventually(lambda: run.cancelled)
        reply.write("too late")
    [kept] = session.events(kinds="message")
    assert (kept.data["content"], kept.details["partial"]) == ("x" * 10 + "y" * 20, True)

    with session.run() as later:
        ok(http.post(f"{CHAT}/cancel", json={"run_id": run.id}))
        later.append({"role": "assistant", "content": "still here"})
        assert not later.cancelled


def test_the_socket_carries_events_down_and_commands_up(host, ana, session):
    with socket(host.http_url, f"{CHAT}/socket?after=1", ana) as websocket:
        assert hear(websocket, "open")["session"]["id"] == "chat"
        for nonsense in ("{", "[]", '{"type": "rollback"}', '{"type": "send", "message": {"role": "system"}}'):
            websocket.send(nonsense)
            assert hear(websocket, "refused")["error"]["status"] in (400, 403)
        websocket.send(json.dumps({"type": "send", "text": "a\ud83d"}))
        assert hear(websocket, "events")["events"][0]["data"] == user("a\ud83d")
        with session.run() as run:
            run.append(calling("refund"))
            [call] = run.pending_calls()
            websocket.send(json.dumps({"type": "approve", "key": call.key, "approved": False}))
            assert run.approval(call, timeout=60) is False
        session.complete()
        assert json.loads([*websocket][-1]) == {"type": "end"}
        assert websocket.close_code == 1000


def test_a_watch_ends_when_its_token_does(host, tenant, session):
    short = token(tenant=tenant, user="ana", ttl=600)
    with (
        http_client(host.http_url) as http,
        events(http, f"{CHAT}/stream?access_token={short}") as stream,
        socket(host.http_url, f"{CHAT}/socket?access_token={short}") as websocket,
    ):
        stream.take(1)
        hear(websocket, "events")
        host.clock.advance(601)
        try:
            session.append(user("after its end"))
            assert [(each["event"], each["data"]["status"]) for each in stream] == [("failure", 401)]
            assert json.loads(websocket.recv(60))["error"]["metadata"] == {"expired": "in use"}
        finally:
            host.clock.advance(-601)


def test_a_stream_does_not_resume_into_another_session_of_the_same_id(http, agent, session):
    with events(http, f"{CHAT}/stream") as stream:
        [first] = stream.take(1)
        agent.forget(session="chat")
        assert stream.rest()[-1]["status"] == 404
    agent.session("chat", user="ana").append(user("new"))
    assert http.get(f"{CHAT}/stream", headers={"last-event-id": first["id"]}).status_code == 404


def test_a_snapshot_has_only_the_deltas_of_replies_in_progress(http, session):
    with session.run() as run:
        with run.stream() as reply:
            write(reply, "done")
        with run.stream() as reply:
            write(reply, "going")
            found = ok(http.get(f"{CHAT}/snapshot"))
    assert [event["kind"] for event in found["events"]] == ["message", "delta"]
    assert found["session"]["runs"] == {"main": run.id} and found["events"][-1]["seq"] == found["session"]["head"]


def test_a_stream_outlasts_a_restart_of_the_session_service_and_says_when_the_gateway_stops(tmp_path):
    def append(service, text):
        with lorelog.connect(service.address) as client:
            client.session("chat").append(user(text))

    services = hosting(tmp_path / "data", ["session"], listen=f"127.0.0.1:{free_port()}")
    append(first := services.__enter__(), "before")
    with hosting(tmp_path / "none", ["gateway"], session_at=first.address, http_heartbeat=0.05) as gateway:
        http = http_client(gateway.http_url)
        response = http.send(http.build_request("GET", f"{CHAT}/stream?after=1"), stream=True)
        lines = response.iter_lines()
        assert next(line for line in lines if "before" in line) and next(line for line in lines if line == ":")
        services.__exit__(None, None, None)
        with hosting(tmp_path / "data", ["session"], listen=first.address) as second:
            append(second, "after")
            assert '"after"' in next(line for line in lines if line.startswith("data"))
    assert "the gateway is stopping" in "".join(lines)
    assert not (tmp_path / "none").exists()
    http.close()


def test_a_watcher_that_stops_reading_holds_up_nobody_and_misses_nothing(host, http, session):
    text, count = "x" * 400_000, 40
    eventually(lambda: host.running["session"]._watchers == 0)
    with events(http, f"{CHAT}/stream?after=1") as stalled:
        for _ in range(count):
            session.append(user(text))
        # It is far more than the sockets can hold, and the gateway has not read the rest ahead.
        session.complete()
        assert host.running["session"]._watchers == 1
        assert [event["seq"] for event in stalled.rest() if event.get("kind") == "message"] == [*range(2, count + 2)]


def test_a_reply_and_its_stream_outlast_the_replica_that_owned_the_session(tmp_path, kafka):
    with (
        forwarding(tmp_path, ["session", "gateway"], auth_secret=SECRET, **kafka) as replicas,
        lorelog.connect(replicas.target, token=token(tenant="acme"), timeout=90) as agent,
        http_client(replicas.hosts[-1].http_url, token(tenant="acme", user="ana")) as http,
    ):
        session = agent.session("chat", user="ana")
        with events(http, f"{CHAT}/stream") as stream, session.run(lease=120) as run, run.stream() as reply:
            write(reply, "ab")
            seen = stream.until(kind="delta")
            replicas.stop_owner()
            write(reply, "cd")
            seen += stream.until(kind="delta")
    assert [(event["seq"], event.get("data")) for event in seen] == [(1, None), (2, None), (3, "ab"), (4, "cd")]


def test_a_stalled_grpc_watcher_that_leaves_is_no_error(tmp_path, caplog):
    gc.collect()  # What earlier tests left may log as it is freed, and their Kafka clients may at any time.
    caplog.clear()
    with hosting(tmp_path, ["session"]) as host, lorelog.connect(host.address) as client:
        session = client.session("chat")
        for _ in range(30):
            session.append(user("x" * 1_000_000))
        for _ in range(3):
            with lorelog.connect(host.address) as other:
                next(watch := other.session("chat").watch())
                session.extend([user("the server fills the connection meanwhile")])
                watch.close()
        eventually(lambda: host.running["session"]._watchers == 0)
    assert not [record for record in caplog.records if record.levelname == "ERROR" and "aiokafka" not in record.name]
