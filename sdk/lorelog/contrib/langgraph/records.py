"""From what LangGraph saves to the events that are appended."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from langgraph.checkpoint.base import WRITES_IDX_MAP, ChannelVersions, Checkpoint, CheckpointMetadata
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.constants import START

from lorelog import exactjson
from lorelog.contrib.common import Item
from lorelog.contrib.langgraph import layout
from lorelog.contrib.langgraph.history import History, Saved
from lorelog.contrib.langgraph.layout import Record
from lorelog.contrib.langgraph.values import Encoder, Tree, decode, is_summary
from lorelog.entries import Data, Entry

_LARGEST_RESTATED = 1024
"""A segment repeats an unchanged value up to this many bytes, and refers back to a larger one."""


class Change(Protocol):
    """Its record depends on the history that it follows, so it is built again if another writer came first."""

    def to_record(self, draft: "Draft") -> Record: ...


@dataclass(frozen=True, slots=True)
class Planned:
    """An event to append, with the JSON of its message or record. A mark has none."""

    item: Item
    json: bytes = b""

    def add_to(self, history: History, seq: int) -> None:
        if isinstance(self.item, Entry):
            history.add_message(self.json, seq)
        elif self.json:
            history.contents.complete.add(history.records)
            history.add_record(self.json, seq)
        else:
            history.add_mark(seq)


class Draft:
    """The events that follow a history for some changes: each one's new messages, and then its record."""

    def __init__(self, history: History, serde: SerializerProtocol, changes: Iterable[Change]) -> None:
        self.history, self.serde = history, serde
        self.encoder = Encoder(serde, history.contents.numbers, history.messages)
        self.events: list[Planned] = []
        self.rewritten: set[tuple[str, str]] = set()
        """The checkpoints that this draft puts, which are no longer as the history has them."""
        self.segment, self._window = history.segment, history.window
        if history.segment_bytes >= layout.SEGMENT_BYTES:
            self.segment, self._window = history.next_mark(), b""
            self.events.append(Planned(self.segment.to_data()))
        for change in changes:
            self._add(change)

    def starts_from(self, namespace: str, id: str | None) -> Saved | None:
        """The checkpoint that a change follows. Its messages must be known, or they would be stored again."""
        if saved := self.history.find(namespace, id) if id and (namespace, id) not in self.rewritten else None:
            self.history.require([saved])
        return saved

    def _add(self, change: Change) -> None:
        known = len(self.encoder.new)
        record = change.to_record(self)
        namespace, json = record.get("namespace", ""), exactjson.dumps(record, "the checkpoint")
        self.events += (Planned(_entry(new, in_subgraph=bool(namespace)), new) for new in self.encoder.new[known:])
        data = Data(layout.FRAMEWORK, layout.key_of(namespace), layout.pack(json, self._window))
        self.events.append(Planned(data, json))
        self._window = layout.slide(self._window, json)


def _entry(json: bytes, *, in_subgraph: bool) -> Entry:
    """What a person says enters at the root graph, so a subgraph's own prompts give no memories."""
    message = exactjson.loads(json)
    as_person = message.get("type") == "human" or message.get("role") == "user"
    return Entry(message, synthetic=as_person and (in_subgraph or is_summary(message)))


@dataclass(frozen=True, slots=True)
class Put:
    namespace: str
    parent: str | None
    checkpoint: Checkpoint
    metadata: CheckpointMetadata
    new_versions: ChannelVersions

    def to_record(self, draft: Draft) -> Record:
        given, encode = self.checkpoint, draft.encoder.encode
        inherits: list[str] = []
        values: dict[str, Tree] = {}
        if parent := draft.starts_from(self.namespace, self.parent):
            if parent.number >= draft.segment.records:
                inherits = self._unchanged(parent, draft)
            else:
                values = {name: _carried_over(parent, name) for name in self._unchanged(parent, draft)}
        for name, value in given["channel_values"].items():
            if name not in inherits and name not in values:
                values[name] = encode(value, is_state=name != START)
        draft.rewritten.add((self.namespace, given["id"]))
        return {
            "is": "checkpoint",
            "namespace": self.namespace,
            "id": given["id"],
            "parent": self.parent,
            "fields": encode({key: value for key, value in given.items() if key not in ("id", "channel_values")}),
            "metadata": encode(self.metadata),
            "inherits": inherits,
            "values": values,
        }

    def _unchanged(self, parent: Saved, draft: Draft) -> list[str]:
        versions = self.checkpoint["channel_versions"]
        earlier = decode(parent.fields, draft.serde, draft.history.contents)["channel_versions"]
        kept = (name for name in parent.values if name in versions and name not in self.new_versions)
        return [name for name in kept if versions[name] == earlier.get(name)]


def _carried_over(parent: Saved, channel: str) -> Tree:
    tree = parent.values[channel]
    return tree if len(exactjson.dumps(tree)) <= _LARGEST_RESTATED else ["held", parent.number, channel]


@dataclass(frozen=True, slots=True)
class PutWrites:
    namespace: str
    id: str
    task: str
    path: str
    writes: Sequence[tuple[str, Any]]

    def to_record(self, draft: Draft) -> Record:
        draft.starts_from(self.namespace, self.id)
        return {
            "is": "writes",
            "namespace": self.namespace,
            "id": self.id,
            "task": self.task,
            "path": self.path,
            "writes": [
                [WRITES_IDX_MAP.get(name, at), name, draft.encoder.encode(value)]
                for at, (name, value) in enumerate(self.writes)
            ],
        }


@dataclass(frozen=True, slots=True)
class Drop:
    doomed: Sequence[Saved]

    def to_record(self, draft: Draft) -> Record:
        """It is appended alone."""
        return {"is": "drop", "checkpoints": [[saved.namespace, saved.id] for saved in self.doomed]}
