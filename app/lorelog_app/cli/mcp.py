"""`lorelog mcp`."""

import asyncio
from collections.abc import Mapping
from importlib.util import find_spec

import click

from lorelog.arguments import optional_text
from lorelog.errors import SetupError
from lorelog_app.cli.options import Target, settings_options, target_options
from lorelog_common import logs, settings
from lorelog_common.security.settings import AuthSettings


@click.command()
@click.option("--user", help="Whose memory to serve. By default, the user that the token names.")
@click.option("--agent", help="Also read what this agent's fleet shares.")
@click.option("--read-only", is_flag=True, help="Leave out the tools remember and forget.")
@click.option("--http", metavar="HOST:PORT", help="Serve Streamable HTTP at /mcp, instead of stdio.")
@click.option("--allowed-hosts", help="With --http: names by which it is reached, besides localhost.")
@click.option("--allowed-origins", help="With --http: other sites whose pages may call it.")
@click.option("--tls-cert", help="With --http: serve TLS with this PEM certificate chain.")
@click.option("--tls-key", help="The certificate's private key.")
@click.option("--http-client-ca", help="With --http: clients need a certificate from this authority.")
@target_options
@settings_options(AuthSettings)
def command(
    target: Target,
    flags: Mapping[str, object],
    user: str | None,
    agent: str | None,
    read_only: bool,
    **for_http: str | None,
) -> None:
    """Serve one user's memory to an MCP client: recall, remember, forget, profile and skills.

    The user comes from --user or from a token, and never from the model.
    """
    if not find_spec("mcp"):
        raise SetupError("this command needs the mcp extra: run pip install '.[mcp]' in a clone")
    from lorelog_app.mcp import serving

    options = serving.Options(target, optional_text(user, "--user"), optional_text(agent, "--agent"), read_only)
    flags = {**flags, **{name: value for name, value in for_http.items() if value is not None}}
    logs.configure(settings.load(logs.LogSettings, flags))
    asyncio.run((serving.on_http if "http" in flags else serving.on_stdio)(options, flags))
