"""What happens with time alone: deadlines, idle hand-offs, resending and retention."""

import asyncio
from typing import NoReturn

from lorelog.errors import LorelogError
from lorelog_common.logs import get_logger
from lorelog_session.courier import Courier
from lorelog_session.operations import ending
from lorelog_session.placement import Placement
from lorelog_session.shard import Shard

_PERIOD = 0.5
logger = get_logger(__name__)


class Keeper:
    def __init__(self, placement: Placement, courier: Courier) -> None:
        self._placement, self._courier = placement, courier

    async def run(self) -> NoReturn:
        while True:
            await self.tick()
            await asyncio.sleep(_PERIOD)

    async def tick(self) -> None:
        """Does all that is due."""
        for shard in self._placement.shards():
            try:
                await self._keep(shard)
            except LorelogError as error:
                logger.warning("upkeep failed, and will be tried again", error=str(error))

    async def _keep(self, shard: Shard) -> None:
        more = True
        while more and (due := await shard.read(ending.due, confirmed=False)):
            self._courier.send(await shard.write(ending.keep_up))
            more = len(due) == ending.UPKEEP_BATCH
        deleted = 0
        while await shard.read(ending.past_retention, confirmed=False):
            deleted += await shard.write(ending.apply_retention)
        if deleted:
            await shard.scrub()
            logger.info("deleted sessions past their retention", count=deleted)
