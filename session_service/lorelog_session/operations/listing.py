"""Listing sessions across shards. Each gives its own first page, and the pages are merged."""

import base64
from collections.abc import Iterable

import msgspec

from lorelog.errors import InvalidInputError
from lorelog.v1.session_pb2 import ListSessionsRequest, ListSessionsResponse, SessionInfo
from lorelog_common.caller import Caller
from lorelog_session.operations.reading import info
from lorelog_session.rules.access import FORK_MARK
from lorelog_session.transaction import Transaction

_Position = tuple[float | int, str]
"""A session's place in the order: its score or negated age, then its incarnation."""


def _page_size(request: ListSessionsRequest) -> int:
    return min(request.page_size or 100, 1000)


def _position(session: SessionInfo, request: ListSessionsRequest) -> _Position:
    return session.scores.overall if request.worst_first else -session.created_us, session.incarnation


def _read_token(token: str) -> _Position:
    try:
        rank, incarnation = msgspec.json.decode(base64.urlsafe_b64decode(token), type=_Position)
    except ValueError:
        raise InvalidInputError("the page token is not one that this service gave") from None
    return rank if abs(rank) < 1 << 63 else float(rank), incarnation


def list_shard(request: ListSessionsRequest, caller: Caller, tx: Transaction) -> ListSessionsResponse:
    """Gives one session more than a page, so that the merge knows whether there is another."""
    filters: list[tuple[object, ...]] = [("TRUE",)]
    if not request.all_tenants:
        filters.append(("tenant = ?", caller.tenant))
    if (user := request.user if request.HasField("user") else caller.user) is not None:
        filters.append(("user = ?", user))
    if request.HasField("agent"):
        filters.append(("agent = ?", request.agent))
    if request.id_prefix:
        filters.append(("id >= ? AND id < ?", request.id_prefix, _past(request.id_prefix)))
    if caller.session is not None:
        forks = caller.session + FORK_MARK
        filters.append(("(id = ? OR id >= ? AND id < ?)", caller.session, forks, _past(forks)))
    if request.worst_first:
        filters.append(("score IS NOT NULL",))
    if request.page_token:
        rank, incarnation = _read_token(request.page_token)
        column, sign, rank = ("score", ">", rank) if request.worst_first else ("created_us", "<", -rank)
        filters.append((f"{column} {sign}= ? AND ({column} {sign} ? OR incarnation > ?)", rank, rank, incarnation))
    query = f"""SELECT tenant, id FROM sessions WHERE {" AND ".join(str(each[0]) for each in filters)}
        ORDER BY {"score" if request.worst_first else "created_us DESC"}, incarnation LIMIT ?"""
    logs = tx.store.select(query, *(value for each in filters for value in each[1:]), _page_size(request) + 1)
    return ListSessionsResponse(sessions=[info(log, tx) for log in logs])


def _past(prefix: str) -> str:
    return prefix + chr(0x10FFFF) * 2


def merge(request: ListSessionsRequest, parts: Iterable[ListSessionsResponse]) -> ListSessionsResponse:
    sessions = sorted((each for part in parts for each in part.sessions), key=lambda each: _position(each, request))
    size, token = _page_size(request), ""
    if len(sessions) > size:
        token = base64.urlsafe_b64encode(msgspec.json.encode(_position(sessions[size - 1], request))).decode()
    return ListSessionsResponse(sessions=sessions[:size], next_page_token=token)
