"""A session with no service around it: the real store, and a clock that the test moves."""

import atexit
import json
import uuid
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from lorelog import exactjson
from lorelog.times import SECOND
from lorelog.v1 import events_pb2 as pb
from lorelog.v1.context_pb2 import BuildContextRequest, OfferedMemory, ResumeRequest
from lorelog_session import context
from lorelog_session.kinds import kind_of
from lorelog_session.rules import slots, steps
from lorelog_session.settings import SessionSettings
from lorelog_session.store.store import Store
from support.provider_rules import conversation


@cache
def _store():
    """One for the process, in a transaction that never commits."""
    folder = TemporaryDirectory()
    atexit.register(folder.cleanup)
    store = Store(Path(folder.name, "sessions.db"), SessionSettings(), durable=False)
    store.db.execute("BEGIN")
    return store


class BareSession:
    def __init__(self, messages=(), *, parent=None, at=0):
        self.store = _store()
        self.store.changes.added.clear()
        self.now_us = parent.now_us if parent else 1_700_000_000 * SECOND
        name = uuid.uuid4().hex
        created = pb.Created(parent_incarnation=parent.log.incarnation if parent else "")
        self.log = self.store.create(
            "tenant", name, name, pb.Event(seq=at + 1, time_us=self.now_us, created=created), 0
        )
        for message in messages:
            self.append(message)

    def add(self, event):
        event.seq, event.time_us = self.log.head + 1, self.now_us
        self.store.add(self.log, event, kind_of(event), 0)
        return event.seq

    def wait(self, seconds):
        self.now_us += seconds * SECOND

    def append(self, message, author="", **fields):
        event = pb.Event(message=pb.Message(**fields), json=exactjson.dumps(message), author=author, run_id=author)
        return self.add(event)

    def steer(self, text):
        return self.add(pb.Event(control=pb.Control(steer=pb.Steer()), json=exactjson.dumps(text)))

    def set(self, name, value, **fields):
        event = pb.Event(state=pb.StateChange(name=name, **fields))
        event.json = b"" if event.state.deleted else exactjson.dumps(value)
        slots.settle(self.log, event, 1 << 20)
        return self.add(event)

    def rollback(self, to_seq):
        return self.add(pb.Event(rollback=pb.Rollback(to_seq=to_seq)))

    def summarize(self, text, through):
        event = pb.Event(summary={"through_seq": through}, json=exactjson.dumps(text))
        context.check_summary(self.log, event)
        return self.add(event)

    def start(self, key, name="tool", arguments=None, **fields):
        step = pb.Step(key=key, name=name, args_json=exactjson.dumps(arguments or {}), **fields)
        step.phase = pb.STEP_PHASE_STARTED
        steps.note_others_open(self.log, step)
        return self.add(pb.Event(step=step))

    def finish(self, key, result=None, error=""):
        phase = pb.STEP_PHASE_FAILED if error else pb.STEP_PHASE_FINISHED
        event = pb.Event(
            step=pb.Step(key=key, phase=phase, error=error), json=b"" if error else exactjson.dumps(result)
        )
        steps.settle_outcome(self.log, event)
        return self.add(event)

    def forget(self, memory_id):
        notes = self.store.notes_quoting("tenant", [memory_id]).get(self.log)
        return notes and self.add(pb.Event(redaction=pb.Redaction(seqs=notes)))

    def resume(self, **fields):
        return context.resume(self.log, ResumeRequest(**fields), self.now_us)

    def request(self, budget=100_000, format="openai", system=None, tools=None, memories=None, **fields):
        """`memories` maps ids to texts."""
        return BuildContextRequest(
            budget=budget,
            format=format,
            system_json=exactjson.dumps(system) if system else b"",
            tools_json=exactjson.dumps(tools) if tools else b"",
            memories=[OfferedMemory(ids=[id], text=text) for id, text in (memories or {}).items()],
            **({"memory_budget": 200} | fields),
        )

    def context(self, *arguments, **fields):
        request = self.request(*arguments, **fields)
        reply, events = context.build(self.log, request, self.now_us)
        for event in () if request.preview else events:
            self.add(event)
        sent = json.loads(reply.request_json.decode())
        return SimpleNamespace(
            **{name: getattr(reply, name) for name in ("tokens", "boundary", "stale", "dropped", "memory_ids")},
            request=sent,
            messages=conversation(sent),
            text=reply.request_json.decode(),
            head=self.log.head,
            reasons={omission.reason for omission in reply.dropped},
        )
