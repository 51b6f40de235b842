"""Queues between components, on SQLite or Kafka."""

from lorelog_common.topics.base import Handler, Record, Topic, TopicName, Topics

__all__ = ["Handler", "Record", "Topic", "TopicName", "Topics"]
