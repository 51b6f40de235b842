"""`lorelog import`."""

import asyncio
from collections import Counter
from pathlib import Path

import click

from lorelog_app.cli.options import Target, client_options
from lorelog_app.cli.output import note, print_json, progress, say
from lorelog_app.cli.text import counted, one_line
from lorelog_app.importers import Problem, find_files
from lorelog_app.importers.job import Job, Report

_SHOWN_PER_FILE = 20


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(exists=True))
@click.option("--user", help="Whose they are. Needed unless the files say so, as lorelog's own exports do.")
@click.option("--wait/--no-wait", default=True, help="Wait until the memories can be recalled.  [default: wait]")
@click.option("--strict", is_flag=True, help="Exit with 1 if any record was damaged. The rest still goes in.")
@client_options
def command(paths: tuple[str, ...], user: str | None, wait: bool, strict: bool, target: Target, as_json: bool) -> None:
    """Bring in transcripts, skills and convention files, from files, folders and zips.

    It reads OpenAI and Anthropic message lists, Claude Code transcripts, ChatGPT and claude.ai exports, what
    `lorelog sessions export` writes, SKILL.md, CLAUDE.md and AGENTS.md. Importing again adds only what is new.
    """
    if user == "":
        raise click.UsageError("--user must not be empty")
    files = find_files(paths)
    if not files:
        raise click.ClickException("found no .json, .jsonl, .zip, SKILL.md, CLAUDE.md or AGENTS.md file to import")
    report = asyncio.run(_import(files, {str(Path(path)) for path in paths}, user, wait, target))
    kinds = Counter(problem.kind for problem in report.problems)
    found = report.sessions or report.skills or report.conventions
    if as_json:
        print_json(report)
    elif found:
        _summarise(report)
    if not found:
        raise click.ClickException(f"nothing was imported from {counted(len(files), 'file')}")
    if failures := kinds["failed"] + strict * kinds["damaged"]:
        raise click.ClickException(f"not everything was imported: {counted(failures, 'problem')}")


async def _import(files: list[Path], named: set[str], user: str | None, wait: bool, target: Target) -> Report:
    shown: Counter[str] = Counter()

    def show(problem: Problem) -> None:
        if problem.kind == "ignored" and problem.path not in named:
            return
        shown[problem.path] += 1
        if shown[problem.path] <= _SHOWN_PER_FILE:
            note(one_line(str(problem), 1000))
        elif shown[problem.path] == _SHOWN_PER_FILE + 1:
            note(one_line(f"{problem.path}: there are more problems, which --json lists"))

    async with target.connect_async(create=True) as client:
        job = Job(client, user, show)
        with progress("Reading files", len(files)) as bar:
            await job.store(
                files,
                lambda done: bar.update(done, label=f"{counted(len(job.report.sessions), 'session')}, from files"),
            )
        if wait:
            with progress("Extracting memories") as bar:
                await job.wait(bar.update)
        return job.report


def _summarise(report: Report) -> None:
    if report.sessions:
        changed = [session.added for session in report.sessions if session.added]
        unchanged = len(report.sessions) - len(changed)
        rest = f" Nothing new in {counted(unchanged, 'session')}." if unchanged else ""
        say(f"Imported {counted(sum(changed), 'message')} into {counted(len(changed), 'session')}.{rest}")
    if report.skills or report.conventions:
        read = f"{counted(report.skills, 'skill')} and {counted(report.conventions, 'convention')}"
        say(f"Read {read}, {report.statements_added:,} of them new.")
    if report.skipped:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in report.skipped.most_common(8))
        say(one_line(f"Left out {counted(report.skipped.total(), 'record')} with no dialogue: {kinds}."), dim=True)
    if ignored := sum(problem.kind == "ignored" for problem in report.problems):
        say(f"Ignored {counted(ignored, 'file')} with no messages in a known shape, which --json lists.", dim=True)
    if damaged := sum(problem.kind == "damaged" for problem in report.problems):
        say(f"Found damage in {counted(damaged, 'place')}.", color="yellow")
