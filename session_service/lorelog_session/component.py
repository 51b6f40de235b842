"""Starts and stops the session service."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from lorelog_common.component import Environment
from lorelog_common.limits import Limits
from lorelog_common.tasks import in_background
from lorelog_common.topics import TopicName, TopicSettings
from lorelog_session.kafka.settings import ReplicaSettings
from lorelog_session.settings import SessionSettings

if TYPE_CHECKING:
    from lorelog_session.service import SessionService

SETTINGS: tuple[type, ...] = (SessionSettings, ReplicaSettings, Limits)


@asynccontextmanager
async def run(env: Environment) -> AsyncIterator["SessionService"]:
    from lorelog_session.courier import Courier
    from lorelog_session.keeper import Keeper
    from lorelog_session.observing import gauges
    from lorelog_session.placement import embedded
    from lorelog_session.service import SessionService

    settings = env.settings(SessionSettings)
    courier = Courier(env.topics[TopicName.HAND_OFFS])
    place = embedded
    if env.settings(TopicSettings).kafka:
        from lorelog_session.kafka.startup import on_kafka

        place = on_kafka
    async with place(env, settings, courier.on_hand_off) as placement:
        keeper = Keeper(placement, courier)
        async with in_background(courier.run, keeper.run):
            with gauges(placement):
                yield SessionService(placement, keeper, settings, env.settings(Limits))
