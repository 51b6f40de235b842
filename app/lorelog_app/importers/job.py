"""One run of `lorelog import`: reads files in a thread, writes many sessions at once, then waits for the memories."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lorelog import aio, errors
from lorelog_app.importers.files import read_file
from lorelog_app.importers.model import Document, Problem, Transcript
from lorelog_app.importers.plan import Keyed, without
from lorelog_app.importers.statements import remember
from lorelog_app.importers.writer import Writer
from lorelog_app.pool import Pool
from lorelog_common.limits import Limits

_AT_ONCE = 16
_LARGEST_MESSAGE = Limits().max_call_bytes - 4096
_PATIENCE = 900.0
"""How long to wait for one session's memories."""
# What stops one transcript. Anything else, such as a server that is down, stops the import.
_REFUSALS = (
    errors.CompactionFailedError,
    errors.ConflictError,
    errors.InvalidInputError,
    errors.LimitError,
    errors.NotFoundError,
    errors.SessionSealedError,
)


@dataclass(frozen=True, slots=True)
class Imported:
    id: str
    user: str
    path: str
    added: int
    """How many messages."""


@dataclass
class Report:
    sessions: list[Imported] = field(default_factory=list)
    skills: int = 0
    conventions: int = 0
    statements_added: int = 0
    """How many of the skills and conventions were new."""
    skipped: Counter[str] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)


class Job:
    def __init__(self, client: aio.Client, user: str | None, on_problem: Callable[[Problem], None]) -> None:
        self.report = Report()
        self._client, self._user, self._on_problem = client, user, on_problem
        self._writer = Writer(client)
        self._skills: dict[str, Document] = {}
        self._written: dict[str, tuple[aio.Session, str]] = {}

    async def store(self, files: Sequence[Path], on_progress: Callable[[int], None]) -> None:
        """`on_progress` is told how many files are done."""
        async with Pool(_AT_ONCE) as pool:
            for done, path in enumerate(files):
                items = _prepared(path)
                documents: list[Document] = []
                while (item := await asyncio.to_thread(next, items, None)) is not None:
                    if isinstance(item, Problem):
                        self._problem(item)
                    elif isinstance(item, Document):
                        documents += self._unless_name_is_taken(item)
                    elif (user := self._owner(item.transcript.user, item.transcript.path)) is not None:
                        await pool.start(self._write(await self._writer.choose(item, user), item, user))
                    on_progress(done)
                if documents and (user := self._owner(None, str(path))):
                    await self._remember(documents, user)

    async def wait(self, on_progress: Callable[[int, int], None]) -> None:
        for done, (session, path) in enumerate(self._written.values()):
            on_progress(done, len(self._written))
            try:
                await session.hand_off(wait=True, timeout=_PATIENCE)
            except _REFUSALS as error:
                self._problem(Problem(path, 0, f"session {session.id} has no memories yet: {error}", "failed"))
            except errors.UnavailableError as error:
                raise errors.UnavailableError(
                    f"the sessions are stored, and their memories will follow, but the wait for them failed: {error}"
                ) from None

    def _owner(self, named: str | None, path: str) -> str | None:
        user = self._user or named
        problem = Problem(path, 0, "it does not say whose it is. Name the user with --user", "failed")
        if user is None and problem not in self.report.problems[-1:]:
            self._problem(problem)
        return user

    def _unless_name_is_taken(self, document: Document) -> list[Document]:
        first = self._skills.setdefault(document.name, document) if document.name else document
        if (first.text, first.steps) != (document.text, document.steps):
            self._problem(Problem(document.path, 0, f"skipped: {first.path} is a skill of the same name", "failed"))
        return [document] if first is document else []

    async def _write(self, session_id: str, keyed: Keyed, user: str) -> None:
        transcript = keyed.transcript
        try:
            session, added = await self._writer.write(session_id, keyed, user)
            await session.hand_off(wait=False)
        except errors.UnauthenticatedError:
            raise
        except (*_REFUSALS, errors.PermissionDeniedError) as error:
            self._problem(Problem(transcript.path, transcript.line, str(error), "failed"))
            return
        self._written[session_id] = session, transcript.path
        self.report.sessions.append(Imported(session_id, user, transcript.path, added))
        self.report.skipped += transcript.skipped

    async def _remember(self, documents: list[Document], user: str) -> None:
        """A refusal takes a whole call with it, so the call is halved until it is found."""
        try:
            self.report.statements_added += await remember(self._client, documents, user)
        except _REFUSALS as error:
            if half := len(documents) // 2:
                await self._remember(documents[:half], user)
                await self._remember(documents[half:], user)
            else:
                self._problem(Problem(documents[0].path, documents[0].line, str(error), "failed"))
            return
        self.report.skills += sum(bool(document.name) for document in documents)
        self.report.conventions += sum(not document.name for document in documents)

    def _problem(self, problem: Problem) -> None:
        self.report.problems.append(problem)
        self._on_problem(problem)


def _prepared(path: Path) -> Iterator[Keyed | Document | Problem]:
    for item in read_file(path):
        if not isinstance(item, Transcript):
            yield item
            continue
        keyed = Keyed.of(item)
        if too_large := {index for index, size in enumerate(keyed.sizes) if size > _LARGEST_MESSAGE}:
            for turn in without(item, too_large):
                yield Problem(item.path, turn.line, "skipped: a message is past the limit of 16 MiB", "failed")
            keyed = Keyed.of(item)
        if item.tree or item.identity == "exported":
            yield keyed
