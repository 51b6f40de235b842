"""JSON that comes back as it went in, or is refused with the path of what would not."""

import gc
import json
import math
import re
from collections.abc import Iterable
from typing import Any

import msgspec

from lorelog.errors import InvalidInputError, LimitError

MAX_DEPTH = 256

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode
_PLAIN = frozenset({str, bool, type(None)})
_SURROGATE_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")
_LARGEST_INTEGER = 10**4000  # Python refuses to read integers of much greater length


class _Refusal(Exception):
    def __init__(self, why: str) -> None:
        self.why, self.path = why, ""


def dumps(value: object, name: str = "value") -> bytes:
    """Encodes a value. `name` begins the path in a refusal."""
    try:
        _check(value, MAX_DEPTH)
        try:
            return _encode(value)
        except UnicodeEncodeError:  # lone surrogates, which only the standard library writes
            _check_surrogates(value)
            return json.dumps(value, separators=(",", ":")).encode()
    except _Refusal as refusal:
        raise InvalidInputError(f"{name}{refusal.path} {refusal.why}, which would not come back the same") from None


def loads(data: bytes) -> Any:
    """Decodes what `dumps` wrote or `parse` accepted."""
    try:
        return _decode(data)
    except msgspec.DecodeError:  # lone surrogates, which only the standard library reads
        return json.loads(data.decode())


def parse(data: bytes, name: str = "value") -> Any:
    """Decodes bytes from outside, refusing what is not JSON or is nested too deeply."""
    try:
        try:
            value = _decode(data)
        except msgspec.DecodeError:
            value = json.loads(data.decode())
            _check(value, MAX_DEPTH)
        else:
            _check_depth(value)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise InvalidInputError(f"{name} is not valid UTF-8 JSON: {error}") from None
    except _Refusal as refusal:
        raise InvalidInputError(f"{name}{refusal.path} {refusal.why}, which JSON cannot hold") from None
    return value


def _too_deep() -> LimitError:
    return LimitError(f"JSON may be nested at most {MAX_DEPTH} deep, and may not contain itself")


def _check_depth(value: Any) -> None:
    """The collector lists what containers hold, a whole level at a time and far faster than a loop could."""
    level = [value]
    for _ in range(MAX_DEPTH):
        if not (level := gc.get_referents(*level)):
            return
    if any(isinstance(item, dict | list) for item in level):
        raise _too_deep()


def _check(value: Any, depth: int) -> None:
    kind = type(value)
    if kind is dict or kind is list:
        if not depth:
            raise _too_deep()
        for key, item in value.items() if kind is dict else enumerate(value):
            if kind is dict and type(key) is not str:
                raise _Refusal(f"has the non-string key {key!r}")
            if type(item) not in _PLAIN:
                try:
                    _check(item, depth - 1)
                except _Refusal as refusal:
                    refusal.path = f"[{key!r}]{refusal.path}"
                    raise
    elif kind is float:
        if not math.isfinite(value):
            raise _Refusal(f"is {value!r}")
    elif kind is int:
        if abs(value) >= _LARGEST_INTEGER:
            raise _Refusal("is an integer of over 4,000 digits")
    elif kind not in _PLAIN:
        raise _Refusal(f"is of type {kind.__name__}")


def _check_surrogates(value: Any) -> None:
    """JSON reads a high surrogate and a low one side by side as a single character."""
    if isinstance(value, str):
        if _SURROGATE_PAIR.search(value):
            raise _Refusal("holds the two halves of a character side by side")
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            try:
                _check_surrogates(key)
                _check_surrogates(item)
            except _Refusal as refusal:
                refusal.path = f"[{key!r}]{refusal.path}"
                raise


def join_text(pieces: Iterable[str]) -> str:
    """Joins pieces of a stream, mending a character whose two UTF-16 halves came in different pieces."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
