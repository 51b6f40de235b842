"""Each session store that is measured, by name, with the servers that it needs."""

import sqlite3
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path

import peer_servers
import session_stores as stores
from timing import append_rate

from servers import Kafka, free_port
from support.deployments import ServerProcess, until
from support.replicas import owned_by

SQLITE, POSTGRES, REDIS = "OpenAI SQLiteSession", "OpenAI on PostgreSQL", "OpenAI RedisSession, synced"
IN_PROCESS, SERVER = "lorelog in process, async", "lorelog server, async"
ONE_BROKER, THREE_BROKERS = "lorelog on 1 synced broker", "lorelog on 3 brokers"
THREE_REPLICAS = "lorelog on 3 brokers, 3 replicas"
_PARTITIONS = 12
"""The default on three brokers."""
_JVM_WARM_UP = 20
"""Seconds of appends that are not counted. Until then a new broker is still compiling its code."""


def _setups(stack, folder):
    """By name: a function that starts what the store needs, and gives it with its database file."""

    def server(*more, data=folder, **flags):
        return stack.enter_context(ServerProcess(data, "session", *more, log_level="error", **flags)).address

    def on_kafka(brokers, replicas=1):
        flags = stack.enter_context(Kafka(folder / "kafka", brokers=brokers)).flags
        addresses = [server(data=folder / str(number), **flags) for number in range(replicas)]
        return stores.Lorelog(addresses[0])

    def gateway():
        http = f"127.0.0.1:{free_port()}"
        return stores.LorelogHttp(server("gateway", http=http), f"http://{http}")

    ours, theirs = folder / "sessions.db", folder / "openai.db"
    return {
        IN_PROCESS: lambda: (stores.Lorelog(folder), ours),
        "lorelog in process, sync": lambda: (stores.LorelogSync(folder), ours),
        SERVER: lambda: (stores.Lorelog(server()), ours),
        "lorelog server, sync": lambda: (stores.LorelogSync(server()), ours),
        "lorelog server, unary gRPC": lambda: (stores.LorelogUnary(server()), ours),
        "lorelog server, gateway": lambda: (gateway(), ours),
        ONE_BROKER: lambda: (on_kafka(1), None),
        THREE_BROKERS: lambda: (on_kafka(3), None),
        THREE_REPLICAS: lambda: (on_kafka(3, 3), None),
        SQLITE: lambda: (stores.OpenAISqlite(theirs), theirs),
        POSTGRES: lambda: (stores.OpenAIPostgres(stack.enter_context(peer_servers.postgres())), None),
        REDIS: lambda: (stores.OpenAIRedis(stack.enter_context(peer_servers.redis())), None),
    }


NAMES = [*_setups(None, Path())]


@asynccontextmanager
async def opened(name):
    """Gives the store, and its SQLite file if it has one."""

    async def shared_out():
        return len(await owned_by(store.target, _PARTITIONS)) == _PARTITIONS // 3

    async with AsyncExitStack() as stack:
        store, database = _setups(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())))[name]()
        await stack.enter_async_context(store)
        if name == THREE_REPLICAS:
            await until(shared_out)
        if name in (ONE_BROKER, THREE_BROKERS, THREE_REPLICAS):
            await append_rate(store, 64, seconds=_JVM_WARM_UP)
        yield store, database


def size_of(database):
    if not database:
        return 0
    with closing(sqlite3.connect(database)) as db:
        return db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]
