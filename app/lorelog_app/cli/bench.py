"""`lorelog bench`."""

import asyncio
import math
import sys
import time
import typing
from typing import Any

import click

from lorelog import background
from lorelog_app.bench import Bench, Plan, Report
from lorelog_app.bench.job import Progress
from lorelog_app.bench.plan import DEFAULT_RATES, Workload
from lorelog_app.cli import output
from lorelog_app.cli.options import Command, Target, client_options

_LINE_EVERY = 5.0
_MOST_ARRIVALS = 20_000_000
_SHOWN_VIOLATIONS = 20
_LATE_MS = 100


class _Positive(click.FloatRange):
    def __init__(self) -> None:
        super().__init__(0, min_open=True)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if not math.isfinite(number := float(super().convert(value, param, ctx))):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


def _planned(name: str, kind: Any, help: str) -> Command:
    default = getattr(Plan, name.replace("-", "_"))
    return click.option(f"--{name}", type=kind, default=default, show_default=True, help=help)


@click.command()
@_planned("workload", click.Choice(typing.get_args(Workload)), "Whole turns, turns without memory, or appends alone.")
@click.option("--rate", type=_Positive(), help="Arrivals a second. By default 10 turns, or 1,000 appends.")
@_planned("seconds", _Positive(), "For how long they arrive.")
@_planned("sessions", click.IntRange(1, 100_000), "Sessions that are open at once.")
@_planned("turns", click.IntRange(1), "Turns in each session.")
@_planned("users", click.IntRange(1, 100_000), "Users who own those sessions.")
@_planned("message-bytes", click.IntRange(1, 1 << 22), "The size of a reply, a tool's result or a lone append.")
@_planned("max-in-flight", click.IntRange(1), "Unfinished arrivals past which more are counted as not sent.")
@_planned("compaction-timeout", _Positive(), "Seconds to wait for a session's memories.")
@_planned("seed", int, "Decides what is said.")
@click.option("--timeout", type=_Positive(), default=20.0, show_default=True, help="Each call's deadline, in seconds.")
@click.option("--keep", is_flag=True, help="Leave the sessions and memories in place.")
@client_options
def command(target: Target, as_json: bool, rate: float | None, timeout: float, **chosen: Any) -> None:
    """Measure a deployment under a fleet of simulated agents, and check that all they wrote reads back.

    Arrivals keep to a fixed rate, and each is timed from when it was due, so queueing counts. The run writes only
    under users of its own, and forgets them at the end. It exits with 1 if a call failed or the check found a fault.
    """
    plan = Plan(rate=rate or DEFAULT_RATES[chosen["workload"]], **chosen)
    if plan.rate * plan.seconds > _MOST_ARRIVALS:
        raise click.UsageError(f"--rate times --seconds may be at most {_MOST_ARRIVALS:,}: each is kept for the check")

    async def run(progress: Progress) -> Report:
        async with target.connect_async(create=True, timeout=timeout) as client:
            bench = Bench(client, plan, progress)
            async with bench.prepared():
                await bench.offer()
                report = await bench.check()
                (output.print_json if as_json else _show)(report)  # before the removal, which may fail
            return report

    with asyncio.Runner(loop_factory=background.new_loop) as runner:
        if not runner.run(run(_Lines())).passed:
            sys.exit(1)


class _Lines:
    """Progress as lines, since this often runs as a job whose log is all that anyone sees."""

    def __init__(self) -> None:
        self._stage, self._due = "", 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        if stage != self._stage or time.monotonic() >= self._due:
            self._stage, self._due = stage, time.monotonic() + _LINE_EVERY
            output.note(f"{stage}: {done:,} of {total:,}")


def _show(report: Report) -> None:
    output.print_table(
        ["operation", "count", "failed", "p50 ms", "p95 ms", "p99 ms", "max ms"],
        [
            [name, of.count, of.failed, *(f"{ms:.1f}" for ms in (of.p50_ms, of.p95_ms, of.p99_ms, of.max_ms))]
            for name, of in report.operations.items()
        ],
    )
    unit = "appends" if report.plan.workload == "appends" else "turns"
    output.say(
        f"\n{report.finished:,} of {report.offered:,} {unit} finished: "
        f"{report.achieved_rate:,g} a second, of {report.plan.rate:,g} offered."
    )
    if report.not_sent:
        output.say(f"{report.not_sent:,} were not sent, past --max-in-flight.", color="yellow")
    if (late := report.generator_lag.p99_ms) > _LATE_MS:
        output.say(f"This process began arrivals {late:,.0f} ms late (p99): share the load among more.", color="yellow")
    for cause, count in report.refusals.items():
        output.say(f"{count:,} attempts got a retryable error: {cause.replace('_', ' ')}.", color="yellow")
    for error, count in report.errors.items():
        output.say(f"{count:,} failed with {error}", color="red")
    for violation in report.violations[:_SHOWN_VIOLATIONS]:
        output.say(violation, color="red")
    if report.violations:
        output.say(f"The check FAILED, with {len(report.violations):,} findings.", color="red")
    else:
        output.say(f"Everything acknowledged reads back ({report.events_checked:,} events).", color="green")
    if report.plan.keep:
        output.say(f"Its data stays, under the users {report.users[0]} to {report.users[-1]}.")
