"""An idempotent producer for one partition, which a later owner can fence."""

import time
from collections.abc import Sequence

from lorelog.errors import UnavailableError
from lorelog_common.topics.kafka import wire
from lorelog_common.topics.kafka.cluster import retrying
from lorelog_common.topics.kafka.partition import Sender, encode
from lorelog_common.topics.kafka.topic import PATIENCE_SECONDS
from lorelog_common.topics.kafka.wire import Outgoing, Producer
from lorelog_session.kafka import records

TRUSTED_SECONDS = 600.0
"""A broker forgets a producer, and so its fence, after a day by default. A writer silent for this long gives up."""

_SEQUENCES = 2**31


class Writer:
    def __init__(self, sender: Sender, partition: int, producer: int, epoch: int = 0) -> None:
        self.producer = producer
        self._sender, self._partition, self._epoch = sender, partition, epoch
        self._sequence = 0
        # The system's clock, since it is compared with the broker's and runs on while a machine is suspended.
        self._trusted_since = time.time()

    async def send(self, batch: Sequence[Outgoing], size: int) -> int:
        """Stores the records together and once, and returns the first one's offset. One batch is sent at a time.

        After an error other than one of size, the outcome is unknown and this writer must not be used again: other
        bytes under a sequence number that was used are reported as stored, and are not.
        """
        data = await encode(batch, size, Producer(self.producer, self._epoch, self._sequence))

        async def attempt() -> int:
            if time.time() - self._trusted_since > TRUSTED_SECONDS:
                raise UnavailableError("this writer was silent for so long that its fence may have lapsed")
            return await self._sender.send(self._partition, data)

        began = time.time()
        offset = await retrying(attempt, PATIENCE_SECONDS)
        self._sequence, self._trusted_since = (self._sequence + len(batch)) % _SEQUENCES, began
        return offset


async def new_writer(sender: Sender, partition: int) -> Writer:
    async def attempt() -> int:
        answer = await sender.cluster.ask(wire.InitProducerIdRequest(None, 0))
        wire.check(answer.error_code, "a new producer id")
        return int(answer.producer_id)

    return Writer(sender, partition, await retrying(attempt, PATIENCE_SECONDS))


async def fence(sender: Sender, partition: int, producer: int) -> int:
    """Removes an owner's claim, writing under its own id with a higher epoch. The broker refuses it from then on.

    One record does both, so no owner is ever out of sight and still able to write.
    """
    return await Writer(sender, partition, producer, epoch=1).send([records.fence(producer)], 0)
