"""A small Kafka client, and topics on it. Only `wire` imports aiokafka."""
