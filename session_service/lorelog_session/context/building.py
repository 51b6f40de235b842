"""BuildContext: extends the recorded context where it can, and makes a boundary where it must."""

import hashlib
import math
from itertools import chain
from typing import Any

import msgspec

from lorelog import exactjson
from lorelog.errors import InvalidInputError, LimitError
from lorelog.formats import tokens
from lorelog.formats.shapes import shape_of
from lorelog.formats.shapes.base import scrubbed
from lorelog.v1 import context_events_pb2 as pb
from lorelog.v1.context_events_pb2 import ContextBoundary, ContextLayout, ContextNote
from lorelog.v1.context_pb2 import BuildContextRequest, BuildContextResponse
from lorelog.v1.events_pb2 import Event
from lorelog_common.limits import MIB
from lorelog_session import tags
from lorelog_session.cache import Cache
from lorelog_session.context import scanning
from lorelog_session.context.additions import INPUTS, Additions
from lorelog_session.context.arranging import Arrangement
from lorelog_session.context.planning import Plan, Planner
from lorelog_session.context.recorded import Recorded, latest_summary, recorded
from lorelog_session.context.rendering import Block, Renderer, cost, of_kind
from lorelog_session.context.transcript import Transcript
from lorelog_session.history import History, latest

_NEARLY_FULL = 0.8
"""Past this share, a context with signed reasoning is shrunk between turns, so as not to run out inside a round."""
_MUCH_LARGER = 1.25
_PLACEMENT_BYTES = 1300
"""About what Python adds to the text of each message."""
_cache = Cache[Recorded](64 * MIB)


def build(history: History, request: BuildContextRequest, now_us: int) -> tuple[BuildContextResponse, list[Event]]:
    """The context, and the events that record it. They are to be numbered from the head on."""
    return _Build(history, request, now_us).run()


def quoted_memories(transcript: Transcript, format: str) -> list[str]:
    """The ids of those in the agent's recorded context."""
    history, tag = transcript.history, tags.layouts(transcript.agent, shape_of(format).format)
    context = recorded(history, tag, _cache.take(history, tag))
    _keep(history, tag, context)
    return context.memory_ids(transcript)


def _keep(history: History, tag: str, context: Recorded) -> None:
    _cache.keep(history, tag, context, context.text_bytes + _PLACEMENT_BYTES * (len(context.placements) + 1))


