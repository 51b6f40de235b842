"""Finds files, opens them, and gives each record to the reader that knows its shape."""

import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import IO

from lorelog.formats.view import items, mapping
from lorelog_app.importers import chatgpt, claude_ai, claude_code, documents, exported, messages
from lorelog_app.importers.model import Item, Problem, Record
from lorelog_app.importers.records import read_records

_SUFFIXES = frozenset({".json", ".jsonl", ".ndjson", ".zip"})
_NOT_SEARCHED = frozenset({".git", ".venv", "node_modules", "site-packages", "__MACOSX"})
_CONVERSATIONS = (exported, chatgpt, claude_ai)
_UNREADABLE_MEMBER: tuple[type[Exception], ...] = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
"""The last is for a password."""
with suppress(ImportError):  # some builds of Python lack it
    from lzma import LZMAError

    _UNREADABLE_MEMBER += (LZMAError,)


def read_paths(paths: Iterable[str | os.PathLike[str]]) -> Iterator[Item]:
    """Everything in these files and folders. No file's content makes it raise."""
    for path in find_files(paths):
        yield from read_file(path)


def find_files(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """A file is taken whatever its name. In a folder, names decide. An unreadable folder is given as it is."""
    found: list[Path] = []
    for path in map(Path, paths):
        if not path.is_dir():
            found.append(path)
            continue
        for folder, inner, names in os.walk(path, onerror=lambda error: found.append(Path(error.filename))):
            inner[:] = sorted(set(inner) - _NOT_SEARCHED)
            found.extend(Path(folder, name) for name in sorted(names) if _is_wanted(PurePath(name)))
    return list({os.path.realpath(path): path for path in found}.values())


def _is_wanted(path: PurePath) -> bool:
    return not path.name.startswith("._") and (path.suffix.lower() in _SUFFIXES or documents.is_document(path))


def read_file(path: Path) -> Iterator[Item]:
    try:
        with path.open("rb") as stream:
            if stream.peek(2).startswith(b"PK"):
                yield from _read_archive(stream, str(path))
            else:
                yield from read_stream(stream, str(path))
    except (OSError, zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
        yield Problem(str(path), 0, f"cannot be read: {getattr(error, 'strerror', None) or error}", "failed")


def _read_archive(stream: IO[bytes], path: str) -> Iterator[Item]:
    with zipfile.ZipFile(stream) as archive:
        for name in sorted(archive.namelist()):
            member = PurePath(name)
            if _is_wanted(member) and member.suffix.lower() != ".zip" and _NOT_SEARCHED.isdisjoint(member.parts):
                try:
                    with archive.open(name) as inner:
                        yield from read_stream(inner, f"{path}/{name}")
                except _UNREADABLE_MEMBER as error:
                    yield Problem(f"{path}/{name}", 0, f"cannot be read: {error}", "failed")


def read_stream(stream: IO[bytes], path: str) -> Iterator[Item]:
    if PurePath(path).suffix.lower() == ".md":
        return documents.read(stream, path)
    return _read_json(read_records(stream, path), path)


def _read_json(records: Iterable[Record | Problem], path: str) -> Iterator[Item]:
    chain: list[Record] = []
    loose: list[Record] = []
    unknown: list[int] = []
    conversations = 0
    for record in _unwrapped(records):
        if isinstance(record, Problem):
            yield record
        elif reader := next((reader for reader in _CONVERSATIONS if reader.is_conversation(record.value)), None):
            conversations += 1
            yield from reader.read(record, path)
        elif messages.listed(record.value):
            conversations += 1
            yield from messages.read_conversation(record, path, conversations)
        elif claude_code.is_record(record.value):
            chain.append(claude_code.slim(record))
        elif messages.is_message(record.value):
            loose.append(record)
        else:
            unknown.append(record.line)
    yield from claude_code.read(chain, path)
    yield from messages.read_loose(loose, path)
    if conversations or chain or loose:
        yield from (Problem(path, line, "skipped: not a message or a conversation") for line in unknown)
    elif unknown:
        yield Problem(path, 0, "holds no messages in a shape that lorelog knows", "ignored")


def _unwrapped(records: Iterable[Record | Problem]) -> Iterator[Record | Problem]:
    """Opens a list of conversations, bare or under a key."""
    for record in records:
        if isinstance(record, Problem) or messages.listed(record.value):
            yield record
        elif inner := items(record.value) or items(mapping(record.value).get("conversations")):
            yield from (record._replace(value=value) for value in inner)
        else:
            yield record
