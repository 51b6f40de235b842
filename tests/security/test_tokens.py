"""What makes a token good, and what it then allows."""

import json
import threading
import time
import warnings
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from click.testing import CliRunner
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from lorelog.errors import PermissionDeniedError, SetupError, UnauthenticatedError, UnavailableError
from lorelog.sync.bridge import wait
from lorelog_app.cli.root import root
from lorelog_common.auth import Credentials
from lorelog_common.caller import Verb
from lorelog_common.security.guard import Guard
from support.deployments import FakeClock, eventually, hosting
from support.live import http_client
from support.tokens import SECRET, bearer, token

BROWSER, TENANT = {"read", "send"}, {*Verb} - {"service"}


def admit(value, tenant=None, guard=None, **flags):
    guard = guard or Guard({"auth_secret": SECRET, **flags}, FakeClock())
    return wait(guard.authenticate(Credentials(value, tenant)))


@pytest.mark.parametrize(
    ("claims", "user", "verbs"),
    [
        ({}, None, TENANT),
        ({"user": "ana"}, "ana", BROWSER),
        ({"sub": "ana"}, "ana", BROWSER),
        ({"sub": "idp|1", "user": "ana"}, "ana", BROWSER),
        ({"session": "chat"}, None, BROWSER),
        ({"user": "ana", "verbs": "read recall"}, "ana", {"read", "recall"}),
        ({"verbs": []}, None, set()),
        ({"sub": "compactor", "verbs": ["service", "read"]}, None, {"service", "read"}),
    ],
)
def test_claims_only_narrow(claims, user, verbs):
    caller = admit(token(tenant="acme", **claims))
    assert (caller.tenant, caller.user, caller.verbs) == ("acme", user, verbs)


@pytest.mark.parametrize(
    "claims",
    [
        *({name: value} for name in ("tenant", "user", "sub", "session") for value in ("", None, 7, ["a"], "\ud83d")),
        *({"verbs": value} for value in (None, ["raed"], {"read": True}, [["read"]], 7)),
        *({"exp": value} for value in (None, "9999999999", True, float("nan"), float("inf"), 1, 10**30)),
        {"nbf": time.time() + 86_400},
        {"user": "ana", "verbs": ["service"]},
        {"aud": "another application"},
    ],
    ids=lambda claims: ascii(claims)[:30] if "nbf" not in claims else "nbf",
)
def test_a_malformed_claim_refuses_the_token(claims):
    with pytest.raises(UnauthenticatedError):
        admit(token(**{"tenant": "acme", **claims}))


def test_a_token_needs_an_expiry_a_tenant_and_the_one_algorithm():
    unsigned, other_algorithm = token(None, "none", tenant="a"), token(SECRET * 2, "HS512", tenant="a")
    for bad in (
        jwt.encode({"tenant": "a"}, SECRET * 2),
        token(SECRET * 2),
        unsigned,
        other_algorithm,
        "a.b.c",
        "é",
        "a" * 9000,
    ):
        with pytest.raises(UnauthenticatedError) as refusal:
            admit(bad, auth_secret=SECRET * 2)
        assert bad not in str(refusal.value)


def test_a_token_that_was_accepted_still_expires():
    guard, shown = Guard({"auth_secret": SECRET}, clock := FakeClock()), token(tenant="acme", ttl=600)
    assert admit(shown, guard=guard) == admit(shown, guard=guard)
    clock.advance(700)
    with pytest.raises(UnauthenticatedError, match="expired"):
        admit(shown, guard=guard)


def test_only_a_service_chooses_its_tenant():
    assert admit(token(verbs=["service"]), "acme").tenant == "acme"
    with pytest.raises(PermissionDeniedError, match="another tenant"):
        admit(token(tenant="other"), "acme")


def test_issuer_audience_and_the_names_of_claims_can_be_set():
    flags = {
        "auth_issuer": "https://id",
        "auth_audience": "lorelog",
        "auth_tenant_claim": "org",
        "auth_user_claim": "uid",
    }
    good = {"iss": "https://id", "aud": ["lorelog", "more"], "org": "acme", "uid": "ana"}
    assert admit(token(**good), **flags).user == "ana"
    for name in ("iss", "aud"):
        for claims in ({**good, name: "https://i"}, {key: value for key, value in good.items() if key != name}):
            with pytest.raises(UnauthenticatedError, match="issuer or audience"):
                admit(token(**claims), **flags)


@pytest.mark.parametrize(
    "secret", ["", "changeme", "ab" * 40, "-----BEGIN PUBLIC KEY-----\nMFkwEwYHKoZIzj0CAQYIKoZIzj0D"]
)
def test_a_weak_secret_is_refused(secret):
    with pytest.raises(SetupError, match="too weak"):
        Guard({"auth_secret": secret}, FakeClock())


def test_a_secret_can_come_from_a_file_and_be_rotated(tmp_path):
    (file := tmp_path / "secret").write_text(f"\ufeff{SECRET[::-1]}\r\n")
    guard = Guard({"auth_secret_file": str(file), "auth_second_secret": SECRET}, FakeClock())
    for secret in (SECRET, SECRET[::-1]):
        assert admit(token(secret, tenant="acme"), guard=guard).tenant == "acme"
    file.write_text("\n")
    with pytest.raises(SetupError, match="empty"):
        Guard({"auth_secret_file": str(file)}, FakeClock())


