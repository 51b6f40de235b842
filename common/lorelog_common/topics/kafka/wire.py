"""Everything that lorelog takes from aiokafka: its connection, request classes and record batches.

aiokafka's producer and consumer are not used. Fencing needs producer ids and sequence numbers of our choosing, and
both can hang in an outage. What is used instead is internal, which is why its minor version is pinned.
"""

import ssl
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from aiokafka.conn import collect_hosts, create_conn
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment, ConsumerProtocolMemberMetadata
from aiokafka.errors import KafkaError, for_code
from aiokafka.protocol.admin import CreateTopicsRequest, DescribeConfigsRequest, ListGroupsRequest
from aiokafka.protocol.commit import OffsetCommitRequest, OffsetFetchRequest
from aiokafka.protocol.coordination import FindCoordinatorRequest
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.group import HeartbeatRequest, JoinGroupRequest, LeaveGroupRequest, SyncGroupRequest
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.offset import OffsetRequest
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.protocol.transaction import InitProducerIdRequest
from aiokafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder
from aiokafka.record.memory_records import MemoryRecords

from lorelog.errors import SetupError, UnavailableError
from lorelog_common.topics.settings import TopicSettings

__all__ = [
    "ConsumerProtocolMemberAssignment",
    "ConsumerProtocolMemberMetadata",
    "CreateTopicsRequest",
    "DescribeConfigsRequest",
    "FetchRequest",
    "FindCoordinatorRequest",
    "HeartbeatRequest",
    "InitProducerIdRequest",
    "JoinGroupRequest",
    "LeaveGroupRequest",
    "ListGroupsRequest",
    "MetadataRequest",
    "OffsetCommitRequest",
    "OffsetFetchRequest",
    "OffsetRequest",
    "ProduceRequest",
    "SyncGroupRequest",
]

Address = tuple[str, int]
Headers = list[tuple[str, bytes]]
Outgoing = tuple[bytes, bytes | None, Headers]
"""A key, a value (None for a tombstone) and headers."""

CONNECTION_ERRORS = (KafkaError, OSError, TimeoutError)

OFFSET_OUT_OF_RANGE = 1
UNKNOWN_TOPIC = 3
LEADER_NOT_AVAILABLE = 5
ILLEGAL_GENERATION = 22
UNKNOWN_MEMBER = 25
INVALID_SESSION_TIMEOUT = 26
REBALANCING = 27
TOPIC_EXISTS = 36
MEMBER_ID_REQUIRED = 79
TOO_LARGE = frozenset({10, 18})
DENIED = frozenset({29, 30, 31, 33, 58})
"""Not authorised for a topic, a group or the cluster, or not authenticated."""
PASSING = frozenset({None, 3, 5, 6, 7, 14, 15, 16, 19, 20, 41, 56, 78})
"""No connection, or a leader, coordinator or replica that is moving, loading or behind."""

_COMPRESS_FROM = 8192
_RECORD_OVERHEAD = 32
BATCH_OVERHEAD = 1024


class BrokerError(UnavailableError):
    """`code` is Kafka's error code, or None if no answer came."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code


def check(code: int, subject: str, detail: str | None = None) -> None:
    if code:
        why = f": {detail}" if detail else ""
        raise BrokerError(f"Kafka answered {for_code(code).message} ({code}) for {subject}{why}", code)


def connection_error(address: Address, error: Exception) -> BrokerError:
    message = f"no answer from Kafka at {address[0]}:{address[1]}: {str(error) or type(error).__name__}"
    return BrokerError(message, getattr(error, "errno", None) if isinstance(error, KafkaError) else None)


class Connector:
    def __init__(self, settings: TopicSettings, timeout: float) -> None:
        try:
            self.bootstrap: list[Address] = [(host.strip(), port) for host, port, _ in collect_hosts(settings.kafka)]
        except ValueError:
            raise SetupError(f"--kafka must be HOST:PORT,... and is {settings.kafka!r}") from None
        if bool(settings.kafka_sasl_user) != bool(settings.kafka_sasl_password):
            raise SetupError("--kafka-sasl-user and --kafka-sasl-password go together")
        tls = _tls(settings)
        plain, secure = ("SASL_PLAINTEXT", "SASL_SSL") if settings.kafka_sasl_user else ("PLAINTEXT", "SSL")
        self._options = {
            "client_id": "lorelog",
            "request_timeout_ms": timeout * 1000,
            "security_protocol": secure if tls else plain,
            "ssl_context": tls,
            "sasl_mechanism": settings.kafka_sasl_mechanism,
            "sasl_plain_username": settings.kafka_sasl_user,
            "sasl_plain_password": settings.kafka_sasl_password,
        }

    async def connect(self, address: Address) -> Any:
        return await create_conn(*address, **self._options)


def _tls(settings: TopicSettings) -> ssl.SSLContext | None:
    if not (settings.kafka_tls or settings.kafka_tls_ca or settings.kafka_tls_cert):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.kafka_tls_ca)
        if settings.kafka_tls_cert:
            context.load_cert_chain(settings.kafka_tls_cert, settings.kafka_tls_key)
    except OSError as error:
        raise SetupError(f"cannot load --kafka-tls-ca, --kafka-tls-cert or --kafka-tls-key: {error}") from error
    return context


class Producer(NamedTuple):
    """Who writes a batch, and the number of its first record. The default is nobody, so repeats are not dropped."""

    id: int = -1
    epoch: int = -1
    sequence: int = -1


def size_of(record: Outgoing) -> int:
    """At least what it takes in a batch, before compression."""
    size: int = DefaultRecordBatchBuilder.size_of(*record)
    return size + _RECORD_OVERHEAD


def encode_batch(records: Iterable[Outgoing], size: int, producer: Producer) -> bytes:
    codec = DefaultRecordBatch.CODEC_ZSTD if size >= _COMPRESS_FROM else DefaultRecordBatch.CODEC_NONE
    builder = DefaultRecordBatchBuilder(2, codec, 0, *producer, 2**31 - 1)
    for number, record in enumerate(records):
        builder.append(number, None, *record)
    return bytes(builder.build())


class Stored(NamedTuple):
    """The shape of a record that was read."""

    offset: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]]


def decode_batches(data: bytes, position: int) -> Iterator[tuple[list[Stored], int]]:
    """Each whole batch's records from `position` on, with the position after it. Compaction leaves gaps."""
    batches = MemoryRecords(data)
    while batches.has_next():
        batch = batches.next_batch()
        if not batch.validate_crc():
            raise BrokerError(f"the batch at offset {batch.base_offset} came damaged")
        if batch.next_offset > position:
            yield [] if batch.is_control_batch else [r for r in batch if r.offset >= position], batch.next_offset
