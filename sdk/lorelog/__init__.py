"""Sessions and memory for AI agent fleets. Start with `connect`, or `lorelog.aio.connect`."""

from lorelog import aio
from lorelog.contexts import Context, Dropped, InDoubt, PendingCall, Resume, Stale
from lorelog.entries import Data, Entry
from lorelog.errors import (
    CompactionFailedError,
    ConflictError,
    FencedError,
    InvalidInputError,
    LimitError,
    LorelogError,
    NotFoundError,
    PermissionDeniedError,
    RunCancelledError,
    SessionSealedError,
    SetupError,
    StaleContextError,
    StepInDoubtError,
    UnauthenticatedError,
    UnavailableError,
)
from lorelog.events import Event, SessionInfo
from lorelog.memories import Entity, Forgotten, Found, Item, Memory, Remembered, Source, Statement
from lorelog.sync.client import Client, connect
from lorelog.sync.run import Reply, Run
from lorelog.sync.session import Session
from lorelog.transport.targets import Tls

__all__ = [
    "Client",
    "CompactionFailedError",
    "ConflictError",
    "Context",
    "Data",
    "Dropped",
    "Entity",
    "Entry",
    "Event",
    "FencedError",
    "Forgotten",
    "Found",
    "InDoubt",
    "InvalidInputError",
    "Item",
    "LimitError",
    "LorelogError",
    "Memory",
    "NotFoundError",
    "PendingCall",
    "PermissionDeniedError",
    "Remembered",
    "Reply",
    "Resume",
    "Run",
    "RunCancelledError",
    "Session",
    "SessionInfo",
    "SessionSealedError",
    "SetupError",
    "Source",
    "Stale",
    "StaleContextError",
    "Statement",
    "StepInDoubtError",
    "Tls",
    "UnauthenticatedError",
    "UnavailableError",
    "aio",
    "connect",
]
