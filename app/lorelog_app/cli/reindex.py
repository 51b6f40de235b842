"""`lorelog reindex`."""

import asyncio

import click

import lorelog.aio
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
    with target.connect() as client:
        changes = asyncio.run(_rebuild(client.aio, ReindexRequest(user=user or "")))
    if as_json:
        print_json({"changes": changes})
    else:
        say(
            f"Rebuilt the index from {counted(changes, 'change')} to memories."
            if changes
            else "There are no memories to index."
        )


async def _rebuild(client: lorelog.aio.Client, request: ReindexRequest) -> int:
    done = 0
    with progress("Indexing") as bar:
        async for step in client.rpc.stream(request, ReindexResponse):
            bar.update(done := step.done, step.total)
    return done
