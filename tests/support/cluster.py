"""Session replicas on Kafka inside the test's process, reached through one that owns nothing."""

from contextlib import ExitStack, contextmanager

from lorelog.sync.bridge import wait
from support.backends import new_prefix
from support.deployments import Deployment, FakeClock, eventually, hosting
from support.replicas import owned_by

PARTITIONS = 2


@contextmanager
def on_kafka(folder, names=("session",), **flags):
    """Two replicas own a partition each. The third, the target, forwards every call and runs the other components."""
    # Nobody is killed here, so a long time-out only keeps a busy test from looking like a dead replica.
    flags = {"topic_prefix": new_prefix(), "kafka_partitions": PARTITIONS, "kafka_session_timeout": 120, **flags}
    clock = FakeClock()

    def shares():
        return [wait(owned_by(host.address, PARTITIONS)) for host in hosts]

    with ExitStack() as stack:
        hosts = []
        for number in range(PARTITIONS):
            options = {**flags, "hand_over_timeout": 0.001}
            hosts.append(stack.enter_context(hosting(folder / f"owner-{number}", ["session"], clock, **options)))
        eventually(lambda: sorted(map(sorted, shares())) == [[0], [1]])
        front = stack.enter_context(hosting(folder / "front", names, clock, **flags))
        eventually(lambda: front.ready("session"))
        yield Deployment(front.address, [*hosts, front], clock)
