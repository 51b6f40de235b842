"""Results go to standard output and everything else to standard error. No text is read as markup or as an escape."""

import dataclasses
import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta

import click
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from rich import progress as bars
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from lorelog_app.cli.text import one_line, plain


def say(text: str = "", *, color: str | None = None, bold: bool = False, dim: bool = False) -> None:
    click.secho(plain(text), fg=color, bold=bold or None, dim=dim or None)


def note(text: str) -> None:
    """A remark for the person, which a pipe does not receive."""
    print(plain(text), file=sys.stderr, flush=True)  # a progress bar redirects sys.stderr, to keep notes above itself


def print_json(value: object, *, compact: bool = False) -> None:
    """Also takes dataclasses, times and protobuf messages. `compact` gives one line, for JSON Lines."""
    click.echo(to_json(value, compact=compact))


def to_json(value: object, *, compact: bool = False) -> str:
    return plain(json.dumps(value, ensure_ascii=False, indent=None if compact else 2, default=_as_json))


def _as_json(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Message):
        return MessageToDict(value, preserving_proto_field_name=True)
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.name[0] != "_"}
    raise TypeError(f"{type(value).__name__} has no JSON form")


def cell(value: object) -> str:
    """Times are shown in the local zone, and None as nothing."""
    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M}"
    return "" if value is None else one_line(str(value))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str = "Nothing to show.") -> None:
    """In a terminal the widest columns wrap. In a pipe each row is one line, for grep."""
    cells = [[cell(value) for value in row] for row in rows]
    headings = [column.upper() for column in columns]
    if not cells:
        note(empty)
    elif sys.stdout.isatty():
        table = Table(box=None, pad_edge=False)
        for heading in headings:
            table.add_column(Text(heading), overflow="fold")
        for row in cells:
            table.add_row(*map(Text, row))
        Console().print(table)
    else:
        widths = [max(map(cell_len, column)) for column in zip(headings, *cells, strict=True)]
        for row in (headings, *cells):
            padded = (text + " " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True))
            click.echo("  ".join(padded).rstrip())


def print_fields(fields: Mapping[str, object]) -> None:
    """One thing's properties, a line each. Empty ones are left out."""
    width = max(map(len, fields), default=0)
    for name, value in fields.items():
        if text := cell(value):
            say(f"{name:<{width}}  {text}")


class Bar:
    def __init__(self, display: bars.Progress, task: bars.TaskID) -> None:
        self._display, self._task = display, task

    def advance(self, steps: int = 1) -> None:
        self._display.advance(self._task, steps)

    def update(self, done: int | None = None, total: int | None = None, label: str | None = None) -> None:
        self._display.update(self._task, completed=done, total=total, description=label and one_line(label))


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Bar]:
    """A bar on standard error that goes away when done. Without a terminal it shows nothing."""
    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )
    with display:
        yield Bar(display, display.add_task(one_line(label), total=total))