class _Build:
    def __init__(self, history: History, request: BuildContextRequest, now_us: int) -> None:
        if not request.budget:
            raise InvalidInputError("budget must be a positive number of tokens")
        if not (request.token_scale == 0 or 0.001 <= request.token_scale <= 1000):
            raise InvalidInputError(f"token_scale must be between 0.001 and 1,000, not {request.token_scale}")
        self._history, self._request = history, request
        self._shape = shape_of(request.format or "openai")
        self._transcript = transcript = Transcript(history, request.agent)
        self._renderer = Renderer(transcript, self._shape)
        self._additions = Additions(self._renderer, request, now_us)

        opening = transcript.opening()
        self._start = opening[-1].seq if opening else 0
        system = _parsed(request.system_json, "system", (str, list), "a string or a list of blocks")
        tools = _parsed(request.tools_json, "tools", (list,), "a list")
        self._prompt = self._shape.prompt(system, [transcript.read(event) for event in opening], tools or [])
        self._prompt_hash = hashlib.blake2b(_encoded(self._prompt), digest_size=16).digest()
        self._prompt_tokens = tokens.of_value(self._prompt)
        self._room = int(request.budget / (request.token_scale or 1)) - self._prompt_tokens

        self._tag = tags.layouts(transcript.agent, self._shape.format)
        self._before = recorded(history, self._tag, _cache.take(history, self._tag))

    def run(self) -> tuple[BuildContextResponse, list[Event]]:
        before = self._before
        rolled_back = bool(
            next(self._history.tagged(tags.ROLLBACK, after=before.seq), None) and latest(self._history, self._tag)
        )
        reason = self._why_void() if before.seq else "rollback" if rolled_back else ""
        if reason or not before.seq:
            planner = self._planner()
            if plan := planner.whole(first=not before.seq):
                return self._answer(plan, reason)
            return self._answer(self._evicting(planner), reason or "eviction")

        replay = before.replay(self._renderer)
        extension = self._extension(replay)
        if (fresh := self._instead_of(replay, extension)) and fresh[0].placements != before.placements:
            return self._answer(*fresh)
        extension = extension or Plan([], [])
        whole = Plan([replay, *extension.blocks], [*before.omissions, *extension.omissions])
        if rolled_back:
            return self._answer(whole, "rollback")
        response, events = self._answer(whole, "", extension)
        before.text_bytes = len(response.request_json)
        _keep(self._history, self._tag, before)
        return response, events

    def _why_void(self) -> str:
        """Why the recorded context may not be sent again, if it may not."""
        before, additions = self._before, self._additions
        if any(note.HasField("redacted") for note in additions.events(before.of(pb.PLACEMENT_KIND_MEMORIES))):
            return "erasure"
        names = {event.state.name for event in additions.events(before.of(pb.PLACEMENT_KIND_SLOT))}
        if any(map(additions.is_private, names)):
            return "privacy"
        return "prompt" if before.prompt_hash != self._prompt_hash else ""

    def _why_outdated(self) -> str:
        """Why it should be replaced as soon as that voids no reasoning in use, if it should."""
        before, summary = self._before, latest_summary(self._history)
        if summary and all(shown.seq != summary.seq for shown in before.of(pb.PLACEMENT_KIND_SUMMARY)):
            return "summary"
        outdated = set(self._request.outdated_memory_ids)
        return "memory" if outdated and not outdated.isdisjoint(before.memory_ids(self._transcript)) else ""

    def _extension(self, replay: Block) -> Plan | None:
        """What is new since the recorded context, or None if that does not fit."""
        before, additions, room = self._before, self._additions, self._room - replay.tokens
        window = scanning.newest(self._transcript, after=max(before.through, self._start), room=room)
        if window.unread:
            return None
        arrangement = Arrangement(self._transcript, window.events, before.awaited(self._renderer))
        pieces = arrangement.pieces(self._renderer, self._answers_this_context)
        blocks = self._renderer.blocks(additions.with_rounds_closed(pieces, before))
        inputs = (placement for kind in INPUTS for placement in (*before.of(kind)[-1:], *of_kind(blocks, kind)))
        input_seq = max((placement.seq for placement in inputs), default=0)
        background = [*additions.slots(before), *additions.time_note(before, blocks)]
        warnings = additions.stale_note(before, before.omissions)
        memories = additions.memories(before, input_seq)
        # Memories are worth an eviction only for new input.
        for offered in [memories] if input_seq > before.through else [memories, []]:
            composed = additions.composed(blocks, [*background, *offered], warnings, extends=True)
            if cost(composed) <= room:
                return Plan(composed, arrangement.omissions)
        return None

    def _answers_this_context(self, reply: Event, comes_first: bool) -> bool:
        if not reply.message.answers:
            return True
        answered = next(self._history.tagged(self._tag, through=reply.message.answers), None)
        return comes_first and answered is not None and answered.seq == self._before.seq

    def _instead_of(self, replay: Block, extension: Plan | None) -> tuple[Plan, str] | None:
        """A fresh plan and its reason, if one is needed or worth a boundary."""
        before = self._before
        if extension and self._additions.in_signed_round(before, extension.placements):
            return None
        if reason := self._why_outdated():
            planner = self._planner()
            return planner.whole(first=False) or self._evicting(planner), reason
        lost = any(o.reason in ("evicted", "shortened") for o in (*before.omissions, *replay.losses))
        if lost and self._request.budget > before.budget:
            planner = self._planner()
            if plan := planner.whole(first=False):
                return plan, "budget"
            if self._request.budget >= before.budget * _MUCH_LARGER:
                return self._evicting(planner), "budget"
        if not extension:
            return self._evicting(self._planner()), "eviction"
        full = replay.tokens + cost(extension.blocks)
        if full > self._room * _NEARLY_FULL and self._starts_a_signed_turn(extension):
            plan = self._evicting(self._planner())
            return (plan, "eviction") if cost(plan.blocks) < full * _NEARLY_FULL else None
        return None

    def _starts_a_signed_turn(self, extension: Plan) -> bool:
        has_input = any(block.kind in INPUTS for block in extension.blocks)
        uses_tools = bool(self._request.tools_json)
        return has_input and uses_tools and self._additions.is_signed(self._before, extension.placements)

    def _planner(self) -> Planner:
        return Planner(self._renderer, self._additions, self._before, self._start, self._room)

    def _evicting(self, planner: Planner) -> Plan:
        plan = planner.evicting()
        if cost(plan.blocks) > self._room:
            required = math.ceil((self._prompt_tokens + cost(plan.blocks)) * (self._request.token_scale or 1))
            raise LimitError(
                f"a budget of {self._request.budget:,} tokens cannot hold the required part of the context (the system "
                f"prompt, tools, pinned messages and newest turn), which takes {required:,}",
                {"required": required},
            )
        return plan

    def _answer(self, whole: Plan, reason: str, added: Plan | None = None) -> tuple[BuildContextResponse, list[Event]]:
        """`added` is the part to record, if not the whole."""
        new = whole if added is None else added
        shown = [] if added is None else self._before.of(pb.PLACEMENT_KIND_MEMORIES)
        notes = self._additions.events([*shown, *of_kind(new.blocks, pb.PLACEMENT_KIND_MEMORIES)])
        events = [Event(note=note.note, json=note.json) for note in notes if note.seq > self._history.head]
        layout = ContextLayout(placements=new.placements, omissions=new.omissions, through_seq=self._history.head)
        if added is None:
            layout.prompt_hash, layout.budget = self._prompt_hash, self._request.budget
        agent, format = self._transcript.agent, self._shape.format
        if reason:
            events.append(Event(boundary=ContextBoundary(agent=agent, format=format, reason=reason, layout=layout)))
        elif new.blocks or new.omissions:
            events.append(Event(note=ContextNote(agent=agent, format=format, layout=layout)))

        messages = [*chain.from_iterable(block.messages for block in whole.blocks)]
        losses = [loss for block in whole.blocks for loss in block.losses]
        dropped = {(o.first, o.last, o.reason, o.detail): o for o in (*whole.omissions, *losses)}
        response = BuildContextResponse(
            request_json=_encoded(self._shape.request(self._prompt, messages)),
            tokens=self._prompt_tokens + cost(whole.blocks),
            dropped=[dropped[key] for key in sorted(dropped)],
            stale=self._additions.stale(whole.omissions),
            boundary=reason,
            memory_ids=[memory_id for note in notes for memory_id in note.note.memory_ids],
        )
        return response, events


def _parsed(data: bytes, name: str, types: tuple[type, ...], wanted: str) -> Any:
    value = exactjson.parse(data, name) if data else None
    if value is not None and not isinstance(value, types):
        raise InvalidInputError(f"{name} must be {wanted}")
    return value


def _encoded(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return msgspec.json.encode(scrubbed(value))
