"""Cuts a stream of JSON or JSON Lines into records, one in memory at a time. Damage costs only the record it is in."""

import codecs
import re
from collections.abc import Iterator
from typing import IO

from lorelog import exactjson
from lorelog.errors import LorelogError
from lorelog_app.importers.model import Problem, Record

MAX_RECORD_BYTES = 256 << 20
_CHUNK = 1 << 20
# Everything up to the next bracket outside a string. A string ends with its line, so a lost quote does not spread.
_TO_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"(?:[^"\\\n]++|\\.)*+")*+')
_PLACE = re.compile(r"(?: starting)?(?: at)?: line \d+ column \d+ \(char \d+\)$")  # in the record, not the file
_SEPARATORS = b" \t\r\n,"
_QUOTE, _ARRAY = b'"['

_Piece = tuple[int, bytes, int]
"""A record's line, bytes and array."""


class _TooLarge(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


def read_records(stream: IO[bytes], path: str) -> Iterator[Record | Problem]:
    head = stream.read(_CHUNK).removeprefix(codecs.BOM_UTF8)
    if b"\0" in head[:4]:
        yield Problem(path, 0, "not UTF-8 text. Save it as UTF-8")
        return
    try:
        for line, data, array in _lines(head, stream) if _is_json_lines(head) else _elements(head, stream):
            try:
                yield Record(line, exactjson.parse(data, "the record"), array)
            except LorelogError as error:
                yield Problem(path, line, f"skipped: {_PLACE.sub('', str(error))}")
    except _TooLarge as error:
        limit = f"{MAX_RECORD_BYTES >> 20} MiB"
        yield Problem(path, error.line, f"a record is past the limit of {limit}, so reading stopped here", "failed")


def _is_json_lines(head: bytes) -> bool:
    lines = [line for line in map(bytes.strip, head.splitlines()[:200]) if line]
    if len(lines) < 2:
        return not head.lstrip().startswith(b"[")
    whole = sum(line[0] in b"[{" and line[-1] in b"]}" for line in lines)
    return 2 * whole >= len(lines)


def _lines(head: bytes, stream: IO[bytes]) -> Iterator[_Piece]:
    number = 0
    chunk = head + stream.readline(MAX_RECORD_BYTES)
    while chunk:
        for line in chunk.splitlines():
            number += 1
            if len(line) >= MAX_RECORD_BYTES:
                raise _TooLarge(number)
            if line := line.removeprefix(codecs.BOM_UTF8).strip(_SEPARATORS):
                yield number, line, 0
        chunk = stream.read(_CHUNK) + stream.readline(MAX_RECORD_BYTES)


def _elements(buffer: bytes, stream: IO[bytes]) -> Iterator[_Piece]:
    """Gives each outermost object, and each element of an outermost array."""
    start = position = depth = arrays = 0
    line, in_array, ended = 1, False, False

    def cut(end: int) -> Iterator[_Piece]:
        nonlocal start, line
        piece = buffer[start:end]
        if data := piece.lstrip(_SEPARATORS):
            yield line + piece.count(b"\n", 0, len(piece) - len(data)), data, arrays if in_array else 0
        start, line = end, line + piece.count(b"\n")

    while True:
        found = _TO_BRACKET.match(buffer, position)
        position = found.end() if found else position
        at_end = position == len(buffer)
        if not ended and (at_end or (buffer[position] == _QUOTE and buffer.find(b"\n", position) < 0)):
            if len(buffer) - start >= MAX_RECORD_BYTES:
                raise _TooLarge(line)
            more = stream.read(max(_CHUNK, len(buffer) - start))
            buffer, position, start, ended = buffer[start:] + more, position - start, 0, not more
            continue
        if at_end:
            yield from cut(position)
            if in_array and not depth:
                yield line, b"[", 0  # reported as cut short
            return
        mark = buffer[position]
        position += 1
        if mark == _QUOTE:  # never closed
            position = buffer.find(b"\n", position) + 1 or len(buffer)
        elif depth:
            depth += 1 if mark in b"[{" else -1
            if not depth:
                yield from cut(position)
        else:
            yield from cut(position - 1)
            if mark == _ARRAY and not in_array:
                start, in_array, arrays = position, True, arrays + 1
            elif mark in b"[{":
                depth = 1
            elif mark in b"]" and in_array:
                start, in_array = position, False
