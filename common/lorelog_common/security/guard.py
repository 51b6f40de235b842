"""One process's auth, from its settings."""

from collections.abc import Awaitable, Callable, Mapping

from lorelog.errors import SetupError
from lorelog.times import SECOND
from lorelog.transport.remote import RemoteTransport
from lorelog.transport.targets import is_address, is_loopback
from lorelog_common import auth, settings
from lorelog_common.caller import Verb
from lorelog_common.clock import Clock
from lorelog_common.limits import Limits
from lorelog_common.security import claims, tls
from lorelog_common.security.settings import AuthSettings, TlsSettings, read_secret

SETTINGS = (AuthSettings, TlsSettings)
_SERVICE_TOKEN_LIFE_US = 3600 * SECOND
_KEPT_FOR_US = 5 * SECOND


class Guard:
    def __init__(self, flags: Mapping[str, object], clock: Clock) -> None:
        self._settings = chosen = settings.load(AuthSettings, flags)
        self._clock, self._secret = clock, chosen.secret()
        self._token, self._token_due_us = "", 0
        self.tls = settings.load(TlsSettings, flags)
        self._link_tls = tls.for_links(self.tls)
        self.checks_tokens = bool(chosen.secrets() or chosen.auth_jwks)
        self.has_service_token = bool(self._secret or chosen.service_token or chosen.service_token_file)
        self.authenticate: auth.Authenticator = auth.anybody
        self.ready: Callable[[], bool] = lambda: True
        self.loops: list[Callable[[], Awaitable[object]]] = []
        """To be run in the background while the process serves."""
        if self.checks_tokens:
            self._check_tokens(settings.load(Limits, flags))
        self.service_token()

    def _check_tokens(self, limits: Limits) -> None:
        from lorelog_common.security.tokens import Verifier

        keys = None
        if source := self._settings.auth_jwks:
            from lorelog_common.security.keys import KeySet

            keys = KeySet(source, self._settings.auth_jwks_refresh, self._clock)
            self.ready = keys.ready
            self.loops.append(keys.keep_fresh)
        self.authenticate = Verifier(self._settings, keys, limits, self._clock)

    def check_address(self, address: str, name: str) -> None:
        """Whether this process may listen there."""
        if not is_address(address):
            raise SetupError(f"{settings.flag(name)} must be HOST:PORT, not {address!r}")
        if not self.checks_tokens and not is_loopback(address):
            raise SetupError(
                f"without auth lorelog listens on loopback only, not on {address}: set --auth-secret or --auth-jwks"
            )

    def link(self, address: str) -> RemoteTransport:
        """To another component. Each call brings its own token."""
        return RemoteTransport(address, tls=self._link_tls)

    def replica(self, address: str) -> RemoteTransport:
        """A forwarded call carries its caller's token, or the service token if a component here made it."""
        token = self.service_token if self.checks_tokens else None
        return RemoteTransport(address, token=token, tls=self._link_tls, forwarded=True)

    def service_token(self) -> str:
        """What this process's components show to others. Empty if it has none."""
        if (now_us := self._clock()) >= self._token_due_us:
            chosen, kept_us = self._settings, _KEPT_FOR_US
            if chosen.service_token_file:
                self._token = read_secret(chosen.service_token_file, "service_token_file")
            elif chosen.service_token:
                self._token = chosen.service_token
            elif self._secret:
                from lorelog_common.security.tokens import sign

                payload = claims.to_claims(chosen, now_us + _SERVICE_TOKEN_LIFE_US, None, verbs=[*Verb])
                self._token, kept_us = sign(payload, self._secret), _SERVICE_TOKEN_LIFE_US // 2
            self._token_due_us = now_us + kept_us
        return self._token
