"""`lorelog recall`."""

from datetime import datetime

import click

from lorelog.memories import MemoryType
from lorelog_app.cli import memory_views as views
from lorelog_app.cli.options import Target, client_options
from lorelog_app.cli.output import note, print_json, say


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--user", help="Search this user's memories.")
@click.option("--agent", help="Search what this agent's fleet shares.")
@click.option("--budget", type=click.IntRange(1), default=500, show_default=True, help="In tokens.")
@views.types_option
@views.as_of_option
@click.option("--why", is_flag=True, help="Show the parts of each memory's score.")
@click.option("--prompt", is_flag=True, help="Print only the text that would go in a prompt.")
@client_options
def command(
    query: tuple[str, ...],
    user: str | None,
    agent: str | None,
    budget: int,
    types: tuple[MemoryType, ...],
    as_of: datetime | None,
    why: bool,
    prompt: bool,
    target: Target,
    as_json: bool,
) -> None:
    """Find the memories that bear on QUERY, best first, with their sources."""
    if user is None and agent is None:
        raise click.UsageError("give --user, --agent or both")
    with target.connect() as client:
        found = client.recall(" ".join(query), user=user, agent=agent, budget=budget, types=types, as_of=as_of)
    if found.partial:
        note("The search index or its model could not be used in full, so something may be missing.")
    if as_json:
        print_json(found)
    elif not found.memories:
        note("Nothing was found.")
    elif prompt:
        say(found.text)
    else:
        for memory in found.memories:
            say(views.headline(memory))
            more = f", and {memory.mentions - 1:,} more" if memory.mentions > 1 else ""
            say(f"  {memory.type}, {views.whence(memory.sources[-1])}{more}", dim=True)
            if why:
                reasons = ", ".join(f"{name} {part:+.2f}" for name, part in memory.reasons.items())
                say(f"  {memory.id} scores {memory.score:.2f}: {reasons}", dim=True)
