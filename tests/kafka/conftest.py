import pytest

from support.backends import new_prefix


@pytest.fixture
def flags(kafka):
    """Fresh topics on the shared broker, with a short wait for the dead."""
    return {**kafka, "topic_prefix": new_prefix(), "kafka_partitions": 2, "kafka_session_timeout": 2}
