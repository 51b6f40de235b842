"""Working memory: the calls that a session and a run have for building the next request to a model."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from lorelog import entries, exactjson, formats, times
from lorelog.aio.writer import Writer
from lorelog.arguments import text, whole
from lorelog.contexts import Context, Dropped, PendingCall, Resume, Stale
from lorelog.errors import InvalidInputError, LimitError, LorelogError, PermissionDeniedError, RunCancelledError
from lorelog.memories import Source
from lorelog.v1 import events_pb2 as pb
from lorelog.v1 import memory_pb2
from lorelog.v1.claims_pb2 import MEMORY_TYPE_EPISODIC, MEMORY_TYPE_SEMANTIC
from lorelog.v1.context_events_pb2 import Summary
from lorelog.v1.context_pb2 import (
    BuildContextRequest,
    BuildContextResponse,
    OfferedMemory,
    ResumeRequest,
    ResumeResponse,
)

Counter = Callable[[dict[str, Any]], int | Awaitable[int]]
"""Gives the tokens of a whole request."""

_MOST_TOKENS = (1 << 32) - 1
_COUNTING_ROUNDS = 8


class ContextCalls(Writer):
    async def context(
        self,
        budget: int = 8000,
        *,
        format: str = "openai",
        system: str | Sequence[dict[str, Any]] | None = None,
        tools: Sequence[dict[str, Any]] | None = None,
        recall: int = 0,
        preview: bool = False,
        counter: Counter | None = None,
        agent: str | None = None,
        recall_timeout: times.Duration = 5,
    ) -> Context:
        """The next request to a model: one that the provider accepts, in at most `budget` tokens.

        `format` is "openai", "responses", "anthropic" or "gemini", and `tools` are in that provider's shape. `recall`
        adds up to so many tokens of the user's memories. Tokens are estimated cautiously, unless a `counter` counts
        each request. A `preview` records nothing, so it is for looking at, not for sending.

        Raises `LimitError` if the budget cannot hold the system prompt, tools, pinned messages and newest turn.
        """
        if counter is not None and not callable(counter):
            raise InvalidInputError(f"counter must be a function, not {type(counter).__name__}")
        turn = self._turn
        request = BuildContextRequest(
            **self._handle.names(),
            run_id=turn.run_id,
            agent=self._agent(agent),
            format=text(format, "format"),
            budget=min(whole(budget, "budget", least=1), _MOST_TOKENS),
            system_json=exactjson.dumps(_listed(system), "system") if system else b"",
            tools_json=exactjson.dumps(_listed(tools), "tools") if tools else b"",
            memory_budget=min(whole(recall, "recall"), budget, _MOST_TOKENS),
            preview=bool(preview),
        )
        memory_error = await self._offer_memories(request, recall_timeout) if recall else None
        try:
            if counter:
                built, tokens = await self._build_counted(request, counter)
            else:
                built = await self._build(request)
                tokens = built.tokens
        except RunCancelledError:
            turn.cancelled = True
            raise
        if built.ticket_expired:
            memory_error = "built without recall, because the session moved to another replica meanwhile"
        if not preview and request.agent == turn.agent:
            turn.seen = turn.answers = built.head
        return Context(
            request=exactjson.loads(built.request_json),
            format=format,
            tokens=tokens,
            exact=counter is not None,
            dropped=[*map(Dropped.of, built.dropped)],
            stale=[*map(Stale.of, built.stale)],
            boundary=built.boundary or None,
            memory_ids=[*built.memory_ids],
            memory_error=memory_error,
        )

    async def resume(self, *, agent: str | None = None) -> Resume:
        """What is stale, in doubt and unanswered. It only reads.

        Outside a run it speaks for "main", or if that has not replied, for the agent that replied last.
        """
        return Resume.of(await self._standing(self._agent(agent) if agent or self._turn.run_id else ""))

    async def pending_calls(self, *, agent: str | None = None) -> list[PendingCall]:
        """The tool calls of the agent's latest reply that have no result."""
        return [*map(PendingCall.of, (await self._standing(self._agent(agent), turn_only=True)).pending_calls)]

    async def has_new_input(self) -> bool:
        """Whether a user's message or steering has come since the last context."""
        return (await self._standing(self._turn.agent, turn_only=True, seen=self._turn.seen)).new_input

    async def tool_result(
        self,
        call: PendingCall,
        result: Any,
        *,
        is_error: bool = False,
        fresh_for: times.Duration | None = None,
        resource: str | None = None,
        pin: bool = False,
    ) -> int:
        """Appends a call's result, in the shape of the provider that made the call. What is not text goes as JSON."""
        if not isinstance(call, PendingCall):
            raise InvalidInputError(f"call must be one of pending_calls(), not {type(call).__name__}")
        message = formats.tool_result(call.format, call.id, call.name, result, is_error=is_error)
        entry = entries.Entry(message, format=call.format, fresh_for=fresh_for, resource=resource, pin=pin)
        [event] = entries.to_events(entry)
        event.message.call_key = call.key
        return await self._send([event])

    async def summarize(self, text: str, *, through: int, id: str | None = None) -> int:
        """Has contexts show `text` in place of the messages up to the `seq` in `through`. The log keeps them.

        Raises `ConflictError` if any of those has been rolled back since.
        """
        summary = Summary(through_seq=whole(through, "through", least=1))
        return await self._send([pb.Event(id=entries.event_id(id), json=exactjson.dumps(text), summary=summary)])

    def _agent(self, agent: str | None) -> str:
        return self._turn.agent if agent is None else text(agent, "agent")

    async def _standing(self, agent: str, **fields: Any) -> ResumeResponse:
        handle = self._handle
        request = ResumeRequest(**handle.names(), known_head=handle.known_head, agent=agent, **fields)
        return await handle.rpc.call(request, ResumeResponse)

    async def _build(self, request: BuildContextRequest) -> BuildContextResponse:
        request.known_head = self._handle.known_head
        built = await self._handle.rpc.call(request, BuildContextResponse)
        self._handle.saw(built.head)
        return built

    async def _build_counted(self, request: BuildContextRequest, counter: Counter) -> tuple[BuildContextResponse, int]:
        """Scales the service's estimate to the counter with previews, and records only once one fits."""
        recording, request.preview = not request.preview, True
        request.token_scale = 0.25  # so generous that nothing is evicted because of the estimate alone
        counts: dict[bytes, int] = {}
        calibrated = False
        for _ in range(_COUNTING_ROUNDS):
            built = await self._build(request)
            if built.request_json not in counts:
                counts[built.request_json] = await _count(counter, exactjson.loads(built.request_json))
            tokens = counts[built.request_json]
            scale = min(max(tokens / built.tokens, 0.001), 1000)
            if tokens > request.budget:
                request.token_scale, request.preview = min(max(scale, request.token_scale) * 1.02, 1000), True
            elif built.boundary and not calibrated:
                request.token_scale = scale
            elif request.preview and recording:
                request.preview = False
            else:
                return built, tokens
            calibrated = True
        raise LimitError(f"no context was found that the counter puts within the budget of {request.budget:,} tokens")

    async def _offer_memories(self, request: BuildContextRequest, timeout: times.Duration) -> str | None:
        """Adds what memory has to the request. Returns what went wrong, if anything did."""
        handle, seconds = self._handle, times.seconds(timeout, "recall_timeout")
        if not handle.user and not handle.agent:
            return "the session has no user or agent whose memories could be recalled"
        standing = await self._standing(request.agent, turn_only=True, with_latest_input=True, format=request.format)
        query, request.recall_ticket = standing.latest_input, standing.recall_ticket
        question = memory_pb2.RecallRequest(
            user=handle.user or "",
            agent=handle.agent or "",
            query=query,
            budget=request.memory_budget,
            standing=True,
            shown_ids=standing.memory_ids,
        )
        try:
            found = await handle.rpc.call(question, memory_pb2.RecallResponse, seconds)
        except PermissionDeniedError:
            raise
        except LorelogError as error:
            return f"built without recall, because memory did not answer: {error}"
        request.outdated_memory_ids.extend(found.outdated_ids)
        request.memories.extend(_offer(memory, handle.incarnation) for memory in found.memories)
        return "memory's search index was not fully available, so something may be missing" if found.partial else None


