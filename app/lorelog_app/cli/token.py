"""`lorelog token`."""

import re
import secrets
from collections.abc import Mapping

import click

from lorelog.errors import InvalidInputError, SetupError
from lorelog.times import SECOND
from lorelog_app.cli.options import settings_options
from lorelog_common import settings
from lorelog_common.auth import Credentials
from lorelog_common.caller import DEFAULT_TENANT, Verb
from lorelog_common.clock import wall_clock
from lorelog_common.limits import Limits
from lorelog_common.security import claims, tokens
from lorelog_common.security.settings import TokenSettings

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}


@click.command()
@click.option("--tenant", envvar="LORELOG_TENANT", default=DEFAULT_TENANT, show_default=True, help="Whose data.")
@click.option("--user", help="Only this user's sessions and memories.")
@click.option("--session", help="Only this session and its forks.")
@click.option("--verbs", metavar="LIST", help=f"What it may do, out of: {', '.join(Verb)}.")
@click.option("--service", is_flag=True, help="Every verb, in every tenant: for lorelog's own components.")
@click.option("--ttl", default="1h", show_default=True, metavar="TIME", help="How long it lasts: 90s, 15m, 12h, 30d.")
@click.option("--new-secret", is_flag=True, help="Print a random value for --auth-secret instead.")
@settings_options(TokenSettings)
def command(
    tenant: str,
    user: str | None,
    session: str | None,
    verbs: str | None,
    service: bool,
    ttl: str,
    new_secret: bool,
    flags: Mapping[str, object],
) -> None:
    """Make an access token, signed with the server's secret.

    Without --verbs, a token for one user or session may read and send, as a browser does. Any other may do everything
    inside its tenant.
    """
    if new_secret:
        click.echo(secrets.token_hex(32))
        return
    chosen, now_us = settings.load(TokenSettings, flags), wall_clock()
    if not (secret := chosen.secret()):
        raise SetupError("give the server's secret: LORELOG_AUTH_SECRET or --auth-secret-file. --new-secret makes one")
    if service and verbs is not None:
        raise InvalidInputError("give --service or --verbs, not both")
    named = [*Verb] if service else None if verbs is None else _verbs(verbs)
    payload = claims.to_claims(chosen, now_us + _seconds(ttl) * SECOND, tenant, user, session, named)
    claims.to_caller(payload, Credentials(None, None), chosen, Limits(), now_us)  # refuses what a server would
    click.echo(tokens.sign(payload, secret))


def _verbs(listed: str) -> list[Verb]:
    try:
        return [Verb(name) for name in re.split(r"[,\s]+", listed.strip())]
    except ValueError:
        raise InvalidInputError(f"--verbs takes a list out of: {', '.join(Verb)}") from None


def _seconds(ttl: str) -> int:
    if not (match := re.fullmatch(r"([1-9][0-9]{0,8})([smhd]?)", ttl)):
        raise InvalidInputError(f"--ttl takes a time such as 90s, 15m, 12h or 30d, not {ttl!r}")
    return int(match[1]) * _UNITS[match[2]]
