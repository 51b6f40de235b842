"""Which process runs each component of a folder, and how the others reach it."""

import os
import sqlite3
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from lorelog.errors import SetupError


@dataclass(frozen=True)
class Contact:
    address: str
    secret: str = field(repr=False)


def prepare(folder: Path) -> Path:
    folder = folder.expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(f"cannot use {folder} as a data folder: {error.strerror}") from None
    return folder


class Ownership:
    """An OS lock, so it ends with its process. SQLite takes it: that works everywhere, and no child inherits it."""

    def __init__(self, lock: sqlite3.Connection, contact_file: Path) -> None:
        self._lock, self._contact_file = lock, contact_file
        contact_file.unlink(missing_ok=True)

    def publish(self, contact: Contact) -> None:
        """Writes the contact to a file that only this OS user can read."""
        with tempfile.NamedTemporaryFile(dir=self._contact_file.parent, delete=False) as file:
            file.write(msgspec.json.encode(contact))
        os.replace(file.name, self._contact_file)

    def release(self) -> None:
        self._contact_file.unlink(missing_ok=True)
        self._lock.close()


def take(folder: Path, component: str) -> Ownership | None:
    """None if another process has it."""
    try:
        lock = sqlite3.connect(folder / f"{component}.lock", timeout=0, isolation_level=None, check_same_thread=False)
    except sqlite3.OperationalError as error:
        raise SetupError(f"cannot write to the folder {folder}: {error}") from None
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN IMMEDIATE;")
    except sqlite3.OperationalError as error:
        lock.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            return None
        raise SetupError(f"cannot lock the folder {folder}: {error}") from None
    return Ownership(lock, folder / f"{component}.contact")


def contact_of(folder: Path, component: str) -> Contact | None:
    """None while its owner is starting, or if it has none."""
    try:
        return msgspec.json.decode((folder / f"{component}.contact").read_bytes(), type=Contact)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
    except PermissionError:
        raise SetupError(f"{folder} is open in a process of another OS user") from None
