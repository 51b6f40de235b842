"""`lorelog forget`."""

import math
import sys
from datetime import timedelta

import click

from lorelog import Forgotten
from lorelog_app.cli.options import Target, client_options
from lorelog_app.cli.output import note, print_json, say
from lorelog_app.cli.text import counted, one_line


@click.command()
@click.option("--user", help="This user's sessions, memories and stored values.")
@click.option("--session", help="This session, and what was learned from it.")
@click.option("--forks", is_flag=True, help="With --session: its forks too.")
@click.option("--memory-id", help="This memory. The events that it quotes stay.")
@click.option("-y", "--yes", is_flag=True, help="In a terminal, do not ask first.")
@client_options
def command(
    user: str | None, session: str | None, forks: bool, memory_id: str | None, yes: bool, target: Target, as_json: bool
) -> None:
    """Erase a user, a session or a memory, everywhere. If it is interrupted, run it again."""
    selectors = {"user": user, "session": session, "memory": memory_id}
    named = [f"the {kind} {name!r}" for kind, name in selectors.items() if name is not None]
    if len(named) != 1:
        raise click.UsageError("give exactly one of --user, --session and --memory-id")
    if not yes and sys.stdin.isatty():
        click.confirm(f"Erase {one_line(named[0])} for good?", abort=True, err=True)
    with target.connect() as client:
        gone = client.forget(user=user, session=session, memory=memory_id, forks=forks)
    erased = _counts(gone)
    if gone.unreached:
        unasked = (
            f"no {gone.unreached} service was asked, since there is none at this address. "
            "If you run one, forget again with --at for the session service and --memory for the memory service"
        )
        if not erased:
            raise click.ClickException(f"nothing was erased, and {unasked}")
        note(f"Warning: {unasked}.")
    if as_json:
        print_json(gone)
        return
    say(f"Erased {erased}." if erased else f"There was nothing to erase for {named[0]}.")
    if gone.bytes_gone_within:
        hours = math.ceil(gone.bytes_gone_within / timedelta(hours=1))
        bound = counted(hours, "hour") if hours <= 72 else counted(math.ceil(hours / 24), "day")
        say(f"None of it is served any more. Its bytes leave Kafka within {bound}.")


def _counts(gone: Forgotten) -> str:
    counts = {
        "session": len(gone.sessions),
        "claim": gone.claims,
        "stored value": gone.values,
        "recalled note": gone.notes,
    }
    return ", ".join(counted(number, noun) for noun, number in counts.items() if number)
