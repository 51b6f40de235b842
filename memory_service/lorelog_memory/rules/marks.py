"""What has been done with a session's ranges."""

from collections.abc import Iterable

from lorelog.v1.claims_pb2 import Mark, MarkedRange
from lorelog.v1.events_pb2 import COMPACTION_OUTCOME_DONE, Range
from lorelog_memory.rules.evidence import session_origin
from lorelog_memory.scope import Scope, digest


def session_hash(session_id: str) -> str:
    return digest(20, "session", session_id)


def family_hash(session_id: str) -> str:
    return session_hash(session_id.partition("~")[0])


def blank(scope: Scope, session_id: str, incarnation: str) -> Mark:
    origin = session_origin(scope, incarnation)
    return Mark(origin=origin, session=session_hash(session_id), family=family_hash(session_id))


def outcome(mark: Mark, span: Range) -> MarkedRange | None:
    if mark.erased:
        return MarkedRange(range=span, outcome=COMPACTION_OUTCOME_DONE)
    return next((marked for marked in mark.ranges if marked.range == span), None)


def is_done(mark: Mark, span: Range) -> bool:
    marked = outcome(mark, span)
    return marked is not None and marked.outcome == COMPACTION_OUTCOME_DONE


def is_retracted(mark: Mark, seq: int) -> bool:
    return any(span.first <= seq <= span.last for span in mark.retracted)


def erased(mark: Mark) -> Mark:
    return Mark(origin=mark.origin, session=mark.session, family=mark.family, erased=True)


def noting(mark: Mark, ranges: Iterable[MarkedRange], retracted: Iterable[Range] = ()) -> Mark:
    """The mark with more in it. A range that is done stays as it is, and a failure can be overwritten."""
    if mark.erased:
        return mark
    known = {(marked.range.first, marked.range.last): marked for marked in mark.ranges}
    for marked in ranges:
        span = marked.range.first, marked.range.last
        if span not in known or known[span].outcome != COMPACTION_OUTCOME_DONE:
            known[span] = marked
    withdrawn = sorted({(span.first, span.last) for span in (*mark.retracted, *retracted)})
    return Mark(
        origin=mark.origin,
        session=mark.session,
        family=mark.family,
        ranges=[known[span] for span in sorted(known)],
        retracted=[Range(first=first, last=last) for first, last in withdrawn],
    )
