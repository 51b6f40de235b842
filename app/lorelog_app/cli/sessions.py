"""`lorelog sessions`."""

import dataclasses
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from lorelog_app.cli import session_views as views
from lorelog_app.cli.options import Target, client_options, target_options
from lorelog_app.cli.output import note, print_fields, print_json, print_table, progress, say, to_json
from lorelog_app.cli.text import counted
from lorelog_app.importers import exported

_user = click.option("--user", help="Only this user's sessions.")
_agent = click.option("--agent", help="Only this agent's sessions.")
_after = click.option(
    "--after", type=click.IntRange(0, 2**63), default=0, metavar="SEQ", help="Start after this event."
)
_full = click.option("--full", is_flag=True, help="Do not shorten tool calls, results and system prompts.")


@click.group()
def command() -> None:
    """List, show, watch and export sessions."""


@command.command("list")
@_user
@_agent
@click.option("--prefix", default="", help="Only ids that start so.")
@click.option("--worst", is_flag=True, help="Only scored sessions, the lowest score first.")
@click.option("--limit", type=click.IntRange(1), help="At most this many.  [default: all]")
@client_options
def list_(
    user: str | None, agent: str | None, prefix: str, worst: bool, limit: int | None, target: Target, as_json: bool
) -> None:
    """List sessions, newest first."""
    with target.connect() as client:
        found = client.sessions(user=user, agent=agent, prefix=prefix, worst_first=worst, limit=limit)
    if as_json:
        print_json(found)
    else:
        columns = ("id", "user", "agent", "status", "events", "score", "updated")
        rows = ([row[column] for column in columns] for row in map(views.summary, found))
        print_table(columns, rows, empty="No sessions.")


@command.command()
@click.argument("session_id")
@click.option("--events", "audit", is_flag=True, help="Show the audit trail: every event, rolled back or not.")
@_after
@_full
@client_options
def show(session_id: str, audit: bool, after: int, full: bool, target: Target, as_json: bool) -> None:
    """Show a session with its state and messages."""
    with target.connect() as client:
        session = client.get_session(session_id)
        info = session.info()
        state = session.state(at=info.head)
        events = session.events(after, through=info.head, kinds=() if audit else "message", visible_only=not audit)
    if as_json:
        listed = [views.as_json(event) if audit else event.data for event in events]
        print_json(dataclasses.asdict(info) | {"state": state, "events" if audit else "messages": listed})
        return
    print_fields(views.summary(info) | {f"state.{name}": views.brief(value, full) for name, value in state.items()})
    say()
    for event in events:
        views.print_event(event, full)


@command.command()
@click.argument("session_id")
@_after
@_full
@client_options
def watch(session_id: str, after: int, full: bool, target: Target, as_json: bool) -> None:
    """Replay a session's events, then follow it until it is sealed. --json gives one event a line."""
    with target.connect() as client:
        for event in client.get_session(session_id).watch(after):
            if as_json:
                print_json(views.as_json(event), compact=True)
            else:
                views.print_event(event, full)


@command.command()
@click.argument("session_ids", nargs=-1)
@_user
@_agent
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, allow_dash=True), default="-", help="Write to this file."
)
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
@target_options
def export(session_ids: tuple[str, ...], user: str | None, agent: str | None, output: str, target: Target) -> None:
    """Write sessions as JSON Lines that `lorelog import` reads: those named, or else all that match."""
    if session_ids and (user is not None or agent is not None):
        raise click.UsageError("name sessions, or filter with --user and --agent, but not both")
    with target.connect() as client:
        named = [client.get_session(id).info() for id in session_ids]
        sessions = named or client.sessions(user=user, agent=agent)[::-1]
        with _whole_or_nothing(output) as file, progress("Exporting", len(sessions)) as bar:
            for info in sessions:
                session = client.get_session(info.id)
                events = session.events(through=info.head, kinds=("message", "state"), visible_only=True)
                file.write(to_json(exported.write(info, events), compact=True).encode() + b"\n")
                bar.advance()
    note(f"Exported {counted(len(sessions), 'session')}.")


@contextmanager
def _whole_or_nothing(output: str) -> Iterator[IO[bytes]]:
    """A failed export leaves an earlier file of that name as it was."""
    path = Path(output)
    if output == "-" or (path.exists() and not path.is_file()):
        with click.open_file(output, "wb") as stream:
            yield stream
        return
    if not path.parent.is_dir():
        raise click.FileError(output, f"there is no folder {path.parent}")
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
