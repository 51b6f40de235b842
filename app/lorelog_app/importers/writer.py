"""Puts transcripts into sessions, adding only what a session does not hold yet."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import lorelog
from lorelog import aio, exactjson
from lorelog.errors import ConflictError
from lorelog_app.importers import naming
from lorelog_app.importers.plan import Held, Keyed, chained, plan

_ID_PREFIX = "import:"
_CALL_BYTES = 2 << 20
_CALL_MESSAGES = 500


@dataclass(slots=True)
class _Existing:
    """A user's sessions from before this import."""

    ids: set[str] = field(default_factory=set)
    unread: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """Those that are known by their content, by opening. Each moves to the next two when it is first needed."""
    holding: dict[tuple[str, str], str] = field(default_factory=dict)
    ending: dict[tuple[str, str], str] = field(default_factory=dict)
    """From an opening and a message's key, to the id of a session that holds that message, or ends with it."""


class Writer:
    def __init__(self, client: aio.Client) -> None:
        self._client = client
        self._existing: dict[str, _Existing] = {}
        self._named: dict[tuple[str, str], tuple[str, str]] = {}
        self._writing: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def choose(self, keyed: Keyed, user: str) -> str:
        """The id of the session for a transcript. Call it for one transcript at a time."""
        transcript, fresh = keyed.transcript, naming.session_id(keyed, user)
        if transcript.identity == "unique":
            return fresh
        existing = await self._sessions_of(user)
        if transcript.identity == "exported":
            return transcript.id if transcript.id in existing.ids else fresh
        opening = naming.opening_of(fresh)
        for id in existing.unread.pop(opening, []):
            held = await _held(await self._client.get_session(id))
            existing.holding.update(((opening, key), id) for key in held.seen)
            existing.ending[opening, held.tip] = id
        if fresh in existing.ids:
            return fresh
        whole = opening, keyed.keys[transcript.tip]
        if whole in existing.holding:
            return existing.holding[whole]
        for index in reversed(transcript.kept()):
            if grown := existing.ending.pop((opening, keyed.keys[index]), None):
                existing.holding[whole] = grown
                return grown
        first_path, first_id = self._named.setdefault(whole, (transcript.path, fresh))
        return fresh if first_path == transcript.path else first_id  # a repeat within one file is meant

    async def _sessions_of(self, user: str) -> _Existing:
        if user not in self._existing:
            existing = self._existing[user] = _Existing()
            async for info in self._client.sessions(user=user or None):
                existing.ids.add(info.id)
                existing.unread[naming.opening_of(info.id)].append(info.id)
        return self._existing[user]

    async def write(self, session_id: str, keyed: Keyed, user: str) -> tuple[aio.Session, int]:
        """Gives the session, and how many messages were added. If another writer gets in between, it is a conflict."""
        transcript = keyed.transcript
        async with self._writing[session_id]:
            session = await self._client.session(
                session_id,
                user=user or None,
                agent=transcript.agent or None,
                lifetime=None,
                remember=transcript.remember,
            )
            head = 1 if session.created else await session.head()
            held = Held() if session.created else await _held(session)
            stretches = plan(keyed, held)
            if stretches and held.foreign:
                raise ConflictError(f"session {session_id} holds messages from elsewhere, so it was left as it is")
            for stretch in stretches:
                if stretch.keep < len(held.visible):
                    to_seq = held.visible[stretch.keep - 1][1] if stretch.keep else 1
                    head = await session.rollback(to_seq, expect=head)
                    held.roll_back(to_seq)
                for batch in _batches(stretch.turns, keyed.sizes):
                    head = await session.extend([_entry(keyed, index, held) for index in batch], expect=head)
                    for seq, index in enumerate(batch, head - len(batch) + 1):
                        held.add(keyed.keys[index], seq)
            if transcript.state and not held.foreign:
                present = await session.state()
                for name, value in transcript.state.items():
                    if name not in present or (stretches and present[name] != value):
                        await session.set(name, value, private=name in transcript.private)
            return session, sum(len(stretch.turns) for stretch in stretches)


async def _held(session: aio.Session) -> Held:
    held = Held()
    async for event in session.events(kinds=("message", "rollback")):
        if event.kind == "message":
            held.foreign |= not event.id.startswith(_ID_PREFIX)
            held.add(chained(held.tip, exactjson.dumps(event.data)), event.seq)
        else:
            held.roll_back(event.raw.rollback.to_seq)
    return held


def _entry(keyed: Keyed, index: int, held: Held) -> lorelog.Entry:
    """Its id is the same for any importer, so two that run at once append it once."""
    turn, key = keyed.transcript.tree[index], keyed.keys[index]
    return lorelog.Entry(
        turn.message,
        id=f"{_ID_PREFIX}{key}:{held.seen[key]}",
        said_at=turn.said_at,
        author=turn.author,
        synthetic=turn.synthetic,
        format=turn.format or None,
        pin=turn.pinned,
    )


def _batches(indexes: list[int], sizes: list[int]) -> Iterator[list[int]]:
    batch: list[int] = []
    size = 0
    for index in indexes:
        if batch and (size + sizes[index] > _CALL_BYTES or len(batch) == _CALL_MESSAGES):
            yield batch
            batch, size = [], 0
        batch.append(index)
        size += sizes[index]
    if batch:
        yield batch
