"""What a person may say to an agent. The same commands come as POSTs and over the WebSocket."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any

from lorelog import entries, exactjson
from lorelog.arguments import text
from lorelog.entries import Entry
from lorelog.errors import InvalidInputError
from lorelog.v1 import events_pb2 as pb
from lorelog.v1.session_pb2 import AppendRequest, AppendResponse
from lorelog_app.gateway.visit import Fields, Visit


class Command(Fields, kw_only=True):
    id: str | None = None
    """Sending it again gets the first answer."""
    incarnation: str = ""

    def event(self) -> pb.Event:
        raise NotImplementedError

    async def append(self, visit: Visit, session_id: str) -> int:
        incarnation = self.incarnation and text(self.incarnation, "incarnation")
        request = AppendRequest(session_id=session_id, incarnation=incarnation, events=[self.event()])
        return (await visit.client.rpc.call(request, AppendResponse)).seq

    def _control(self, json: bytes = b"", **action: Any) -> pb.Event:
        return pb.Event(id=entries.event_id(self.id), json=json, control=pb.Control(**action))


class Send(Command):
    text: str | None = None
    message: dict[str, Any] | None = None
    format: str | None = None
    said_at: datetime | None = None

    def event(self) -> pb.Event:
        if bool(self.text) == bool(self.message):
            raise InvalidInputError("give either `text`, not empty, or a `message` in a provider's shape")
        message = self.message or {"role": "user", "content": self.text}
        return entries.to_events(Entry(message, id=self.id, format=self.format, said_at=self.said_at))[0]


class Steer(Command):
    text: str

    def event(self) -> pb.Event:
        if not self.text:
            raise InvalidInputError("steering must not be empty")
        return self._control(exactjson.dumps(self.text), steer=pb.Steer())


class Cancel(Command):
    run_id: str

    def event(self) -> pb.Event:
        return self._control(cancel=pb.Cancel(run_id=text(self.run_id, "run_id")))


class Approve(Command):
    key: str
    approved: bool = True

    def event(self) -> pb.Event:
        return self._control(approval=pb.Approval(call_key=text(self.key, "key"), approved=self.approved))


COMMANDS: dict[str, type[Command]] = {"send": Send, "steer": Steer, "cancel": Cancel, "approve": Approve}


def handler(kind: type[Command]) -> Callable[[Visit], Awaitable[object]]:
    async def handle(visit: Visit) -> object:
        return {"seq": await (await visit.body(kind)).append(visit, visit.path("session"))}

    return handle
