"""`lorelog copy`."""

import asyncio
from typing import Any

import click

from lorelog.errors import PermissionDeniedError, UnavailableError
from lorelog_app import copying
from lorelog_app.cli.options import Target, connection_options, json_option, take_target
from lorelog_app.cli.output import note, print_json, progress, say
from lorelog_app.cli.text import counted, one_line


@click.command()
@click.argument("source")
@click.argument("target")
@connection_options("from_")
@connection_options("to_")
@json_option
def command(source: str, target: str, as_json: bool, **options: Any) -> None:
    """Copy one tenant's sessions, memories and store from SOURCE to TARGET, each a folder or HOST:PORT.

    Everything is read back and compared. After an interruption, run it again: it goes on from where it stopped.
    The --from options are for SOURCE and the --to options for TARGET. A token needs the admin verb.
    """
    try:
        report = asyncio.run(_copy(take_target(source, options, "from_"), take_target(target, options, "to_")))
    except PermissionDeniedError as error:
        raise PermissionDeniedError(f"{error}. The source gets --from-token, and the target --to-token") from None
    except UnavailableError as error:
        if error.metadata.get("unserved") != "memory":
            raise
        raise UnavailableError(f"{error}. Here that is --from-memory or --to-memory") from None
    if as_json:
        print_json(report)
    else:
        for problem in report.problems:
            note(one_line(problem))
        sessions = f"{counted(report.sessions, 'session')} ({counted(report.events, 'event')})"
        memory = f"{counted(report.claims, 'claim')} and {counted(report.values, 'store value')}"
        say(f"Copied and checked {sessions}, {memory}. This run wrote {counted(report.events_written, 'event')}.")
    if report.problems:
        raise click.ClickException(f"the copy is not complete: {counted(len(report.problems), 'problem')}")


async def _copy(source: Target, target: Target) -> copying.Report:
    async with source.connect_async() as reader, target.connect_async(create=True) as writer:
        with progress("Listing sessions") as bar:
            report = await copying.copy(reader, writer, lambda stage, done, of: bar.update(done, of, stage))
        if others := await copying.other_tenants(reader.rpc):
            left = f"the tenants {', '.join(sorted(others))}. Name each with --from-tenant and --to-tenant."
            if report.sessions or report.claims or report.values:
                note(f"Not copied: {left}")
            else:
                report.problems.append(f"Nothing was copied, since the source's sessions belong to {left}")
        if report.forgotten:
            note(f"Not copied: {counted(report.forgotten, 'claim')} that the target had forgotten. Forget there again.")
        return report
