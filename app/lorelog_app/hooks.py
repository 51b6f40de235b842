"""What the Helm chart runs besides the services. Both read the same variables as `lorelog serve`.

python -m lorelog_app.hooks setup
python -m lorelog_app.hooks test session memory compactor
"""

import asyncio
import secrets
from collections.abc import Collection, Coroutine
from typing import Any

import click

import lorelog.aio
from lorelog.errors import LorelogError, SetupError, UnavailableError
from lorelog_app import components
from lorelog_app.cli.output import say
from lorelog_app.server import ServerSettings
from lorelog_common import settings
from lorelog_common.clock import wall_clock
from lorelog_common.security import tls
from lorelog_common.security.guard import Guard
from lorelog_memory.settings import Neo4jSettings

TENANT = "lorelog-test"
_PATIENCE = 90.0


@click.group()
def main() -> None:
    pass


@main.command()
def setup() -> None:
    """Create and check Kafka's topics and Neo4j's schema. It is safe beside running services."""
    _run(_set_up())


@main.command()
@click.argument("names", nargs=-1, required=True, type=click.Choice(components.EMBEDDED))
def test(names: tuple[str, ...]) -> None:
    """Append, recall and forget, through those of the components that are named."""
    _run(_test(names))


def _run(work: Coroutine[Any, Any, None]) -> None:
    try:
        asyncio.run(work)
    except LorelogError as error:
        raise click.ClickException(str(error)) from None


async def _set_up() -> None:
    from lorelog_app import kafka_admin
    from lorelog_memory.record.neo4j import open_neo4j

    reports = await kafka_admin.inspect({}, create=True)
    if problems := [f"{report.topic}: {problem}" for report in reports for problem in report.problems]:
        raise SetupError("; ".join(problems))
    say(f"The topics are ready: {', '.join(report.topic for report in reports)}")
    if (neo4j := settings.load(Neo4jSettings, {})).neo4j:
        async with open_neo4j(neo4j) as record:
            if not record.ready():
                raise UnavailableError(f"Neo4j does not answer at {neo4j.neo4j}")
        say("Neo4j's schema is ready")


async def _test(names: Collection[str]) -> None:
    at, guard = settings.load(ServerSettings, {}), Guard({}, wall_clock)
    if not (target := at.session_at or at.memory_at):
        raise SetupError("set LORELOG_SESSION_AT or LORELOG_MEMORY_AT")
    user, fact = f"test-{secrets.token_hex(8)}", "I live in Graz."
    secure = tls.for_links(guard.tls) or False
    async with lorelog.aio.connect(
        target, memory=at.memory_at, token=guard.service_token, tenant=TENANT, tls=secure, timeout=_PATIENCE
    ) as client:
        if "session" in names:
            session, message = await client.session(user, user=user), {"role": "user", "content": fact}
            await session.append(message)
            _require(await session.messages() == [message], "A message was appended and read back")
        try:
            if "session" in names and "compactor" in names:
                await session.complete(wait=True, timeout=_PATIENCE)
            elif "memory" in names:
                await client.remember(fact, user=user)
            if "memory" in names:
                found = await client.recall("Where do I live?", user=user)
                _require("Graz" in found.text and not found.partial, "What it said was recalled, through the index")
        finally:
            await client.forget(user=user)
        say("The test's data was forgotten")


def _require(holds: bool, claim: str) -> None:
    if not holds:
        raise LorelogError(f"this check failed: {claim}")
    say(claim)


if __name__ == "__main__":
    main()
