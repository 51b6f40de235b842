import pytest

from support.backends import new_prefix


@pytest.fixture
def flags(kafka):
    """Fresh topics on the shared broker."""
    return {**kafka, "topic_prefix": new_prefix(), "kafka_partitions": 2}
