"""`lorelog serve`."""

import asyncio
import gc
import signal
from collections.abc import Collection, Mapping

import click

from lorelog import background
from lorelog_app.cli.options import settings_options
from lorelog_app.components import COMPONENTS
from lorelog_app.server import serving, setting_groups
from lorelog_common import heap, logs, settings

logger = logs.get_logger(__name__)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*COMPONENTS, "all"]), metavar="[COMPONENT]...")
@settings_options(*setting_groups())
def command(names: tuple[str, ...], flags: Mapping[str, object]) -> None:
    """Run components: session, memory, compactor, gateway, or all of them, which is the default.

    Each option is also a variable. One that no running component uses is ignored. SIGTERM or Ctrl-C stops gracefully.
    """
    heap.tune()
    logs.configure(settings.load(logs.LogSettings, flags))
    with asyncio.Runner(loop_factory=background.new_loop) as runner:
        runner.run(_serve([*COMPONENTS] if not names or "all" in names else names, flags))


async def _serve(names: Collection[str], flags: Mapping[str, object]) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    async with serving(names, flags) as host:
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, stop.set)
        logger.info(
            "serving", components=[*host.running], address=host.address, http=host.http_url, data=str(host.folder)
        )
        # Calls make many short-lived objects and few cycles, and what was loaded at the start never dies.
        gc.freeze()
        gc.set_threshold(20_000)
        await stop.wait()
        logger.info("stopping")
