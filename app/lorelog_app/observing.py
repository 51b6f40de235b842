"""The gauges that belong to a whole server, and its page of metrics."""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager

from lorelog_app.host import Host
from lorelog_common import metrics
from lorelog_common.serving.probes import Answer
from lorelog_common.telemetry.instruments import Labels
from lorelog_common.topics.base import GROUPS, TopicName


async def metrics_page() -> Answer:
    from lorelog_common.telemetry import exposition

    return Answer(await exposition.page(), content_type=exposition.CONTENT_TYPE)


def readiness(host: Host, names: Collection[str]) -> AbstractContextManager[None]:
    async def ready() -> dict[Labels, float]:
        return {(name,): host.ready(name) for name in names}

    return metrics.READY.read_by(ready)


@contextmanager
def backlogs(host: Host) -> Iterator[None]:
    """Every process with topics reports their lag, so that it still shows when the consumer is down."""

    async def waiting(topic: TopicName) -> int:
        assert host.topics
        return (await host.topics[topic].lag(GROUPS[topic]))[GROUPS[topic]]

    async def lag() -> dict[Labels, float]:
        queues = TopicName.HAND_OFFS, TopicName.EXTRACTED
        return {(topic.value, GROUPS[topic]): await waiting(topic) for topic in queues if host.topics}

    async def dead_letters() -> dict[Labels, float]:
        return {(): await waiting(TopicName.DEAD_LETTERS)} if host.topics else {}

    with metrics.CONSUMER_LAG.read_by(lag), metrics.DEAD_LETTERS_WAITING.read_by(dead_letters):
        yield
