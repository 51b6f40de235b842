"""The session log on Kafka: the topic is the truth, and each replica indexes the partitions that it is given.

docs/kafka.md explains ownership and fencing, and docs/topics.md the records.
"""
