"""The settings for tokens and TLS."""

from dataclasses import dataclass
from pathlib import Path

from lorelog.errors import SetupError
from lorelog_common.limits import Seconds
from lorelog_common.settings import flag, setting

_SHORTEST_SECRET = 32
_FEWEST_DISTINCT = 8


@dataclass(frozen=True)
class TokenSettings:
    """What it takes to make a token."""

    auth_secret: str | None = setting(None, "Turns auth on: the secret that signs tokens.", secret=True)
    auth_secret_file: str | None = setting(None, "A file that holds that secret.")
    auth_issuer: str | None = setting(None, "The `iss` that tokens must have.")
    auth_audience: str | None = setting(None, "The `aud` that tokens must have.")
    auth_tenant_claim: str = setting("tenant", "The claim that names the tenant.")
    auth_user_claim: str | None = setting(None, "The claim that names the user. By default `user`, or else `sub`.")

    def secret(self) -> str | None:
        return _secret(self.auth_secret, self.auth_secret_file, "auth_secret")


@dataclass(frozen=True)
class AuthSettings(TokenSettings):
    auth_second_secret: str | None = setting(None, "Also accept tokens signed with this, for a rotation.", secret=True)
    auth_second_secret_file: str | None = setting(None, "A file that holds the second secret.")
    auth_jwks: str | None = setting(None, "Turns auth on: the https URL or the file of the issuer's public keys.")
    auth_jwks_refresh: Seconds = setting(300.0, "Seconds between readings of those keys.")
    service_token: str | None = setting(
        None, "What components show each other, where there is no secret to make a token from.", secret=True
    )
    service_token_file: str | None = setting(None, "A file that holds that token. It is read again as it changes.")

    def secrets(self) -> list[str]:
        second = _secret(self.auth_second_secret, self.auth_second_secret_file, "auth_second_secret")
        return [secret for secret in (self.secret(), second) if secret]


@dataclass(frozen=True)
class TlsSettings:
    tls_cert: str | None = setting(None, "Serve TLS with this PEM certificate chain.")
    tls_key: str | None = setting(None, "The certificate's private key.")
    tls_client_ca: str | None = setting(None, "Mutual TLS: gRPC clients need a certificate from this authority.")
    tls: bool = setting(False, "Use TLS toward other components. Any other TLS setting implies it.")
    tls_ca: str | None = setting(None, "The authority of other components' certificates. By default the system's.")
    tls_client_cert: str | None = setting(None, "The certificate shown to other components. By default --tls-cert.")
    tls_client_key: str | None = setting(None, "That certificate's private key.")
    tls_server_name: str | None = setting(None, "The name in other components' certificates, if not their host.")


def read_secret(path: str, name: str) -> str:
    try:
        text = Path(path).read_text("utf-8-sig").strip()
    except OSError as error:
        raise SetupError(f"cannot read {flag(name)} {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SetupError(f"{flag(name)} {path} must hold UTF-8 text") from None
    if not text:
        raise SetupError(f"{flag(name)} {path} is empty")
    return text


def _secret(given: str | None, path: str | None, name: str) -> str | None:
    if given is not None and path is not None:
        raise SetupError(f"give {flag(name)} or {flag(name)}-file, not both")
    if path is not None:
        given = read_secret(path, f"{name}_file")
    if given is None:
        return None
    secret = given.strip()
    if len(secret) < _SHORTEST_SECRET or len(set(secret)) < _FEWEST_DISTINCT or secret.startswith(("-----", "ssh-")):
        raise SetupError(
            f"{flag(name)} is too weak: it needs {_SHORTEST_SECRET} or more random characters. "
            "`lorelog token --new-secret` makes one"
        )
    return secret
