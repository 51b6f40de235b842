"""The SQLite index of sessions. Embedded it is the record; on Kafka it is a disposable copy of a partition."""
