"""`lorelog memories`."""

from datetime import datetime
from pathlib import Path

import click

from lorelog.errors import ConflictError, InvalidInputError
from lorelog.memories import MemoryType
from lorelog_app import exporting
from lorelog_app.cli import memory_views as views
from lorelog_app.cli.options import Target, client_options
from lorelog_app.cli.output import note, print_fields, print_json, print_table, say
from lorelog_app.cli.text import counted, one_line

_user = click.option("--user", help="This user's memories.")
_agent = click.option("--agent", help="The memories that this agent's fleet shares.")


def _require_one(user: str | None, agent: str | None) -> None:
    if (user is None) == (agent is None):
        raise click.UsageError("give either --user or --agent")


@click.group()
def command() -> None:
    """List, show and export memories."""


@command.command("list")
@_user
@_agent
@views.types_option
@click.option("--history", is_flag=True, help="Superseded memories too.")
@views.as_of_option
@click.option("--limit", type=click.IntRange(1), help="At most this many.  [default: all]")
@client_options
def list_(
    user: str | None,
    agent: str | None,
    types: tuple[MemoryType, ...],
    history: bool,
    as_of: datetime | None,
    limit: int | None,
    target: Target,
    as_json: bool,
) -> None:
    """List memories, the most recently said first."""
    _require_one(user, agent)
    with target.connect() as client:
        found = client.memories(user=user, agent=agent, types=types, history=history, as_of=as_of, limit=limit)
    if as_json:
        print_json(found)
    else:
        rows = (
            (each.id, each.type, f"{each.sources[-1].said_at:%Y-%m-%d}", views.status(each), views.headline(each))
            for each in found
        )
        print_table(("id", "type", "said", "strength", "text"), rows, empty="No memories.")


@command.command()
@click.argument("memory_id")
@client_options
def show(memory_id: str, target: Target, as_json: bool) -> None:
    """Show a memory with its sources, and what it replaced."""
    with target.connect() as client:
        memory = client.get_memory(memory_id)
        history = client.memory_history(memory_id)
    if as_json:
        print_json({"memory": memory, "history": history})
        return
    print_fields(
        {
            "id": memory.id,
            "type": memory.type,
            "skill": memory.name,
            "heading": memory.heading,
            "text": memory.text,
            "about": memory.subject,
            "attribute": memory.attribute and f"{memory.attribute} = {memory.value}",
            "entities": ", ".join(memory.entities),
            "strength": views.status(memory),
            "said": counted(memory.mentions, "time"),
            "expires": memory.expires,
            "superseded": memory.superseded_at,
        }
    )
    if memory.steps:
        say(f"\n{memory.steps}")
    say("\nSources", bold=True)
    for source in memory.sources:
        say(f"  {views.whence(source)}: {one_line(source.quote)}")
    if len(history) > 1:
        say("\nHistory", bold=True)
        for each in history:
            say(f"  {each.sources[-1].said_at:%Y-%m-%d}  {each.id}  {views.headline(each)}", dim=not each.current)


@command.command()
@_user
@_agent
@click.option(
    "-o", "--output", type=click.Path(file_okay=False, path_type=Path), default=".", help="The folder to write in."
)
@click.option(
    "--conventions",
    type=click.Choice(exporting.CONVENTION_FILES),
    default=exporting.CONVENTION_FILES[0],
    show_default=True,
    help="The file for conventions.",
)
@click.option("--force", is_flag=True, help="Overwrite files that differ.")
@client_options
def export(
    user: str | None, agent: str | None, output: Path, conventions: str, force: bool, target: Target, as_json: bool
) -> None:
    """Write each skill as skills/NAME/SKILL.md, and the conventions as one file.

    For every memory as JSON, use `memories list --history --json`.
    """
    _require_one(user, agent)
    with target.connect() as client:
        files = exporting.files(client.memories(user=user, agent=agent), conventions)
    contents = {output / name: text.encode() for name, text in files.items()}
    try:
        differing = [path for path, data in contents.items() if path.exists() and path.read_bytes() != data]
        if differing and not force:
            raise ConflictError(
                f"{differing[0]} is there already, and differs. Nothing was written: --force overwrites"
            )
        for path, data in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
    except OSError as error:
        raise InvalidInputError(f"cannot write {error.filename}: {error.strerror}") from None
    if as_json:
        print_json([str(path) for path in contents])
        return
    for path in contents:
        say(str(path))
    note(f"Wrote {counted(len(contents), 'file')}." if contents else "There are no skills or conventions to export.")
