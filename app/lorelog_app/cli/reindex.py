"""`lorelog reindex`."""

import asyncio

import click

from lorelog.v1.memory_pb2 import ReindexRequest, ReindexResponse
from lorelog_app.cli.options import Target, client_options
from lorelog_app.cli.output import print_json, progress, say
from lorelog_app.cli.text import counted


@click.command()
@click.option("--user", help="Only this user's memories. By default, every user's and agent's of the tenant.")
@client_options
def command(user: str | None, target: Target, as_json: bool) -> None:
    """Rebuild the memory index from the record. Recall goes on meanwhile, and nothing is extracted again."""
    if user == "":
        raise click.UsageError("--user must not be empty")
    changes = asyncio.run(_rebuild(target, ReindexRequest(user=user or "")))
    if as_json:
        print_json({"changes": changes})
    elif changes:
        say(f"Rebuilt the index from {counted(changes, 'change')} to memories.")
    else:
        say("There are no memories to index.")


async def _rebuild(target: Target, request: ReindexRequest) -> int:
    done = 0
    async with target.connect_async() as client:
        with progress("Indexing") as bar:
            async for step in client.rpc.stream(request, ReindexResponse):
                bar.update(done := step.done, step.total)
    return done
