"""Talking to Neo4j: transactions, retries, and noticing an outage.

No single time-out suits both a large write and a frozen server. So a probe asks the server something every second.
When that fails, every call in flight is abandoned, and new ones fail at once until the server answers again.
"""

import asyncio
import random
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from ssl import create_default_context
from typing import Any, TypeVar

import neo4j
from neo4j.exceptions import AuthError, ConfigurationError, DriverError, Neo4jError

from lorelog.errors import LorelogError, SetupError, UnavailableError
from lorelog_common.logs import get_logger
from lorelog_memory.settings import Neo4jSettings

T = TypeVar("T")

_AT_ONCE = 48
_ATTEMPTS = 5
_LONGEST_TRANSACTION = 120.0
"""Also how long a frozen replica can hold a scope's lock."""
_PROBE_EVERY = 1.0
_RACES = (
    "Neo.TransientError.Transaction.DeadlockDetected",
    "Neo.TransientError.Transaction.Outdated",
    "Neo.ClientError.Statement.EntityNotFound",
    "Neo.ClientError.Schema.ConstraintValidationFailed",
    "Neo.ClientError.Schema.EquivalentSchemaRuleAlreadyExists",
)
_OUR_FAULTS = ("Neo.ClientError.Statement.", "Neo.ClientError.Request.", "Neo.DatabaseError.Statement.")

log = get_logger(__name__)


def _driver(settings: Neo4jSettings) -> neo4j.AsyncDriver:
    url, tls = settings.neo4j, dict[str, Any]()
    if not url.startswith(("bolt", "neo4j")) or "://" not in url:
        raise SetupError("--neo4j must be a Bolt URL, such as bolt://host:7687 or neo4j+s://host")
    try:
        if settings.neo4j_tls_ca:
            url = url.replace("+s://", "://", 1)
            tls["ssl_context"] = create_default_context(cafile=settings.neo4j_tls_ca)
        return neo4j.AsyncGraphDatabase.driver(
            url,
            auth=(settings.neo4j_user, settings.neo4j_password),
            connection_timeout=settings.neo4j_timeout,
            max_connection_pool_size=2 * _AT_ONCE,
            notifications_min_severity="OFF",
            telemetry_disabled=True,
            **tls,
        )
    except (ConfigurationError, ValueError, OSError) as error:
        raise SetupError(f"--neo4j or --neo4j-tls-ca is not valid: {error}") from None


class Statements:
    """Inside one transaction."""

    def __init__(self, tx: neo4j.AsyncTransaction) -> None:
        self._tx = tx

    async def one(self, cypher: str, **values: Any) -> Any:
        return await _one(await self._tx.run(cypher, values))


async def _one(result: neo4j.AsyncResult) -> Any:
    """Every query gives at most one value, often a list: that is three times as quick to fetch as rows."""
    rows = [row async for row in result]
    return rows[0][0] if rows else None


class Connection:
    def __init__(self, settings: Neo4jSettings, prepare: Callable[["Connection"], Awaitable[None]]) -> None:
        self._settings, self._prepare = settings, prepare
        self._driver = _driver(settings)
        self._room = asyncio.Semaphore(_AT_ONCE)
        self._calls: set[asyncio.Timeout] = set()
        self._prepared = False
        self._preparing: asyncio.Task[Any] | None = None
        self.outage: str | None = "it has not answered yet"

    async def aclose(self) -> None:
        await self._driver.close()

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(_PROBE_EVERY)
            try:
                await self.probe()
            except SetupError as error:
                self._went_down(str(error))

    async def probe(self) -> None:
        """Raises `SetupError` for what no waiting mends."""
        try:
            async with asyncio.timeout(self._settings.neo4j_timeout), self._session() as session:
                await _one(await session.run("RETURN 1"))
            if not self._prepared:
                self._preparing = asyncio.current_task()
                await self._prepare(self)
                self._prepared = True
        except AuthError:
            raise SetupError("Neo4j refused --neo4j-user and --neo4j-password") from None
        except (DriverError, Neo4jError, OSError, UnavailableError) as error:
            if isinstance(error, Neo4jError) and error.code == "Neo.ClientError.Database.DatabaseNotFound":
                raise SetupError(f"Neo4j has no database {self._settings.neo4j_database!r}") from None
            self._went_down(" ".join(str(error).split()) or "it does not answer")
        else:
            if self.outage:
                log.info("Neo4j answers")
            self.outage = None
        finally:
            self._preparing = None

    def _went_down(self, why: str) -> None:
        if why != self.outage:
            log.warning("Neo4j cannot be used", why=why)
        self.outage = why
        for call in self._calls:
            if not call.expired():
                call.reschedule(0)

    def _session(self) -> neo4j.AsyncSession:
        # Reads go where writes do: bookmarks do not span replicas, and a follower could be behind.
        return self._driver.session(database=self._settings.neo4j_database, default_access_mode=neo4j.WRITE_ACCESS)

    async def one(self, cypher: str, **values: Any) -> Any:
        """A statement on its own."""

        async def attempt(session: neo4j.AsyncSession) -> Any:
            return await _one(await session.run(neo4j.Query(cypher, timeout=_LONGEST_TRANSACTION), values))

        return await self._run(attempt)

    async def transaction(self, work: Callable[[Statements], Awaitable[T]]) -> T:
        async def attempt(session: neo4j.AsyncSession) -> T:
            async with await session.begin_transaction(timeout=_LONGEST_TRANSACTION) as tx:
                return await work(Statements(tx))

        return await self._run(attempt)

    async def _run(self, attempt: Callable[[neo4j.AsyncSession], Awaitable[T]]) -> T:
        """The server's messages can quote what was sent, so only their codes are passed on."""
        tries = 0
        while True:
            try:
                async with self._guarded(), self._room, self._session() as session:
                    return await attempt(session)
            except Neo4jError as error:
                if error.code in _RACES and (tries := tries + 1) < _ATTEMPTS:
                    await asyncio.sleep(random.uniform(0, 0.02 * tries))
                elif error.code not in _RACES and error.code.startswith(_OUR_FAULTS):
                    raise LorelogError(f"Neo4j refused a statement: {error.code}") from None
                else:
                    raise UnavailableError(f"Neo4j cannot be used: {error.code}") from None
            except (DriverError, OSError) as error:
                raise UnavailableError(f"Neo4j cannot be used: {self.outage or type(error).__name__}") from None

    @asynccontextmanager
    async def _guarded(self) -> AsyncIterator[None]:
        if self.outage and asyncio.current_task() is not self._preparing:
            raise UnavailableError(f"Neo4j cannot be used: {self.outage}")
        async with asyncio.timeout(_LONGEST_TRANSACTION) as call:
            self._calls.add(call)
            try:
                yield
            finally:
                self._calls.remove(call)
