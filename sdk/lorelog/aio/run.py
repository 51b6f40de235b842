"""A run: one agent's turn at a session, and the side effects that it causes."""

import asyncio
import inspect
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from lorelog import entries, exactjson, ids, times
from lorelog.aio.context import ContextCalls
from lorelog.aio.reply import Reply
from lorelog.aio.writer import Handle, Turn
from lorelog.arguments import flag, text, texts
from lorelog.backoff import pauses
from lorelog.entering import needs_with
from lorelog.errors import (
    ConflictError,
    FencedError,
    InvalidInputError,
    LorelogError,
    NotFoundError,
    RunCancelledError,
    SessionSealedError,
    UnavailableError,
)
from lorelog.v1 import events_pb2 as pb
from lorelog.v1 import session_pb2 as rpc

if TYPE_CHECKING:
    from lorelog.aio.session import Session

_ALREADY_OVER = (FencedError, RunCancelledError, SessionSealedError, NotFoundError)
_LONGEST_ERROR = 2000


@dataclass(slots=True)
class Started:
    """A step whose start is recorded, and whose outcome is due."""

    key: str
    seq: int
    args: dict[str, Any]


@dataclass(slots=True)
class Stored:
    result: Any


class Run(ContextCalls):
    def __init__(self, session: "Session", handle: Handle, turn: Turn) -> None:
        self.session, self._handle, self._turn = session, handle, turn
        self.id, self.agent = turn.run_id, turn.agent

    @property
    def cancelled(self) -> bool:
        return self._turn.cancelled

    async def step(
        self,
        name: str,
        function: Callable[..., Any],
        *,
        args: Mapping[str, Any] | None = None,
        key: str | None = None,
        fresh_for: times.Duration | None = None,
        resource: str | None = None,
        reads: str | Iterable[str] = (),
        writes: str | Iterable[str] = (),
        idempotent: bool = False,
    ) -> Any:
        """Calls `function(**args)` once per `key` (the name by default), and returns its stored result ever after.

        The result holds for `fresh_for`, or until a step `writes` its `resource`; after that it is read again. If a
        step named in `reads` is stale, this raises `StaleContextError` without calling. If an earlier call started and
        never ended, it raises `StepInDoubtError`, unless `idempotent`. A function that is not async runs in a thread.
        """
        start = await self.begin(name, function, args, key, fresh_for, resource, reads, writes, idempotent)
        if isinstance(start, Stored):
            return start.result
        try:
            if inspect.iscoroutinefunction(function):
                result = function(**start.args)
            else:
                result = await asyncio.to_thread(lambda: function(**start.args))
            if inspect.isawaitable(result):
                result = await result
        except Exception as error:  # an interruption leaves the step in doubt, which it is
            await self.fail(start, error)
            raise
        await self.finish(start, result)
        return result

    async def begin(
        self,
        name: str,
        function: Callable[..., Any],
        args: Mapping[str, Any] | None,
        key: str | None,
        fresh_for: times.Duration | None,
        resource: str | None,
        reads: str | Iterable[str],
        writes: str | Iterable[str],
        idempotent: bool,
    ) -> Started | Stored:
        """The part of `step` before the call. `finish` and `fail` are the parts after it."""
        if not callable(function):
            raise InvalidInputError(f"a step takes a function to call, not {type(function).__name__}")
        if not isinstance(args, Mapping | None):
            raise InvalidInputError(f"a step's args must be a dict, not {type(args).__name__}")
        args = dict(args or {})
        step = pb.Step(
            name=text(name, "a step's name"),
            key=name if key is None else text(key, "a step's key"),
            args_json=exactjson.dumps(args, "args"),
            idempotent=flag(idempotent, "idempotent"),
            reads=texts(reads, "reads"),
            writes=texts(writes, "writes"),
            freshness=entries.freshness(fresh_for, resource),
        )
        request = rpc.StartStepRequest(**self._handle.names(), run_id=self.id, id=ids.event_id(), step=step)
        response = await self._handle.rpc.call(request, rpc.StartStepResponse)
        if response.HasField("result_json"):
            return Stored(exactjson.loads(response.result_json))
        return Started(step.key, self._handle.saw(response.started_seq), args)

    async def finish(self, start: Started, result: Any) -> None:
        try:
            json = exactjson.dumps(result, "its result")
        except LorelogError as error:
            raise type(error)(f"the step {start.key!r} ran, but is in doubt until resolved, because {error}") from None
        await self._write(json=json, step=pb.Step(key=start.key, phase=pb.STEP_PHASE_FINISHED, started_seq=start.seq))

    async def fail(self, start: Started, error: Exception) -> None:
        why = f"{type(error).__name__}: {error}"[:_LONGEST_ERROR].encode(errors="replace").decode()
        with suppress(LorelogError):  # the step stays in doubt, and the caller hears of its own error
            await self._write(step=pb.Step(key=start.key, phase=pb.STEP_PHASE_FAILED, started_seq=start.seq, error=why))

    async def resolve(self, key: str, *, result: Any = None, failed: bool = False) -> int:
        """Settles a step in doubt: it took effect, with this `result`, or it `failed` and may run again."""
        phase = pb.STEP_PHASE_FAILED if flag(failed, "failed") else pb.STEP_PHASE_FINISHED
        step = pb.Step(key=text(key, "a step's key"), phase=phase)
        return await self._write(json=b"" if failed else exactjson.dumps(result, "result"), step=step)

    @needs_with("run.stream()", "reply")
    @asynccontextmanager
    async def stream(self) -> AsyncIterator[Reply]:
        """A reply that watchers see as it is written. It ends in exactly one message."""
        reply = Reply(self._send, self._turn)
        try:
            yield reply
        except BaseException:
            await reply.close(cut_short=True)
            raise
        await reply.close(cut_short=False)

    async def approval(self, call: Any, *, timeout: times.Duration | None = None) -> bool:
        """Asks for leave to make a pending call, and waits for `session.approve`. It asks once, across restarts."""
        if not all(hasattr(call, field) for field in ("key", "id", "name", "arguments")):
            raise InvalidInputError(f"call must be one of pending_calls(), not {type(call).__name__}")
        key = text(call.key, "a call's key")
        query = rpc.ReadEventsRequest(approvals_of=key, visible_only=True)
        after, asked = self._handle.known_head, False
        for event in await self.session.select(query):
            if event.raw.control.HasField("approval"):
                return event.raw.control.approval.approved
            asked = True
        if not asked:
            json = exactjson.dumps({"id": call.id, "name": call.name, "arguments": call.arguments})
            await self._write(json=json, control=pb.Control(approval_request=pb.ApprovalRequest(call_key=key)))
        seconds = None if timeout is None else times.seconds(timeout, "timeout")
        try:
            async with asyncio.timeout(seconds):
                return await self._answer_to(key, after)
        except TimeoutError:
            raise UnavailableError(f"nobody answered the approval request for {key!r} within {seconds} s") from None

    async def _answer_to(self, key: str, after: int) -> bool:
        if await self._renew(0) == pb.RUN_PHASE_STARTED:
            async with aclosing(self.session.watch(after)) as events:
                async for event in events:
                    if event.raw.control.approval.call_key == key:
                        return event.raw.control.approval.approved
                    if event.kind == "run" and event.run_id == self.id:
                        await self._renew(0)
                        break
        if self.cancelled:
            raise RunCancelledError(f"the run {self.id} was cancelled")
        raise FencedError(f"the run {self.id} ended while it waited for an approval")

    @asynccontextmanager
    async def held(self, takeover: bool, lease: float, timeout: float) -> AsyncIterator[Turn]:
        """Starts the run, keeps its lease, and ends it. `Session.run` is the way in."""
        await self._start(takeover, lease, time.monotonic() + timeout)
        keeper = asyncio.create_task(self._keep(lease))
        phase = pb.RUN_PHASE_FAILED
        try:
            yield self._turn
            phase = pb.RUN_PHASE_FINISHED
        finally:
            keeper.cancel()
            # After a failure, its own error matters more than any here, and the lease will lapse.
            with suppress(*_ALREADY_OVER if phase == pb.RUN_PHASE_FINISHED else (LorelogError,)):
                await self._write(run=pb.Run(phase=phase))

    async def _start(self, takeover: bool, lease: float, deadline: float) -> None:
        request = rpc.StartRunRequest(
            **self._handle.names(),
            run_id=self.id,
            agent=self.agent,
            takeover=flag(takeover, "takeover"),
            lease_us=times.duration_us(lease, "lease"),
        )
        for pause in pauses():
            try:
                self._handle.saw((await self._handle.rpc.call(request, rpc.StartRunResponse)).seq)
            except ConflictError as error:
                if "retry_after_us" not in error.metadata or time.monotonic() + pause > deadline:
                    raise
                await asyncio.sleep(pause)
            else:
                return

    async def _keep(self, lease: float) -> None:
        """Each renewal is held by the service until the run ends, which is how a cancel arrives at once."""
        while True:
            try:
                if await self._renew(min(lease / 3, 30)) != pb.RUN_PHASE_STARTED:
                    return
            except LorelogError as error:
                if self._handle.rpc.closed or isinstance(error, NotFoundError):
                    return
                await asyncio.sleep(min(lease / 10, 1))

    async def _renew(self, wait: float) -> int:
        request = rpc.RenewRunRequest(**self._handle.names(), run_id=self.id, wait_us=round(wait * times.SECOND))
        client = self._handle.rpc
        phase = (await client.call(request, rpc.RenewRunResponse, wait + client.timeout)).phase
        if phase == pb.RUN_PHASE_CANCELLED:
            self._turn.cancelled = True
        return phase
