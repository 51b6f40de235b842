"""Session ids for the frameworks' own ids, which may be any text. Two different names never get the same id."""

import hashlib
import re

from lorelog.errors import InvalidInputError

_RESERVED = re.compile("[%/~\x00-\x1f\ud800-\udfff]")
_ESCAPED = re.compile("%[0-7][0-9A-F]|%ED%[AB][0-9A-F]%[89AB][0-9A-F]")
_EMPTY = "%"
_SHORTENED = "%%"
_LONGEST_PART = 160
"""In bytes, so that three parts and a prefix fit in an id."""


def session_id(*parts: str) -> str:
    return "/".join(map(_part, parts))


def prefix(*parts: str) -> str:
    """How the ids of all names that begin with these parts start."""
    return session_id(*parts) + "/"


def is_shortened(id: str) -> bool:
    return _SHORTENED in id


def parts_of(id: str) -> list[str]:
    """The name behind an id that is not shortened."""
    return ["" if part == _EMPTY else _ESCAPED.sub(_unescaped, part) for part in id.split("/")]


def _unescaped(found: re.Match[str]) -> str:
    return bytes.fromhex(found[0].replace("%", "")).decode(errors="surrogatepass")


def _part(name: object) -> str:
    if not isinstance(name, str):
        raise InvalidInputError(f"an id must be a string, not {name!r}")
    escaped = _RESERVED.sub(lambda found: "%" + found[0].encode(errors="surrogatepass").hex("%").upper(), name)
    if len(encoded := escaped.encode()) <= _LONGEST_PART:
        return escaped or _EMPTY
    return encoded[:100].decode(errors="ignore") + _SHORTENED + hashlib.sha256(encoded).hexdigest()[:40]