def _listed(value: object) -> object:
    return list(value) if isinstance(value, tuple) else value


async def _count(counter: Counter, request: dict[str, Any]) -> int:
    """In a thread, since a counter may call a provider."""
    tokens = await asyncio.to_thread(counter, request)
    return whole(await tokens if inspect.isawaitable(tokens) else tokens, "what the counter returns")


def _offer(memory: memory_pb2.Memory, incarnation: str) -> OfferedMemory:
    own = all(source.incarnation == incarnation for source in memory.sources)
    seqs = [source.seq for source in memory.sources] if own else []
    return OfferedMemory(ids=[memory.id], text=_line(memory), source_seqs=seqs)


def _line(memory: memory_pb2.Memory) -> str:
    """Always one line, with any expiry. Facts and episodes say when they were told, since they may no longer hold."""
    title = f"Skill {memory.skill.name}" if memory.skill.name else memory.heading
    line = " ".join((f"{title}: {memory.text}" if title else memory.text).split())
    if memory.expires_us:
        line += f" (holds until {times.from_us(memory.expires_us):%Y-%m-%d %H:%M} UTC)"
    if memory.type in (MEMORY_TYPE_SEMANTIC, MEMORY_TYPE_EPISODIC) and memory.sources and not memory.convention:
        line += f" ({Source.read(memory.sources[-1]).said_at:%b %Y})"
    return f"- {line}"
