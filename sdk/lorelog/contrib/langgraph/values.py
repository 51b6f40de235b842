"""A graph's values as JSON trees in which each message is a number: its place among the session's messages.

Scalars and objects stand for themselves. An array begins with a tag:

    ["list", item, ...]             an item may be ["run", first, count], for consecutive messages
    ["message", number]
    ["short", role, number]         a dict of role, content and id, stored as the message that LangGraph makes of it
    ["held", number, channel]       a large value, unchanged since the checkpoint in the record with this number
    ["snapshot", value]             a delta channel's snapshot
    ["send", node, argument]
    ["serde", type, base64]         anything else, as LangGraph's serializer writes it
"""

import base64
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ChatMessage,
    FunctionMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.serde.types import _DeltaSnapshot
from langgraph.types import Send

from lorelog import exactjson
from lorelog.contrib.langgraph.contents import Contents
from lorelog.contrib.models import restored
from lorelog.errors import InvalidInputError, LimitError

Tree = Any

_CLASSES: dict[str, type[BaseMessage]] = {
    kind.model_fields["type"].default: kind
    for kind in (HumanMessage, AIMessage, SystemMessage, ToolMessage, ChatMessage, FunctionMessage)
}
_MESSAGE_CLASSES = frozenset(_CLASSES.values())
_FIELDS = {kind: frozenset(kind.model_fields) for kind in _MESSAGE_CLASSES}
_SCALARS = frozenset({str, int, bool, type(None)})
_ROLES = ("user", "assistant", "system", "developer", "tool")
_SHORT_FORMS = {
    role: _CLASSES[kind](content="").__dict__
    for role, kind in {"user": "human", "human": "human", "assistant": "ai", "ai": "ai", "system": "system"}.items()
}
"""By role, the fields of the message that LangGraph makes of a short form."""
_SERIALIZED_FIELDS = "lorelog:serde"
"""In a stored message: its fields that JSON cannot hold, such as a tool's artifact."""
_DEEPEST = 64


class Encoder:
    """Encodes the values of one append, and gathers in `new` the messages that the session does not have yet."""

    def __init__(self, serde: SerializerProtocol, numbers: Mapping[bytes, Sequence[int]], count: int) -> None:
        self._serde, self._numbers, self._count = serde, numbers, count
        self._new_numbers: dict[bytes, list[int]] = {}
        self.new: list[bytes] = []

    def encode(self, value: Any, *, is_state: bool = False) -> Tree:
        """In a channel's state, plain dicts count as messages too. In an update they may be about to be converted."""
        if type(self._serde) is not JsonPlusSerializer:  # it may encrypt, so nothing must get past it
            return self._serialized(value)
        if is_state and type(value) is list:
            return self._list(value, _DEEPEST, plain_messages=True)
        return self._tree(value, _DEEPEST)

    def _tree(self, value: Any, depth: int) -> Tree:
        kind = type(value)
        if kind in _SCALARS or (kind is float and math.isfinite(value)):
            return value
        if kind in _MESSAGE_CLASSES:
            return ["message", self._number(self._json(value), set())]
        if _is_short_form(value):
            json = exactjson.dumps(_SHORT_FORMS[value["role"]] | {"content": value["content"], "id": value["id"]})
            return ["short", value["role"], self._number(json, set())]
        if depth:
            if kind is list or kind is tuple:
                return self._list(value, depth)
            if kind is dict and set(map(type, fields := value.copy())) <= {str}:  # a node may be changing it
                return {key: self._tree(item, depth - 1) for key, item in fields.items()}
            if kind is _DeltaSnapshot:
                return ["snapshot", self._tree(value.value, depth - 1)]
            if kind is Send and value.timeout is None:
                return ["send", value.node, self._tree(value.arg, depth - 1)]
        return self._serialized(value)

    def _list(self, items: Iterable[Any], depth: int, *, plain_messages: bool = False) -> Tree:
        tree: list[Tree] = ["list"]
        run: list[Any] = []
        used: set[int] = set()
        for item in items:
            json = self._json(item) if type(item) in _MESSAGE_CLASSES else plain_messages and _plain_json(item)
            if not json:
                tree.append(self._tree(item, depth - 1))
            elif (number := self._number(json, used)) == (run[1] + run[2] if tree[-1] is run else None):
                run[2] += 1
            else:
                tree.append(run := ["run", number, 1])
        return tree

    def _number(self, json: bytes, used: set[int]) -> int:
        """A message that stands twice in one list was said twice."""
        for known in (self._numbers, self._new_numbers):
            for number in known.get(json, ()):
                if number not in used:
                    used.add(number)
                    return number
        used.add(number := self._count + len(self.new))
        self._new_numbers.setdefault(json, []).append(number)
        self.new.append(json)
        return number

    def _json(self, message: BaseMessage) -> bytes:
        fields = message.__dict__ | (message.__pydantic_extra__ or {})
        if json := _exact(fields):
            return json
        odd = {name: self._serialized(value) for name, value in fields.items() if not _exact(value)}
        return exactjson.dumps({name: fields[name] for name in fields if name not in odd} | {_SERIALIZED_FIELDS: odd})

    def _serialized(self, value: Any) -> Tree:
        kind, data = self._serde.dumps_typed(value)
        return ["serde", kind, base64.b64encode(data).decode()]


