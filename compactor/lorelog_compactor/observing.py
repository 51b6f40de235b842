"""The compactor's metrics and spans."""

from collections.abc import Iterator
from contextlib import contextmanager

from lorelog import tracing
from lorelog.times import SECOND
from lorelog.v1.events_pb2 import COMPACTION_OUTCOME_DONE, Compacted
from lorelog.v1.topics_pb2 import HandOffRecord
from lorelog_common import metrics
from lorelog_common.topics import TopicName

_UNBOUNDED = {"loops": metrics.LOOPS, "state_growth": metrics.GROWTH}


@contextmanager
def attempt(job: HandOffRecord, parent: str | None) -> Iterator[None]:
    attributes = {tracing.DESTINATION: TopicName.HAND_OFFS.value, **tracing.of_session(job.session_id)}
    with tracing.continuing(parent), tracing.span("compact", "CONSUMER", attributes):
        yield


def answered(job: HandOffRecord, agent: str, answer: Compacted, now_us: int) -> None:
    metrics.COMPACTIONS.add("done" if answer.outcome == COMPACTION_OUTCOME_DONE else "failed")
    metrics.HAND_OFF_SECONDS.observe(max(now_us - job.handed_off_us, 0) / SECOND)
    if not answer.HasField("scores"):
        return
    agent = metrics.agent_label(agent or "main")
    metrics.SCORES.observe(answer.scores.overall, agent, "overall")
    for score in answer.scores.scores:
        if score.name in _UNBOUNDED:
            _UNBOUNDED[score.name].observe(score.value, agent)
        else:
            metrics.SCORES.observe(score.value, agent, score.name)
        metrics.FLAGS.add(agent, score.name, count=score.flagged)
