"""Claude Code's transcripts.

Records name their parents, but not every fork in that tree is a branch of the conversation: one reply is spread over
several records, and the results of its calls hang from whichever of them made the call. So a reply and its results are
first gathered into one node. What still forks after that was rewound.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

from lorelog import formats
from lorelog.formats.view import mapping, string
from lorelog_app.importers import harness
from lorelog_app.importers.model import ROOT, Json, Problem, Record, Transcript, Turn, moment
from lorelog_app.importers.trees import parents_first

AGENT = "claude-code"
_BESIDE_THE_CHAIN = frozenset({"leafUuid", "sessionId", "snapshot"})
_WRITTEN_BY_HARNESS = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isSidechain")


def is_record(value: object) -> bool:
    fields = mapping(value)
    if "type" not in fields or "role" in fields:
        return False
    return "parentUuid" in fields or fields.keys() >= {"uuid", "message"} or bool(fields.keys() & _BESIDE_THE_CHAIN)


def slim(record: Record) -> Record:
    """Drops the copies of tool output that records carry for display, which can be most of a file."""
    for name in ("toolUseResult", "data", "snapshot"):
        record.value.pop(name, None)
    return record


@dataclass(slots=True)
class _Node:
    parent: int
    turns: list[Turn]


@dataclass(slots=True)
class _Thread:
    """The main conversation, or one sub-agent's."""

    line: int
    subagent: str
    session: str = ""
    nodes: list[_Node] = field(default_factory=list)
    tip: int = ROOT
    replies: dict[str, int] = field(default_factory=dict)
    calls: dict[str, int] = field(default_factory=dict)

    def place(self, turns: list[Turn], reply_id: str, after: int) -> int:
        """Adds one record's turns, and gives the node that the record's children follow."""
        view = formats.read(turns[0].message, "anthropic")
        node = self.replies.get(reply_id)
        if node is not None:
            first = self.nodes[node].turns[0]
            first.message["content"].extend(turns[0].message["content"])
        elif view.results and (node := self.calls.get(view.results[0].call_id)) is not None:
            self.nodes[node].turns.extend(turns)
        else:
            node = len(self.nodes)
            self.nodes.append(_Node(after, turns))
            if reply_id:
                self.replies[reply_id] = node
        self.calls.update((call.id, node) for call in view.calls)
        self.tip = max(node, after)
        return self.tip

    def transcript(self, path: str) -> Transcript:
        name = self.session or PurePath(path).stem
        transcript = Transcript(
            f"{name}-agent-{self.subagent}" if self.subagent else name, path, self.line, agent=AGENT
        )
        transcript.identity = "unique" if self.session else "content"
        ends = {ROOT: ROOT}
        for index, node in enumerate(self.nodes):
            transcript.tip = ends[node.parent]
            for turn in node.turns:
                ends[index] = transcript.add(turn)
        transcript.tip = ends[self.tip]
        return transcript


def read(records: Iterable[Record], path: str) -> Iterator[Transcript | Problem]:
    chain: dict[str, Record] = {}
    skipped: Counter[str] = Counter()
    for record in records:
        uuid = string(record.value.get("uuid"))
        if uuid in chain:
            yield Problem(path, record.line, f"skipped: a duplicate of the uuid on line {chain[uuid].line}")
        elif uuid or "message" in record.value:
            chain[uuid or f"line {record.line}.{len(chain)}"] = record
        else:
            skipped[string(record.value["type"])] += 1

    threads: dict[tuple[str, str], _Thread] = {}
    places: dict[str, tuple[_Thread, int]] = {}
    parents = {uuid: _parent(record.value) for uuid, record in chain.items()}
    for uuid in parents_first(parents):
        line, fields, _ = chain[uuid]
        parent, session = parents[uuid], string(fields.get("sessionId"))
        thread, after = places.get(parent, (None, ROOT))
        if thread is None or bool(thread.subagent) != bool(fields.get("isSidechain")):
            subagent = (string(fields.get("agentId")) or uuid) if fields.get("isSidechain") else ""
            thread = threads.setdefault((session, subagent), _Thread(line, subagent))
            after = thread.tip
            if parent and parent not in places and "logicalParentUuid" not in fields:
                yield Problem(path, line, f"a gap: its parent {parent} is missing, so it follows the record before it")
        thread.session = session or thread.session  # a resumed session starts with copies that bear the old id
        if turns := _turns(fields, line):
            reply_id = string(fields["message"].get("id")) if turns[0].message["role"] == "assistant" else ""
            after = thread.place(turns, reply_id, after)
        elif fields["type"] in ("user", "assistant") or "role" in mapping(fields.get("message")):
            yield Problem(path, line, "skipped: not a whole message of the user or the assistant")
        else:
            skipped[string(fields["type"])] += 1
        places[uuid] = thread, after

    for thread in threads.values():
        if thread.nodes:
            transcript = thread.transcript(path)
            transcript.skipped, skipped = skipped, Counter()
            yield transcript


def _parent(fields: Json) -> str:
    """A compaction cuts the chain, but names what came before it."""
    return string(fields.get("parentUuid")) or string(fields.get("logicalParentUuid"))


def _turns(fields: Json, line: int) -> list[Turn]:
    message, attachment = mapping(fields.get("message")), mapping(fields.get("attachment"))
    role: Any = fields["type"]
    content = message.get("content")
    injected = any(map(fields.get, _WRITTEN_BY_HARNESS))
    if attachment.get("type") == "queued_command":  # typed while the agent was working
        role, content = "user", attachment.get("prompt")
        injected = injected or attachment.get("commandMode", "prompt") != "prompt"
    if role not in ("user", "assistant") or not isinstance(content, str | list):
        return []
    turn = Turn({}, line, "anthropic", moment(fields.get("timestamp")))
    if role == "assistant":
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else list(content)
        reply = {"role": role, "content": blocks}
        return [replace(turn, message=reply, synthetic=message.get("model") == "<synthetic>")]
    turns = []
    for run, tagged in harness.split(content):
        said = {"role": role, "content": run}
        is_output = formats.read(said, "anthropic").role == "tool"
        turns.append(replace(turn, message=said, synthetic=(injected or tagged) and not is_output))
    return turns
