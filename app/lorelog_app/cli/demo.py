"""`lorelog demo`."""

import dataclasses
import secrets
import shlex
import shutil
import tempfile
import textwrap
from pathlib import Path
from typing import Any

import click

from lorelog_app.cli.options import connection_options, json_option, take_target
from lorelog_app.cli.output import print_json, say
from lorelog_app.cli.text import one_line
from lorelog_app.demo.story import Story

_MARGIN = 15


@dataclasses.dataclass
class _Narrator:
    aloud: bool
    scenes: list[dict[str, Any]] = dataclasses.field(default_factory=list)

    def scene(self, title: str) -> None:
        self.scenes.append({"title": title, "facts": []})
        if self.aloud:
            say(f"\n{len(self.scenes)}. {title}", bold=True)

    def fact(self, label: str, text: str) -> None:
        self.scenes[-1]["facts"].append({"label": label, "text": text})
        if self.aloud:
            width = max(shutil.get_terminal_size((120, 24)).columns - _MARGIN, 40)
            click.secho(f"   {label}".ljust(_MARGIN), fg="cyan", nl=False)
            say(("\n" + " " * _MARGIN).join(textwrap.wrap(one_line(text), width)), dim=not label)


@click.command()
@click.option(
    "--at",
    envvar="LORELOG_TARGET",
    show_envvar=True,
    metavar="TARGET",
    help="A folder, or HOST:PORT. Without it, a temporary folder that is removed afterwards.",
)
@connection_options()
@json_option
def command(at: str | None, as_json: bool, **options: Any) -> None:
    """Kill an agent, resume it, fork, compact and recall, on a bundled example. It needs no API key."""
    narrator = _Narrator(aloud=not as_json)
    user = f"demo-{secrets.token_hex(3)}" if at else "ana"  # a real deployment may have an Ana
    with tempfile.TemporaryDirectory(prefix="lorelog-demo-") as folder:
        target = take_target(at or str(Path(folder, "data")), options)
        with target.connect(create=True) as client:
            if not as_json:
                say("The LLM and the airline are scripted. All the rest really happens.", dim=True)
            Story(client, target, Path(folder), user, narrator).tell()
    if as_json:
        print_json({"user": user, "scenes": narrator.scenes})
    elif at:
        where = f"--user {user} --at {shlex.quote(at)}"
        say(f"\nLook at it:  lorelog sessions list {where}\nRemove it:   lorelog forget {where}")
    else:
        say("\nNow try your own transcripts:")
        say('   lorelog import ~/.claude/projects --user me\n   lorelog recall "how do I like my tests?" --user me')
