"""A thread's checkpoints, as a fold over its session's events from one mark on.

A look-up whose answer could depend on what came before that mark raises `NotReadError`.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from langgraph.checkpoint.base import writes_sort_key

from lorelog import exactjson
from lorelog.contrib.langgraph import layout
from lorelog.contrib.langgraph.contents import Contents, NotReadError
from lorelog.contrib.langgraph.layout import BEGINNING, Mark, Record
from lorelog.contrib.langgraph.values import Tree, messages_in
from lorelog.events import Event

_EMPTY_BYTES = 8 << 10


@dataclass(frozen=True, slots=True)
class Saved:
    """A checkpoint."""

    namespace: str
    id: str
    parent: str | None
    fields: Tree
    metadata: Tree
    values: dict[str, Tree]
    number: int
    """Of its record."""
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
    def __init__(self, start: Mark = BEGINNING, contents: Contents | None = None) -> None:
        self.start = self.segment = start
        """The first mark, and the last."""
        self.is_whole = start == BEGINNING
        self.contents = contents or Contents()
        self.head = start.seq
        self.messages, self.records = start.messages, start.records
        self.window, self.segment_bytes = b"", 0
        self.whole_namespaces: set[str] = set()
        """Those that are known to have no records before the start."""
        self._horizon, self._unkeyed = start.horizon, start.unkeyed
        self._checkpoints: dict[str, dict[str, Saved]] = {}
        self._writes: dict[tuple[str, str], dict[tuple[str, int], Write]] = {}
        self._last_record, self._size = start.seq or 1, _EMPTY_BYTES

    @property
    def size(self) -> int:
        return self._size + self.contents.size

    def next_mark(self) -> Mark:
        return Mark(self.messages, self.records, self._horizon, self._unkeyed)

    def apply(self, event: Event) -> None:
        raw = event.raw
        if event.kind == "message":
            self.add_message(raw.json, event.seq)
        elif event.kind == "rollback":
            self.contents.hide(range(raw.rollback.to_seq + 1, event.seq))
        elif raw.framework.framework == layout.FRAMEWORK:
            layout.require_known(key := raw.framework.key)
            if key == layout.MARK:
                self.add_mark(event.seq)
            else:
                record = self.add_record(layout.unpack(exactjson.loads(raw.json), self.window), event.seq)
                self._unkeyed |= key == layout.FIRST_FORMAT and bool(record.get("namespace"))
        self.head = event.seq

    def add_mark(self, seq: int) -> None:
        self.segment = replace(self.next_mark(), seq=seq)
        self.head, self.window, self.segment_bytes = seq, b"", 0

    def add_message(self, json: bytes, seq: int) -> None:
        self.contents.add_message(self.messages, json, seq)
        self.messages += 1
        self.segment_bytes += len(json)
        self.head = seq

    def add_record(self, json: bytes, seq: int) -> Record:
        record: Record = exactjson.loads(json)
        match record["is"]:
            case "checkpoint":
                self._add_checkpoint(record)
            case "writes":
                self._add_writes(record)
            case "drop":
                for namespace, id in record["checkpoints"]:
                    self._checkpoints.get(namespace, {}).pop(id, None)
                    self._writes.pop((namespace, id), None)
        self._horizon = max(self._horizon, record.get("id", ""))
        self.window = layout.slide(self.window, json)
        self.records += 1
        self.segment_bytes += len(json)
        self._size += len(json)
        self.head = self._last_record = seq
        return record

    def _add_checkpoint(self, record: Record) -> None:
        namespace, id, parent = record["namespace"], record["id"], record["parent"]
        saved = self._checkpoints.setdefault(namespace, {})
        values = {channel: saved[parent].values[channel] for channel in record["inherits"]} | record["values"]
        self.contents.values[self.records] = values
        saved[id] = Saved(
            namespace, id, parent, record["fields"], record["metadata"], values, self.records, self._last_record
        )

    def _add_writes(self, record: Record) -> None:
        """A task's first writes stand. Its errors, interrupts and resumptions, below index 0, replace earlier ones."""
        task, writes = record["task"], self._writes.setdefault((record["namespace"], record["id"]), {})
        for index, channel, value in record["writes"]:
            if index < 0 or (task, index) not in writes:
                writes[task, index] = Write(task, record["path"], index, channel, value)

    def find(self, namespace: str, id: str | None) -> Saved | None:
        """Without an id, the latest."""
        saved = self._checkpoints.get(namespace, {})
        id = id or max(saved, default="")
        if not self._covers(namespace, id):
            raise NotReadError(namespace=namespace)
        return saved.get(id)

    def newest(self, keep: Callable[[Saved], bool] = lambda _: True, limit: int | None = None) -> list[Saved]:
        """The checkpoints of every namespace that pass a test, newest first."""
        if limit is None and not self.is_whole:
            raise NotReadError(everything=True)
        known = (saved for each in self._checkpoints.values() for saved in each.values())
        kept = (saved for saved in known if (self.is_whole or saved.id > self.start.horizon) and keep(saved))
        found = sorted(kept, key=lambda saved: saved.id, reverse=True)[:limit]
        if len(found) != limit and not self.is_whole:
            raise NotReadError
        return found

    def ancestors(self, saved: Saved) -> Iterator[Saved]:
        seen = {saved.id}
        while saved.parent and saved.parent not in seen and (parent := self.find(saved.namespace, saved.parent)):
            seen.add(parent.id)
            yield (saved := parent)

    def writes(self, saved: Saved) -> list[Write]:
        """In the order in which a run applies them."""
        writes = self._writes.get((saved.namespace, saved.id), {}).values()
        return sorted(writes, key=lambda write: writes_sort_key(write.path, write.task, write.index))

    def require(self, checkpoints: Iterable[Saved]) -> None:
        """Raises `NotReadError` unless all that they and their writes refer to is here."""
        if not self.is_whole:
            trees: list[Tree] = []
            numbers = []
            for saved in checkpoints:
                trees += (write.value for write in self.writes(saved))
                if saved.number not in self.contents.complete:
                    trees += saved.fields, saved.metadata, saved.values
                    numbers.append(saved.number)
            self.require_trees(trees)
            self.contents.complete.update(numbers)

    def require_trees(self, trees: Iterable[Tree]) -> None:
        if missing := messages_in(trees, self.contents).difference(self.contents.messages):
            raise NotReadError(messages=missing)

    def _covers(self, namespace: str, id: str) -> bool:
        return self.is_whole or id > self.start.horizon or namespace in self.whole_namespaces
