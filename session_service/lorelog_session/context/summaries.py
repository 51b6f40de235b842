"""The caller's own summaries."""

from lorelog import exactjson
from lorelog.errors import ConflictError, InvalidInputError
from lorelog.v1.events_pb2 import Event
from lorelog_session import tags
from lorelog_session.history import History


def check_summary(history: History, event: Event) -> None:
    """Refuses a summary of events that are not there, or that were rolled back while it was being written."""
    text, through = exactjson.loads(event.json or b"null"), event.summary.through_seq
    if not isinstance(text, str) or not text.strip():
        raise InvalidInputError("a summary must be some text")
    if not 1 <= through <= history.head:
        raise InvalidInputError(f"cannot summarize through seq {through}: the head is {history.head}")
    for rollback in history.tagged(tags.ROLLBACK, after=through):
        if rollback.rollback.to_seq < through:
            raise ConflictError(
                f"the summary covers events through seq {through}, and the session has since been rolled back "
                f"to seq {rollback.rollback.to_seq}",
                {"head": history.head},
            )
