"""Auth, TLS and rate limits between real components."""

import asyncio
import ssl
import subprocess
import threading
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import lorelog
from lorelog.errors import PermissionDeniedError, SetupError, UnauthenticatedError, UnavailableError
from lorelog.sync.bridge import wait
from lorelog.transport.remote import RemoteTransport
from lorelog.v1 import session_pb2 as rpc
from lorelog_common.rates import Rates, RateSettings
from lorelog_common.security.guard import Guard
from servers import free_port
from support.conversations import user
from support.deployments import FakeClock, ServerProcess, eventually, hosting
from support.live import events, forwarding, hear, http_client, ok, socket
from support.tokens import SECRET, token

ACME, ANA, BOB = token(tenant="acme"), token(tenant="acme", user="ana"), token(tenant="acme", user="bob")


def certificates(folder):
    """An authority, and a certificate from it for localhost that serves and connects alike."""
    folder.mkdir(exist_ok=True)
    keys = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("ca", "cert")}
    pem, now = serialization.Encoding.PEM, datetime.now(UTC)
    for name, key in keys.items():
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in ("ca", name))
        valid = now - timedelta(days=1), now + timedelta(days=1)
        made = x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number(), *valid)
        made = made.add_extension(x509.BasicConstraints(name == "ca", None), critical=True)
        made = made.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        (folder / name).write_bytes(made.sign(keys["ca"], hashes.SHA256()).public_bytes(pem))
    (folder / "key").write_bytes(
        keys["cert"].private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return tuple(str(folder / name) for name in ("ca", "cert", "key"))


async def list_once(link):
    return await link.call(rpc.ListSessionsRequest(), rpc.ListSessionsResponse, 60)


@pytest.fixture
def mutual(tmp_path):
    """A server's flags for auth with mutual TLS, and a client's `tls`."""
    ca, cert, key = certificates(tmp_path / "tls")
    flags = {"tls_cert": cert, "tls_key": key, "tls_ca": ca, "tls_client_ca": ca, "tls_server_name": "localhost"}
    return {"auth_secret": SECRET, **flags}, lorelog.Tls(ca, cert, key, "localhost")


def test_without_auth_only_loopback_is_allowed():
    for address in ("0.0.0.0:7070", "[::]:7070", "192.0.2.1:7070", "localhost.example:7070"):
        with pytest.raises(SetupError, match="loopback only"):
            Guard({}, FakeClock()).check_address(address, "listen")
        Guard({"auth_secret": SECRET}, FakeClock()).check_address(address, "listen")


@pytest.mark.parametrize(("name", "flag"), [("session", "listen"), ("gateway", "http")])
def test_each_listener_applies_that_rule(tmp_path, monkeypatch, name, flag):
    monkeypatch.setattr("lorelog_common.security.guard.is_loopback", lambda address: False)
    with pytest.raises(SetupError, match="loopback only"), hosting(tmp_path, [name], **{flag: "127.0.0.1:0"}):
        pass


def test_components_apart_work_through_mutual_tls_and_tokens(tmp_path, mutual):
    flags, tls = mutual
    given = token(verbs="service read write recall")
    with ExitStack() as stack:
        services = stack.enter_context(hosting(tmp_path / "data", ["session", "memory"], **flags))
        flags |= {"session_at": services.address, "memory_at": services.address}
        stack.enter_context(hosting(tmp_path / "data", ["compactor"], service_token=given, **flags))
        gateway = stack.enter_context(hosting(tmp_path / "none", ["gateway"], http_client_ca=tls.ca, **flags))
        url = gateway.http_url.replace("127.0.0.1", "localhost")
        trusting = ssl.create_default_context(cafile=tls.ca)
        trusting.verify_flags &= ~ssl.VERIFY_X509_STRICT

        with pytest.raises(httpx.TransportError), http_client(url, ANA, verify=trusting) as http:
            http.get("/v1/me")
        trusting.load_cert_chain(tls.cert, tls.key)
        with http_client(url, ANA, verify=trusting) as http:
            ok(http.post("/v1/sessions", json={"id": "chat"}))
            ok(http.post("/v1/sessions/chat/send", json={"text": "I live in Graz."}))
        with socket(url, "/v1/sessions/chat/socket", BOB, ssl=trusting) as websocket:
            assert hear(websocket, "failure")["error"]["status"] == 403
        with lorelog.connect(services.address, token=ACME, tls=tls) as client:
            client.session("chat").complete(wait=True)
            assert "Graz" in client.recall("where does she live?", user="ana").text

        _, *foreign = certificates(tmp_path / "foreign")
        for wrong in (None, lorelog.Tls(tls.ca, server_name="localhost"), lorelog.Tls(tls.ca, *foreign, "localhost")):
            link = RemoteTransport(services.address, token=ACME, tls=wrong)
            with pytest.raises(UnavailableError) as refusal:
                wait(list_once(link))
            assert "Deadline" not in str(refusal.value)
            wait(link.close())


def test_a_wrong_port_or_tls_setting_is_named_and_not_retried(tmp_path):
    ca, cert, key = certificates(tmp_path / "own")
    with (
        hosting(tmp_path / "plain", ["session", "gateway"]) as plain,
        hosting(tmp_path / "tls", ["session"], tls_cert=cert, tls_key=key) as secure,
    ):
        for address, tls, cause in (
            (plain.address, True, "does not use TLS"),
            (plain.http_url.removeprefix("http://"), None, "not of --http"),
            (secure.address, True, "not trusted"),
            (secure.address, lorelog.Tls(ca, server_name="other.example"), "another name"),
        ):
            with lorelog.connect(address, tls=tls, timeout=3600) as client:
                with pytest.raises(UnavailableError, match=cause):
                    client.sessions()
                with pytest.raises(UnavailableError, match=cause):
                    client.session("chat")
        link = RemoteTransport(secure.address)
        with pytest.raises(UnavailableError, match="does it need TLS"):
            wait(list_once(link))
        wait(link.close())


def test_replicas_forward_through_mutual_tls_with_the_callers_own_rights(tmp_path, mutual, kafka):
    flags, tls = mutual
    with (
        forwarding(tmp_path, ["session", "memory", "compactor"], **flags, **kafka) as replicas,
        lorelog.connect(replicas.target, token=ANA, tls=tls) as ana,
        lorelog.connect(replicas.target, token=BOB, tls=tls) as bob,
        lorelog.connect(replicas.target, token=ACME, tls=tls) as agent,
    ):
        ana.session("chat").append(user("I live in Graz."))
        assert [each.user for each in agent.sessions()] == ["ana"] and bob.sessions() == []
        with pytest.raises(PermissionDeniedError):
            bob.get_session("chat")
        agent.session("chat").complete(wait=True)  # the compactor's calls are forwarded too
        assert agent.memories(user="ana")


def test_tls_files_that_cannot_work_are_named(tmp_path, mutual):
    flags, tls = mutual
    other_key = certificates(tmp_path / "other")[2]
    for wrong in ({"tls_key": other_key}, {"tls_client_ca": tls.key}, {"tls_ca": str(tmp_path / "missing")}):
        [path] = wrong.values()
        with pytest.raises(SetupError, match=path), hosting(tmp_path, ["session"], **flags | wrong):
            pass


def test_a_compactor_that_could_not_prove_itself_does_not_start(tmp_path):
    (keys := tmp_path / "keys").write_text('{"keys": []}')
    flags = {"auth_jwks": str(keys), "session_at": f"127.0.0.1:{free_port()}"}
    with pytest.raises(SetupError, match="--service-token"), hosting(tmp_path, ["compactor"], **flags):
        pass


def test_a_folders_other_processes_need_no_token_and_a_gateway_among_them_gains_no_rights(tmp_path):
    with (
        hosting(tmp_path, ["session"], auth_secret=SECRET),
        hosting(tmp_path, ["gateway"], auth_secret=SECRET) as gateway,
    ):
        with lorelog.connect(tmp_path, tenant="acme") as local:
            local.session("chat", user="ana")
        for theirs, status in ((ANA, 200), (BOB, 403), (token(tenant="other"), 404)):
            with http_client(gateway.http_url, theirs) as http:
                assert http.get("/v1/sessions/chat").status_code == status


def test_a_gateway_never_lends_its_service_token(tmp_path):
    with hosting(tmp_path, ["session"], auth_secret=SECRET) as services:
        flags = {"session_at": services.address, "service_token": token(verbs="service read")}
        with hosting(tmp_path, ["gateway"], **flags) as gateway:
            for theirs, status in ((None, 401), (token(tenant="default"), 200)):
                with http_client(gateway.http_url, theirs) as http:
                    assert http.get("/v1/sessions").status_code == status


def test_a_client_with_fresh_tokens_carries_on_and_one_with_a_stale_token_is_cut_off(tmp_path):
    def current():
        return token(tenant="acme", exp=clock() // 1_000_000 // 600 * 600 + 1200)

    with (
        hosting(tmp_path, ["session"], clock := FakeClock(), auth_secret=SECRET) as host,
        lorelog.connect(host.address, token=current) as fresh,
        lorelog.connect(host.address, token=current()) as stale,
    ):
        sessions = [client.session("chat") for client in (fresh, stale)]
        watches = [session.watch() for session in sessions]
        assert [next(watch).seq for watch in watches] == [1, 1]
        clock.advance(1300)
        assert sessions[0].append(user("later")) == next(watches[0]).seq
        for cut_off in (lambda: next(watches[1]), lambda: sessions[1].append(user("no"))):
            with pytest.raises(UnauthenticatedError, match="expired"):
                cut_off()
        watches[0].close()


def test_a_tenant_past_its_rate_is_refused_on_every_way_in_and_no_other_is(tmp_path):
    async def flood():
        link = RemoteTransport(host.address, token=ACME)
        calls = [link.call(rpc.OpenSessionRequest(session_id=str(n)), rpc.OpenSessionResponse, 60) for n in range(30)]
        try:
            return await asyncio.gather(*calls, return_exceptions=True)
        finally:
            await link.close()

    flags = {"auth_secret": SECRET, "rate_limit": 0.5, "rate_burst": 10}
    with (clock := FakeClock()).frozen(), hosting(tmp_path, ["session", "gateway"], clock, **flags) as host:
        refused = [each for each in wait(flood()) if isinstance(each, UnavailableError)]
        assert len(refused) == 20 and refused[0].metadata["retry_after_us"] == "2000000"
        for path in ("", "/0/messages", "/0/stream"):
            with http_client(host.http_url, ACME) as http:
                response = http.get(f"/v1/sessions{path}")
            assert (response.status_code, response.headers["retry-after"]) == (429, "2")
        for spared in (token(tenant="other"), token(tenant="acme", verbs="service read")):
            with http_client(host.http_url, spared) as http:
                ok(http.get("/v1/sessions"))
        with lorelog.connect(host.address, token=ACME) as client:
            threading.Timer(0.1, clock.advance, [2]).start()
            assert len(client.sessions()) == 10  # it retries, and what was refused was not done


def test_idle_tenants_take_no_room_in_the_limiter():
    rates = Rates(RateSettings(rate_limit=100), clock := FakeClock())
    for number in range(20_000):
        rates.take(str(number))
        clock.advance(0.01)
    assert len(rates._full_us) < 2000


def test_no_token_or_secret_reaches_the_log(tmp_path):
    address, bad = f"127.0.0.1:{free_port()}", token(SECRET[::-1], tenant="acme")
    server = ServerProcess(tmp_path / "data", "session", "gateway", http=address, auth_secret=SECRET, log_level="debug")
    with (log := tmp_path / "log").open("w") as file, server.start(stdout=file, stderr=subprocess.STDOUT):
        eventually(lambda: "serving" in log.read_text())
        with lorelog.connect(server.address, token=ACME) as client:
            client.session("chat", user="ana")
        for each in (ANA, bad):
            with http_client(url := f"http://{address}", each) as http:
                for path in ("sessions/none/stream", "nothing", "sessions?x=1&"):
                    http.get(f"/v1/{path}?access_token={each}")
            with socket(url, f"/v1/sessions/chat/socket?access_token={each}", each) as websocket:
                websocket.recv(60)
        with http_client(url) as http:
            assert http.get(f"/v1/sessions?access_token={ANA}").status_code == 401
            with events(http, f"/v1/sessions/chat/stream?access_token={ANA}") as stream:
                stream.take(1)
                assert server.stop() == 0
    text = log.read_text()
    assert "stopping" in text and "Traceback" not in text
    assert not [
        secret for secret in (SECRET, *(each.rpartition(".")[2] for each in (ACME, ANA, bad))) if secret in text
    ]
