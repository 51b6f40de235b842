"""The async client. The sync one has the same names and arguments, and runs this code."""

from lorelog.aio.client import Client, connect
from lorelog.aio.reply import Reply
from lorelog.aio.rpc import Listing
from lorelog.aio.run import Run
from lorelog.aio.session import Session

__all__ = ["Client", "Listing", "Reply", "Run", "Session", "connect"]
