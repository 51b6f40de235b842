"""How the commands about memories take and show them."""

from datetime import datetime

import click

from lorelog.memories import TYPES, Memory, Source
from lorelog_app.cli.text import one_line


def _moment(_context: click.Context, _option: click.Parameter, text: str | None) -> datetime | None:
    try:
        return None if text is None else datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError):
        raise click.BadParameter("give a time such as 2025-04-01 or 2025-04-01T09:30+02:00") from None


types_option = click.option(
    "--type", "types", type=click.Choice(TYPES), multiple=True, help="Only this type. It may be repeated."
)
as_of_option = click.option(
    "--as-of", metavar="TIME", callback=_moment, help="Only what had been said by then. Local time unless it says."
)


def headline(memory: Memory) -> str:
    return one_line(memory.headline)


def whence(source: Source) -> str:
    place = f"session {source.session_id} #{source.seq}" if source.session_id else source.document or "given"
    return one_line(f"{source.said_at:%Y-%m-%d}, {place}")


def status(memory: Memory) -> str:
    if not memory.current:
        return "superseded"
    return "pinned" if memory.pinned else "lasting" if memory.lasting or memory.convention else f"{memory.strength:.2f}"
