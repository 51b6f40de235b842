"""The table of commands, and how a command's failure is shown."""

import os
import sys
from importlib import import_module
from typing import Any

import click

from lorelog_app.cli import NEEDS_SERVER_EXTRA
from lorelog_app.cli.text import one_line

# Command NAME is `lorelog_app.cli.NAME.command`. It is imported only when it runs, which keeps --help quick.
COMMANDS = {
    "demo": "Crash, resume, fork, compact and recall, on a bundled example.",
    "serve": "Run the services: all of them, or those named.",
    "import": "Bring in transcripts, skills and convention files.",
    "recall": "Ask what is remembered about a user.",
    "sessions": "List, show, watch and export sessions.",
    "memories": "List, show and export memories.",
    "forget": "Erase a user, a session or a memory, everywhere.",
    "eval": "Score transcripts, or list the worst stored sessions.",
    "bench": "Measure a deployment under load.",
    "token": "Make an access token.",
    "mcp": "Serve memory to an MCP client.",
    "topics": "Inspect the topics, and replay dead letters.",
    "reindex": "Rebuild the memory index from the record.",
    "copy": "Copy sessions and memory to another deployment.",
}
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # what a shell reports for SIGINT and SIGPIPE


class _Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__package__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        from lorelog.errors import LorelogError

        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits
            ctx.exit(_PIPE_CLOSED)
        except (LorelogError, OSError) as error:
            raise click.ClickException(one_line(str(error))) from None
        except ModuleNotFoundError as error:
            if (error.name or "").startswith("lorelog"):
                raise
            raise click.ClickException(f"{error}. {NEEDS_SERVER_EXTRA}") from None
        return result


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="lorelog", message="lorelog %(version)s")
def root() -> None:
    """Sessions and memory for AI agent fleets. New here? Run `lorelog demo`."""