def _exact(value: Any) -> bytes:
    """Empty for what JSON would change."""
    try:
        return exactjson.dumps(value)
    except (InvalidInputError, LimitError):
        return b""


def _plain_json(item: Any) -> bytes:
    """For a provider's own message, in a graph that does without LangChain's classes."""
    if type(item) is dict and type(item.get("role")) is str and item["role"] in _ROLES and "content" in item:
        return b"" if _class_of(item) or _is_short_form(item) else _exact(item)
    return b""


def _is_short_form(value: Any) -> bool:
    return (
        type(value) is dict
        and value.keys() == {"role", "content", "id"}
        and all(type(field) is str and _exact(field) for field in [*value.values()])
        and value["role"] in _SHORT_FORMS
    )


def _class_of(fields: Mapping[str, Any]) -> type[BaseMessage] | None:
    return _CLASSES.get(kind) if type(kind := fields.get("type")) is str else None


def is_summary(message: Mapping[str, Any]) -> bool:
    """LangChain's middleware writes summaries in a person's role, and marks them with their source."""
    extras = message.get("additional_kwargs")
    return isinstance(extras, dict) and "lc_source" in extras


def decode(tree: Tree, serde: SerializerProtocol, contents: Contents) -> Any:
    """Builds new objects each time, since a graph may change what it is given."""

    def message(json: bytes) -> Any:
        fields = exactjson.loads(json)
        if not (kind := _class_of(fields)):
            return fields
        if odd := fields.pop(_SERIALIZED_FIELDS, None):
            fields |= value(odd)
        if fields.keys() != (names := _FIELDS[kind]):
            return kind.model_construct(**fields)
        return restored(kind, fields, names, extra={})

    def value(node: Tree) -> Any:
        if type(node) in _SCALARS:
            return node
        match node:
            case dict():
                return {key: value(item) for key, item in node.items()}
            case ["list", *items]:
                values: list[Any] = []
                for item in items:
                    if type(item) is list and item[0] == "run":
                        values += map(message, contents.run(item[1], item[2]))
                    else:
                        values.append(value(item))
                return values
            case ["message", number]:
                return message(*contents.run(number, 1))
            case ["short", role, number]:
                fields = exactjson.loads(*contents.run(number, 1))
                return {"role": role, "content": fields["content"], "id": fields["id"]}
            case ["held", holder, channel]:
                return value(contents.held(holder, channel))
            case ["snapshot", inner]:
                return _DeltaSnapshot(value(inner))
            case ["send", to, argument]:
                return Send(to, value(argument))
            case ["serde", kind, data]:
                return serde.loads_typed((kind, base64.b64decode(data)))
        return node

    return value(tree)


def messages_in(trees: Iterable[Tree], contents: Contents) -> set[int]:
    """The numbers of the messages that `decode` would read."""
    runs: set[range] = set()
    waiting = list(trees)
    while waiting:
        match waiting.pop():
            case dict() as fields:
                waiting += fields.values()
            case ["run", first, count]:
                runs.add(range(first, first + count))
            case ["message", number] | ["short", _, number]:
                runs.add(range(number, number + 1))
            case ["held", holder, channel]:
                waiting.append(contents.held(holder, channel))
            case [_, *parts]:
                waiting += parts
    return set().union(*runs)
