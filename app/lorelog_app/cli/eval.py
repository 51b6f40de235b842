"""`lorelog eval`: scores transcripts, or lists the worst stored sessions."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import click

from lorelog import exactjson
from lorelog.errors import InvalidInputError, LimitError
from lorelog.v1.events_pb2 import Event, Message
from lorelog.v1.scores_pb2 import Scores
from lorelog.v1.session_pb2 import ListSessionsRequest, ListSessionsResponse
from lorelog_app.cli.options import Target, client_options
from lorelog_app.cli.output import note, print_json, print_table
from lorelog_app.cli.text import counted
from lorelog_app.importers import Problem, Transcript, read_paths
from lorelog_compactor import evaluators, transcript

_COLUMNS = {
    "overall": "overall",
    "context_retention": "retention",
    "coherence": "coherence",
    "loops": "loops",
    "repeat_question_rate": "asked again",
    "state_growth": "bytes/turn",
}
_HIGHER_IS_BETTER = ("overall", "context_retention", "coherence")
_COUNTS = ("loops", "state_growth")
_EVENTS_SHOWN = 5


@dataclass(frozen=True)
class Scored:
    session: str
    scores: Scores
    where: str = ""

    @property
    def values(self) -> dict[str, float]:
        each = {s.name: round(s.value) if s.name in _COUNTS else s.value for s in self.scores.scores}
        return {"overall": self.scores.overall, **each}


def _thresholds(allowed: Sequence[str]) -> Callable[[click.Context, click.Parameter, Sequence[str]], dict[str, float]]:
    def parse(_context: click.Context, _parameter: click.Parameter, given: Sequence[str]) -> dict[str, float]:
        limits = {}
        for text in given:
            name, _, number = text.rpartition("=")
            try:
                limit = float(number)
            except ValueError:
                limit = -1
            if (name or allowed[0]) not in allowed or not limit >= 0:
                raise click.BadParameter(f"give NAME=NUMBER, where NAME is one of {', '.join(allowed)}")
            limits[name or allowed[0]] = limit
        return limits

    return parse


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True))
@click.option(
    "--fail-under",
    multiple=True,
    metavar="[NAME=]NUMBER",
    callback=_thresholds(_HIGHER_IS_BETTER),
    help="Exit with 1 if a session's overall score, context_retention or coherence is lower.",
)
@click.option(
    "--fail-over",
    multiple=True,
    metavar="NAME=NUMBER",
    callback=_thresholds([name for name in _COLUMNS if name not in _HIGHER_IS_BETTER]),
    help="Exit with 1 if a session's loops, repeat_question_rate or state_growth is higher.",
)
@click.option("--limit", type=click.IntRange(1, 1000), default=10, show_default=True, help="How many stored sessions.")
@click.option("--user", help="Only this user's stored sessions.")
@click.option("--agent", help="Only this agent's stored sessions.")
@client_options
def command(
    paths: Sequence[str],
    fail_under: dict[str, float],
    fail_over: dict[str, float],
    limit: int,
    user: str | None,
    agent: str | None,
    target: Target,
    as_json: bool,
) -> None:
    """Score transcripts with no server, or with no PATHS list the worst stored sessions."""
    problems: list[Problem] = []
    if paths:
        sessions = list(_from_files(paths, problems))
        if not sessions:
            raise InvalidInputError("there is no transcript in these files")
    else:
        request = ListSessionsRequest(worst_first=True, page_size=limit, user=user, agent=agent)
        sessions = asyncio.run(_stored(target, request))

    if as_json:
        for scored in sessions:
            print_json(_as_json(scored), compact=True)
    else:
        print_table(["session", *_COLUMNS.values(), "why"], map(_as_row, sessions), empty="No session is scored yet.")

    missed = [(scored, miss) for scored in sessions if (miss := _misses(scored, fail_under, fail_over))]
    for scored, miss in missed:
        note(f"{scored.session}: {miss}")
    if missed:
        raise click.ClickException(f"{counted(len(missed), 'session')} of {len(sessions)} missed a threshold")
    if any(problem.kind == "failed" for problem in problems):
        raise click.ClickException("part of the input could not be read, so it has no score")


def _from_files(paths: Sequence[str], problems: list[Problem]) -> Iterator[Scored]:
    for item in read_paths(paths):
        if isinstance(item, Transcript) and item.turns:
            try:
                yield Scored(item.id, score(item), f"{item.path}:{item.line}" if item.line else item.path)
            except (InvalidInputError, LimitError) as error:
                item = Problem(item.path, item.line, str(error), "failed")
        if isinstance(item, Problem):
            problems.append(item)
            note(str(item))


def score(conversation: Transcript) -> Scores:
    """In the scores, a message's `seq` is its place in the conversation, from 1."""
    events = (
        Event(
            seq=place,
            author=turn.author,
            json=exactjson.dumps(turn.message),
            message=Message(
                format=turn.format, synthetic=turn.synthetic, said_at=turn.said_at.isoformat() if turn.said_at else ""
            ),
        )
        for place, turn in enumerate(conversation.turns, 1)
    )
    return evaluators.score(transcript.without_agents(transcript.read(events), [conversation.agent]), ended=True)


async def _stored(target: Target, request: ListSessionsRequest) -> list[Scored]:
    async with target.connect_async() as client:
        page = await client.rpc.call(request, ListSessionsResponse)
    return [Scored(session.id, session.scores) for session in page.sessions]


def _misses(scored: Scored, under: dict[str, float], over: dict[str, float]) -> str:
    values = scored.values
    low = [f"{name} is {values[name]:g}, under {limit:g}" for name, limit in under.items() if values[name] < limit]
    high = [f"{name} is {values[name]:g}, over {limit:g}" for name, limit in over.items() if values[name] > limit]
    return "; ".join(low + high)


def _as_json(scored: Scored) -> dict[str, Any]:
    scores = scored.scores.scores
    return {
        "session": scored.session,
        **({"file": scored.where} if scored.where else {}),
        **scored.values,
        "flagged": [score.name for score in scores if score.flagged],
        "reasons": {score.name: score.reason for score in scores},
        "events": {score.name: list(score.seqs) for score in scores},
    }


def _as_row(scored: Scored) -> list[object]:
    values = scored.values
    flagged = [score for score in scored.scores.scores if score.flagged]
    reasons = dict.fromkeys(part for score in flagged for part in score.reason.split("; "))
    events = sorted({seq for score in flagged for seq in score.seqs})
    shown = ", ".join(map(str, events[:_EVENTS_SHOWN])) + (", …" if len(events) > _EVENTS_SHOWN else "")
    cells = (f"{values[name]:,}" if name in _COUNTS else f"{values[name]:.2f}" for name in _COLUMNS)
    return [scored.session, *cells, f"{'; '.join(reasons)}, at {shown}" if flagged else ""]
