"""From a thread's history to what LangGraph loads."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple, DeltaChannelHistory, PendingWrite
from langgraph.checkpoint.serde.base import SerializerProtocol

from lorelog.contrib.langgraph.history import History, Saved, Write
from lorelog.contrib.langgraph.values import Tree, decode


def config_of(thread_id: Any, namespace: str, id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread_id, "checkpoint_ns": namespace, "checkpoint_id": id}}


@dataclass(frozen=True, slots=True)
class Found:
    """A checkpoint with all that it needs at hand, so that it can be decoded later."""

    reader: "Reader"
    saved: Saved
    writes: list[Write]

    def to_tuple(self) -> CheckpointTuple:
        reader, saved = self.reader, self.saved
        return CheckpointTuple(
            config_of(reader.thread_id, saved.namespace, saved.id),
            reader.decode(saved.fields) | {"id": saved.id, "channel_values": reader.decode(saved.values)},
            reader.decode(saved.metadata),
            config_of(reader.thread_id, saved.namespace, saved.parent) if saved.parent else None,
            reader.pending(self.writes),
        )


@dataclass(frozen=True, slots=True)
class Reader:
    history: History
    serde: SerializerProtocol
    thread_id: Any = None

    def decode(self, tree: Tree) -> Any:
        return decode(tree, self.serde, self.history.contents)

    def pending(self, stored: Iterable[Write]) -> list[PendingWrite]:
        return [(write.task, write.channel, self.decode(write.value)) for write in stored]

    def found(self, checkpoints: list[Saved]) -> list[Found]:
        self.history.require(checkpoints)
        return [Found(self, saved, self.history.writes(saved)) for saved in checkpoints]

    def matches(self, saved: Saved, wanted: Mapping[str, Any]) -> bool:
        metadata = self.decode(saved.metadata)
        return all(metadata.get(key) == value for key, value in wanted.items())

    def deltas(self, saved: Saved | None, channel: str) -> DeltaChannelHistory:
        path = self._back_to_value(saved, channel) if saved else []
        written = [write for step in reversed(path) for write in self.history.writes(step) if write.channel == channel]
        seeds = [step.values[channel] for step in path[-1:] if channel in step.values]
        self.history.require_trees([*seeds, *(write.value for write in written)])
        found: DeltaChannelHistory = {"writes": self.pending(written)}
        for seed in seeds:
            found["seed"] = self.decode(seed)
        return found

    def sources(self, saved: Saved) -> list[Saved]:
        """The checkpoint, and the ancestors that its delta channels are rebuilt from."""
        channels = self.decode(saved.metadata).get("counters_since_delta_snapshot") or ()
        paths = (self._back_to_value(saved, channel) for channel in channels if channel not in saved.values)
        return [saved, *max(paths, key=len, default=[])]

    def superseded(self) -> list[Saved]:
        """All but the sources of each namespace's latest checkpoint."""
        every = self.history.newest()
        latest = {saved.namespace: saved for saved in reversed(every)}.values()
        needed = {source.number for saved in latest for source in self.sources(saved)}
        return [saved for saved in every if saved.number not in needed]

    def _back_to_value(self, saved: Saved, channel: str) -> list[Saved]:
        """Its ancestors, as far as the nearest that holds the channel's value."""
        path = []
        for ancestor in self.history.ancestors(saved):
            path.append(ancestor)
            if channel in ancestor.values:
                break
        return path
