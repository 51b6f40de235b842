"""Runs, which fence writers, and the streams that they leave open."""

from collections.abc import Callable

from lorelog import exactjson
from lorelog.errors import ConflictError, FencedError, InvalidInputError, NotFoundError, RunCancelledError
from lorelog.v1 import events_pb2 as pb
from lorelog.v1.session_pb2 import StartRunRequest
from lorelog_session import tags
from lorelog_session.history import Session, latest
from lorelog_session.status import LiveRun, OpenStream

DEFAULT_AGENT = "main"
DEFAULT_LEASE_US = 10_000_000

LeaseEnd = Callable[[str, LiveRun], int]
"""When the lease of the run with this id runs out."""

_ENDINGS = {
    pb.RUN_PHASE_TAKEN_OVER: "another run took over",
    pb.RUN_PHASE_LAPSED: "its lease ran out",
    pb.RUN_PHASE_SEALED: "the session was sealed",
}


def phase_of(session: Session, run_id: str) -> pb.RunPhase.ValueType:
    if run_id in session.status.runs:
        return pb.RUN_PHASE_STARTED
    event = next(session.tagged(tags.run(run_id), after=session.forked_at), None)
    if event is None:
        raise NotFoundError(f"the session {session.id!r} has no run {run_id!r}")
    return event.run.phase


def require_live(session: Session, run_id: str) -> None:
    phase = phase_of(session, run_id)
    if phase == pb.RUN_PHASE_CANCELLED:
        raise RunCancelledError(f"the run {run_id} was cancelled", {"head": session.head})
    if phase != pb.RUN_PHASE_STARTED:
        why = _ENDINGS.get(phase, "it has ended")
        raise FencedError(f"the run {run_id} may not write: {why}. The head is {session.head}", {"head": session.head})


def start(session: Session, request: StartRunRequest, now_us: int, lease_end: LeaseEnd) -> list[pb.Event]:
    agent, events = request.agent or DEFAULT_AGENT, []
    for run_id, run in session.status.runs.items():
        if run.agent == agent:
            left_us = lease_end(run_id, run) - now_us
            if left_us > 0 and not request.takeover:
                raise ConflictError(
                    f"the agent {agent!r} has a live run, {run_id}: wait for it, or take over",
                    {"retry_after_us": left_us, "run_id": run_id},
                )
            events += end(session, run_id, pb.RUN_PHASE_TAKEN_OVER if left_us > 0 else pb.RUN_PHASE_LAPSED)
    body = pb.Run(phase=pb.RUN_PHASE_STARTED, lease_us=request.lease_us or DEFAULT_LEASE_US)
    return [*events, pb.Event(author=agent, run_id=request.run_id, run=body)]


def end(session: Session, run_id: str, phase: pb.RunPhase.ValueType) -> list[pb.Event]:
    """A message for each stream that the run left open, then its end."""
    ending = pb.Event(author=session.status.runs[run_id].agent, run_id=run_id, run=pb.Run(phase=phase))
    return [*cut_short(session, run_id), ending]


def cut_short(session: Session, run_id: str) -> list[pb.Event]:
    streams = session.status.streams.items()
    return [_partial_message(session, stream_id, stream) for stream_id, stream in streams if stream.run_id == run_id]


def _partial_message(session: Session, stream_id: str, stream: OpenStream) -> pb.Event:
    events = session.events(after=stream.first_seq - 1, kinds=["delta"])
    deltas = [event for event in events if event.delta.stream_id == stream_id]
    text = exactjson.join_text(exactjson.loads(event.json) for event in deltas)
    return pb.Event(
        author=deltas[0].author,
        run_id=stream.run_id,
        json=exactjson.dumps({"role": "assistant", "content": text}),
        message=pb.Message(stream_id=stream_id, partial=True, answers=deltas[0].delta.answers),
    )


def check_stream(session: Session, stream_id: str, run_id: str) -> None:
    """A stream belongs to one run, and ends once."""
    if not run_id:
        raise InvalidInputError("only a run can write a stream")
    if stream := session.status.streams.get(stream_id):
        if stream.run_id != run_id:
            raise ConflictError(f"the stream {stream_id!r} belongs to another run")
    elif latest(session, tags.stream(stream_id)):
        raise ConflictError(f"the stream {stream_id!r} has ended")
