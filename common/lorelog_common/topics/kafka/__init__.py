"""A small Kafka client, and topics on it. Only `wire` imports aiokafka."""

from importlib.util import find_spec

from lorelog.errors import SetupError

if not (find_spec("aiokafka") and find_spec("cramjam")):
    raise SetupError("--kafka needs aiokafka with zstd: install lorelog with its `cluster` extra")
