"""The session service's settings for Kafka."""

from dataclasses import dataclass

from lorelog_common.limits import Seconds
from lorelog_common.settings import setting


@dataclass(frozen=True)
class ReplicaSettings:
    advertise: str | None = setting(
        None, "HOST:PORT at which other session replicas reach this one. By default --listen."
    )
    hand_over_timeout: Seconds = setting(
        20.0, "Seconds that a stopping replica waits for others to take its partitions."
    )
