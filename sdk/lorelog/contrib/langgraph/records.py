"""Between LangGraph's checkpoints and a thread's records."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
    PendingWrite,
)
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.constants import START

from lorelog.contrib.langgraph.history import History, Record, Saved, Write
from lorelog.contrib.langgraph.values import Encoder, Tree, decode

Build = Callable[[History, Encoder], Record]
"""A record depends on the history that it follows, so it is built again if another writer came first."""


def checkpoint(
    serde: SerializerProtocol,
    namespace: str,
    parent_id: str | None,
    given: Checkpoint,
    metadata: CheckpointMetadata,
    new_versions: ChannelVersions,
) -> Build:
    def build(history: History, encoder: Encoder) -> Record:
        versions, inherits = given["channel_versions"], []
        if parent_id and (parent := history.find(namespace, parent_id)):
            earlier = decode(parent.fields, serde, history.messages)["channel_versions"]
            unchanged = (name for name in parent.values if name in versions and name not in new_versions)
            inherits = [name for name in unchanged if versions[name] == earlier.get(name)]
        changed = ((name, value) for name, value in given["channel_values"].items() if name not in inherits)
        return {
            "is": "checkpoint",
            "namespace": namespace,
            "id": given["id"],
            "parent": parent_id,
            "fields": encoder.encode(
                {key: value for key, value in given.items() if key not in ("id", "channel_values")}
            ),
            "metadata": encoder.encode(metadata),
            "inherits": inherits,
            "values": {name: encoder.encode(value, is_state=name != START) for name, value in changed},
        }

    return build


def writes(namespace: str, id: str, task: str, path: str, given: Sequence[tuple[str, Any]]) -> Build:
    return lambda _, encoder: {
        "is": "writes",
        "namespace": namespace,
        "id": id,
        "task": task,
        "path": path,
        "writes": [
            [WRITES_IDX_MAP.get(name, at), name, encoder.encode(value)] for at, (name, value) in enumerate(given)
        ],
    }


def drop(doomed: Iterable[Saved]) -> Build:
    record = {"is": "drop", "checkpoints": [[saved.namespace, saved.id] for saved in doomed]}
    return lambda *_: record


def config_of(thread_id: Any, namespace: str, id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread_id, "checkpoint_ns": namespace, "checkpoint_id": id}}


@dataclass(frozen=True, slots=True)
class Reader:
    history: History
    serde: SerializerProtocol
    thread_id: Any = None

    def decode(self, tree: Tree) -> Any:
        return decode(tree, self.serde, self.history.messages)

    def to_tuple(self, saved: Saved) -> CheckpointTuple:
        return CheckpointTuple(
            config_of(self.thread_id, saved.namespace, saved.id),
            self.decode(saved.fields) | {"id": saved.id, "channel_values": self.decode(saved.values)},
            self.decode(saved.metadata),
            config_of(self.thread_id, saved.namespace, saved.parent) if saved.parent else None,
            self._pending(self.history.writes(saved)),
        )

    def matches(self, saved: Saved, wanted: Mapping[str, Any]) -> bool:
        metadata = self.decode(saved.metadata)
        return all(metadata.get(key) == value for key, value in wanted.items())

    def deltas(self, saved: Saved | None, channel: str) -> DeltaChannelHistory:
        path = self._back_to_value(saved, channel) if saved else []
        written = (write for step in reversed(path) for write in self.history.writes(step) if write.channel == channel)
        found: DeltaChannelHistory = {"writes": self._pending(written)}
        if path and channel in path[-1].values:
            found["seed"] = self.decode(path[-1].values[channel])
        return found

    def superseded(self) -> list[Saved]:
        """All but each namespace's latest checkpoint, and what its delta channels are rebuilt from."""
        needed = set()
        for namespace in self.history.checkpoints:
            if latest := self.history.find(namespace, None):
                needed.add((namespace, latest.id))
                for channel in self.decode(latest.metadata).get("counters_since_delta_snapshot") or ():
                    if channel not in latest.values:
                        needed.update((namespace, saved.id) for saved in self._back_to_value(latest, channel))
        return [saved for saved in self.history.all() if (saved.namespace, saved.id) not in needed]

    def _back_to_value(self, saved: Saved, channel: str) -> list[Saved]:
        """Its ancestors, as far as the nearest that holds the channel's value."""
        path = []
        for ancestor in self.history.ancestors(saved):
            path.append(ancestor)
            if channel in ancestor.values:
                break
        return path

    def _pending(self, stored: Iterable[Write]) -> list[PendingWrite]:
        return [(write.task, write.channel, self.decode(write.value)) for write in stored]
