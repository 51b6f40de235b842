"""The sync twin of a session."""

from lorelog import aio
from lorelog.entering import needs_with
from lorelog.sync.bridge import blocking, entering, iterating, wrapping
from lorelog.sync.context import ContextCalls
from lorelog.sync.run import Run


def twin_of(session: aio.Session) -> "Session":
    return Session(session)


class Session(ContextCalls):
    def __init__(self, twin: aio.Session) -> None:
        self._aio = twin
        self.id, self.user, self.agent, self.created = twin.id, twin.user, twin.agent, twin.created
        self.incarnation = twin.incarnation

    def __repr__(self) -> str:
        return repr(self._aio)

    info = blocking(aio.Session.info)
    head = blocking(aio.Session.head)
    messages = blocking(aio.Session.messages)
    events = blocking(aio.Session.events)
    select = blocking(aio.Session.select)
    state = blocking(aio.Session.state)
    watch = iterating(aio.Session.watch)
    fork = wrapping(aio.Session.fork, twin_of)
    run = needs_with("session.run()", "run")(entering(aio.Session.run, Run))
    steer = blocking(aio.Session.steer)
    cancel = blocking(aio.Session.cancel)
    approve = blocking(aio.Session.approve)
    hand_off = blocking(aio.Session.hand_off)
    complete = blocking(aio.Session.complete)
