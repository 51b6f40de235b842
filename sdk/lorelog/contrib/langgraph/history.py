"""A thread's checkpoints, as a fold over its session's events.

A record is one checkpoint, one task's writes, or a list of checkpoints that are dropped. It is stored as JSON that is
deflated against the records before it, which it mostly repeats.
"""

import base64
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from langgraph.checkpoint.base import writes_sort_key

from lorelog import exactjson
from lorelog.contrib.langgraph.values import Tree
from lorelog.errors import SetupError
from lorelog.events import Event

FRAMEWORK = "langgraph"
FORMAT = "1"
"""The key of every record."""

_WINDOW_BITS = 13
_WINDOW = 1 << _WINDOW_BITS

Record = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Saved:
    """A checkpoint."""

    namespace: str
    id: str
    parent: str | None
    fields: Tree
    metadata: Tree
    values: dict[str, Tree]
    follows: int
    """The `seq` of the record before it."""


@dataclass(frozen=True, slots=True)
class Write:
    task: str
    path: str
    index: int
    channel: str
    value: Tree


class History:
    def __init__(self) -> None:
        self.messages: list[bytes] = []
        self.numbers: dict[bytes, list[int]] = {}
        """Where in `messages` each one stands, unless it was rolled back."""
        self.checkpoints: dict[str, dict[str, Saved]] = {}
        """By namespace and id."""
        self.head = 0
        self.size = _WINDOW
        self._writes: dict[tuple[str, str], dict[tuple[str, int], Write]] = {}
        self._seqs: list[int] = []
        self._window = b""
        self._last_record = 1

    def apply(self, event: Event) -> None:
        raw = event.raw
        if event.kind == "message":
            self.add_message(raw.json, event.seq)
        elif event.kind == "rollback":
            self._roll_back(raw.rollback.to_seq)
        elif raw.framework.framework == FRAMEWORK:
            if raw.framework.key != FORMAT:
                raise SetupError(f"this thread is in format {raw.framework.key}, which needs a newer lorelog")
            inflater = zlib.decompressobj(-_WINDOW_BITS, self._window)
            self.add_record(inflater.decompress(base64.b64decode(event.data)), event.seq)
        self.head = event.seq

    def packed(self, json: bytes) -> str:
        """A record as it is stored, if it is the next one."""
        deflater = zlib.compressobj(wbits=-_WINDOW_BITS, zdict=self._window)
        return base64.b64encode(deflater.compress(json) + deflater.flush()).decode()

    def add_message(self, json: bytes, seq: int) -> None:
        self.numbers.setdefault(json, []).append(len(self.messages))
        self.messages.append(json)
        self._seqs.append(seq)
        self.head, self.size = seq, self.size + len(json)

    def add_record(self, json: bytes, seq: int) -> None:
        record = exactjson.loads(json)
        match record["is"]:
            case "checkpoint":
                self._add_checkpoint(record)
            case "writes":
                self._add_writes(record)
            case "drop":
                for namespace, id in record["checkpoints"]:
                    self.checkpoints.get(namespace, {}).pop(id, None)
                    self._writes.pop((namespace, id), None)
        self._window = (self._window + json[-_WINDOW:])[-_WINDOW:]
        self.head = self._last_record = seq
        self.size += len(json)

    def _add_checkpoint(self, record: Record) -> None:
        namespace, id, parent = record["namespace"], record["id"], record["parent"]
        saved = self.checkpoints.setdefault(namespace, {})
        values = {channel: saved[parent].values[channel] for channel in record["inherits"]} | record["values"]
        saved[id] = Saved(namespace, id, parent, record["fields"], record["metadata"], values, self._last_record)

    def _add_writes(self, record: Record) -> None:
        """A task's first writes stand. Its errors, interrupts and resumptions, below index 0, replace earlier ones."""
        task, writes = record["task"], self._writes.setdefault((record["namespace"], record["id"]), {})
        for index, channel, value in record["writes"]:
            if index < 0 or (task, index) not in writes:
                writes[task, index] = Write(task, record["path"], index, channel, value)

    def _roll_back(self, to_seq: int) -> None:
        """Checkpoints can still read a hidden message, but if it is said again it must be appended again."""
        for number in reversed(range(len(self.messages))):
            if self._seqs[number] <= to_seq:
                break
            if number in (numbers := self.numbers[self.messages[number]]):
                numbers.remove(number)

    def find(self, namespace: str, id: str | None) -> Saved | None:
        """Without an id, the latest."""
        saved = self.checkpoints.get(namespace, {})
        return saved.get(id or max(saved, default=""))

    def all(self) -> list[Saved]:
        return [saved for each in self.checkpoints.values() for saved in each.values()]

    def ancestors(self, saved: Saved) -> Iterator[Saved]:
        siblings, seen = self.checkpoints[saved.namespace], {saved.id}
        while saved.parent in siblings and saved.parent not in seen:
            saved = siblings[saved.parent]
            seen.add(saved.id)
            yield saved

    def writes(self, saved: Saved) -> list[Write]:
        """In the order in which a run applies them."""
        writes = self._writes.get((saved.namespace, saved.id), {}).values()
        return sorted(writes, key=lambda write: writes_sort_key(write.path, write.task, write.index))