def test_the_service_token_is_renewed_or_read_again(tmp_path):
    guard = Guard({"auth_secret": SECRET, "auth_audience": "lorelog"}, clock := FakeClock())
    (file := tmp_path / "token").write_text("first\n")
    given = Guard({"service_token_file": str(file)}, clock)
    file.write_text("second\n")
    for _ in range(5):
        clock.advance(1700)
        caller = admit(guard.service_token(), guard=guard)
        assert Verb.SERVICE in caller.verbs and caller.expires_us - clock() > 1700e6
    assert given.service_token() == "second"


def test_the_command_makes_tokens_that_a_server_accepts():
    def made(*arguments, secret=SECRET):
        return CliRunner().invoke(root, ["token", *arguments], env={"LORELOG_AUTH_SECRET": secret})

    caller = admit(made("--tenant=acme", "--user=ana", "--session=chat", "--ttl=15m").stdout.strip())
    assert (caller.tenant, caller.user, caller.session, caller.verbs) == ("acme", "ana", "chat", BROWSER)
    assert 800 < caller.expires_us / 1e6 - time.time() <= 901
    assert admit(made().stdout.strip()).verbs == TENANT
    assert admit(made("--service").stdout.strip()).verbs == {*Verb}
    secret = made("--new-secret", secret=None).stdout
    assert admit(made("--verbs=read,recall", secret=secret).stdout.strip(), auth_secret=secret).verbs == {
        "read",
        "recall",
    }
    for wrong in (["--user="], ["--ttl=soon"], ["--verbs=raed"], ["--service", "--user=ana"]):
        assert (made(*wrong).exit_code, made(*wrong).stdout) == (1, "")
    assert "LORELOG_AUTH_SECRET" in made(secret=None).stderr


def public(key, algorithm, kid, **more):
    return {**jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True), "kid": kid, **more}


@pytest.fixture
def issuer():
    """It serves `.keys`, or fails while that is None."""

    class Keys(BaseHTTPRequestHandler):
        def do_GET(self):
            server.reads += 1
            self.send_response(500 if server.keys is None else 200)
            self.end_headers()
            self.wfile.write(json.dumps({"keys": server.keys}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Keys) as server:
        server.keys, server.reads, server.url = None, 0, f"http://127.0.0.1:{server.server_port}/keys"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_published_keys_each_have_one_algorithm_and_weak_ones_are_passed_over(tmp_path):
    good = {
        "RS256": rsa.generate_private_key(65537, 2048),
        "ES256": ec.generate_private_key(ec.SECP256R1()),
        "EdDSA": ed25519.Ed25519PrivateKey.generate(),
    }
    short, for_encryption = rsa.generate_private_key(65537, 1024), ec.generate_private_key(ec.SECP256R1())
    keys = [public(key, algorithm, algorithm) for algorithm, key in good.items()]
    keys += [public(short, "RS256", "short"), public(for_encryption, "ES256", "enc", use="enc"), {"kty": "odd"}]
    keys.append({**jwt.get_algorithm_by_name("HS256").to_jwk(SECRET, as_dict=True), "kid": "shared"})
    (file := tmp_path / "keys.json").write_text(json.dumps({"keys": keys}))
    guard = Guard({"auth_jwks": str(file)}, FakeClock())
    for algorithm, key in good.items():
        for headers in ({"kid": algorithm}, None):
            assert admit(token(key, algorithm, headers, tenant="acme"), guard=guard).tenant == "acme"
    bad = [(short, "RS256", "short"), (for_encryption, "ES256", "enc"), (SECRET, "HS256", "shared")]
    for key, algorithm, kid in (*bad, (good["RS256"], "PS256", "RS256"), (for_encryption, "ES256", "ES256")):
        with warnings.catch_warnings(action="ignore"):
            signed = token(key, algorithm, {"kid": kid}, tenant="acme")
        with pytest.raises(UnauthenticatedError, match="not signed"):
            admit(signed, guard=guard)


def test_a_new_key_is_fetched_at_first_sight_but_unknown_keys_cannot_flood_the_issuer(issuer):
    old, new = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    guard = Guard({"auth_jwks": issuer.url}, clock := FakeClock())

    def attempt(key, kid):
        return admit(token(key, "ES256", {"kid": kid}, tenant="acme"), guard=guard)

    with clock.frozen():
        with pytest.raises(UnavailableError):
            attempt(old, "old")
        for key, kid in ((old, "old"), (new, "new")):
            issuer.keys = [public(key, "ES256", kid)]
            clock.advance(6)
            assert attempt(key, kid)
        issuer.keys = None
        clock.advance(6)
        for number in range(20):
            with pytest.raises(UnauthenticatedError):
                attempt(old, str(number))
        assert attempt(new, "new") and issuer.reads == 4


def test_a_server_is_ready_once_it_has_keys_and_drops_one_that_is_withdrawn(issuer, tmp_path):
    key = ec.generate_private_key(ec.SECP256R1())
    headers = bearer(token(key, "ES256", {"kid": "k"}, tenant="acme"))
    with (
        hosting(tmp_path, ["gateway"], auth_jwks=issuer.url, auth_jwks_refresh=0.05, health="127.0.0.1:0") as host,
        http_client(host.http_url) as http,
        http_client(f"http://{host.health_address}") as probes,
    ):
        assert [probes.get(path).status_code for path in ("/live", "/ready", "/other")] == [200, 503, 404]
        issuer.keys = [public(key, "ES256", "k")]
        eventually(lambda: probes.get("/ready").is_success)
        assert http.get("/v1/me", headers=headers).is_success
        issuer.keys = []
        eventually(lambda: http.get("/v1/me", headers=headers).status_code == 401)


def test_keys_must_not_come_in_the_clear():
    with pytest.raises(SetupError, match="https"):
        Guard({"auth_jwks": "http://issuer.invalid/keys"}, FakeClock())
