"""Where topics live, and how they are made."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from lorelog_common.limits import Count, Seconds
from lorelog_common.settings import setting

DAY = 86_400.0
Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]


@dataclass(frozen=True)
class TopicSettings:
    kafka: str | None = setting(None, "Kafka's brokers, as HOST:PORT,... Keeps sessions and topics in Kafka.")
    topic_prefix: Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,200}\Z")] = setting(
        "lorelog.", "Starts the name of every topic and consumer group."
    )
    kafka_partitions: Count | None = setting(
        None, "Partitions of each new topic. By default 12 with three brokers or more, else 4."
    )
    kafka_replication: Count | None = setting(
        None, "Replicas of each new topic. By default 3 with three brokers or more, else 1 with synced writes."
    )
    kafka_compaction_lag: Annotated[float, Meta(ge=1)] = setting(
        DAY, "Seconds until Kafka compacts a new events topic. Erased text leaves its files within twice this."
    )
    kafka_retention: Seconds = setting(DAY, "Seconds for which new topics keep hand-offs and extracted records.")
    kafka_dead_letter_retention: Seconds = setting(30 * DAY, "Seconds for which a new topic keeps dead letters.")
    kafka_session_timeout: Seconds = setting(6.0, "Seconds of silence after which a replica's work moves to another.")
    changes_retention: Seconds = setting(7 * DAY, "Seconds for which memory changes are kept.")
    kafka_tls: bool = setting(False, "Connect to Kafka over TLS. Naming a CA or a certificate implies it.")
    kafka_tls_ca: str | None = setting(None, "A PEM file of the CAs that sign the brokers' certificates.")
    kafka_tls_cert: str | None = setting(None, "A PEM file with the client certificate for Kafka.")
    kafka_tls_key: str | None = setting(None, "A PEM file with that certificate's key.")
    kafka_sasl_mechanism: Mechanism = setting("SCRAM-SHA-512", "PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.")
    kafka_sasl_user: str | None = setting(None, "The SASL user. Naming one switches SASL on.")
    kafka_sasl_password: str | None = setting(None, "The SASL password.", secret=True)
