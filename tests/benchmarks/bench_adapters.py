"""The adapters beside each framework's own stores, through the framework's own calls.

    python tests/benchmarks/bench_adapters.py [openai] [adk] [langgraph] [--messages 1000]

Session stores take turns. It starts every server that it needs, and prints Markdown. It needs redis-server,
PostgreSQL, and the packages redis, asyncpg, psycopg[binary,pool] and langgraph-checkpoint-postgres.
"""

# ruff: noqa: E402
import argparse
import asyncio
import os
import statistics
import sys
import tempfile
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parents[1]), str(Path(__file__).parents[2] / "ci")]

import peer_servers
import session_stores as stores
from session_setups import size_of
from timing import append_round, figure, in_turns, median_ms, messages, now, print_table, summary

import lorelog
from support.deployments import ServerProcess

IN_PROCESS, SERVER = "lorelog in process", "lorelog server"
LOADS = 31
"""A full garbage collection falls in about one load of four, so the median of a few is unsteady."""


class OpenAILorelog(stores.OpenAI):
    def __init__(self, client):
        super().__init__()
        self.client = client

    async def create(self):
        from lorelog.contrib.openai_agents import LorelogSession

        return LorelogSession(stores.new_id(), self.client, user="bench")


class Adk(stores.Store):
    def __init__(self, service):
        from google.adk.events import Event

        super().__init__()
        self.service, self.event = service, Event
        if hasattr(service, "close"):
            self.push_async_callback(service.close)

    async def create(self):
        return await self.service.create_session(app_name="bench", user_id="bench")

    def to_event(self, message):
        return self.event(author="user", content={"role": "user", "parts": [{"text": message["content"]}]})

    async def append(self, session, message):
        await self.service.append_event(session, self.to_event(message))

    async def extend(self, session, messages):
        await self.service.append_events(session, [*map(self.to_event, messages)])

    async def load(self, session):
        return (await self.service.get_session(app_name="bench", user_id="bench", session_id=session.id)).events


async def connected(stack, folder, name):
    """Both services have started before anything is timed."""
    server = ServerProcess(folder, "session", "memory", log_level="error")
    target = stack.enter_context(server).address if name == SERVER else folder
    client = await stack.enter_async_context(lorelog.aio.connect(target))
    await client.recall("warm", user="bench")
    return client


async def openai_store(stack, folder, name):
    if name == "SQLite":
        return stores.OpenAISqlite(folder / "openai.db")
    if name == "Redis, synced":
        return stores.OpenAIRedis(stack.enter_context(peer_servers.redis()))
    if name == "PostgreSQL":
        return stores.OpenAIPostgres(stack.enter_context(peer_servers.postgres()))
    return OpenAILorelog(await connected(stack, folder, name))


async def adk_store(stack, folder, name):
    from google.adk.sessions import DatabaseSessionService
    from google.adk.sessions.sqlite_session_service import SqliteSessionService

    from lorelog.contrib.adk import LorelogSessionService

    if name == "SQLite":
        return Adk(SqliteSessionService(str(folder / "adk.db")))
    if name == "PostgreSQL":
        url = stack.enter_context(peer_servers.postgres()).replace(":", "+asyncpg:", 1)
        return Adk(DatabaseSessionService(url, pool_size=16, max_overflow=0))
    return Adk(LorelogSessionService(await connected(stack, folder, name)))


async def compare_sessions(title, open_store, peers):
    names = (*peers, IN_PROCESS, SERVER)
    async with AsyncExitStack() as stack:
        opened, loads = [], []
        for name in names:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            opened.append(store := await stack.enter_async_context(await open_store(stack, folder, name)))
            session = await store.create()
            await store.extend(session, messages(1000))
            assert len(await store.load(session)) == 1000
            loads.append(partial(median_ms, partial(store.load, session), 7))
        columns = [
            [summary(each)[0] for each in await in_turns([partial(append_round, store, 1) for store in opened], 10)],
            *zip(*map(summary, await in_turns([partial(append_round, s, 64) for s in opened], 30)), strict=True),
            [*map(statistics.median, await in_turns(loads, 3))],
        ]
    rows = dict(zip(names, zip(*columns, strict=True), strict=True))
    best = max(rows[name][1] for name in peers)
    print_table(
        [
            title,
            "Appends/s, 1 session",
            "64 sessions",
            "p99, ms",
            "Load 1,000, ms",
            "At 64, to the best peer (target 4×)",
        ],
        [(name, *map(figure, row), f"{row[1] / best:.1f}×") for name, row in rows.items()],
    )


async def postgres_saver(stack):
    """Gives a function that makes a saver, and one that tells the bytes stored."""
    from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
    from psycopg_pool import AsyncConnectionPool

    url, options = stack.enter_context(peer_servers.postgres()), {"autocommit": True, "prepare_threshold": 0}
    pool = await stack.enter_async_context(AsyncConnectionPool(url, kwargs=options, open=False))
    await AsyncPostgresSaver(pool).setup()

    async def size():
        async with pool.connection() as connection:
            found = await connection.execute("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables")
            return int((await found.fetchone())[0])

    return lambda: AsyncPostgresSaver(pool), size


async def lorelog_saver(stack, name):
    from lorelog.contrib.langgraph import LorelogSaver

    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    client = await connected(stack, folder, name)
    return lambda: LorelogSaver(client, user="bench"), lambda: asyncio.to_thread(size_of, folder / "sessions.db")


async def grow_a_thread(new_saver, size, count):
    """A step is one invocation of a one-node graph with one new message."""
    from langgraph.graph import START, MessagesState, StateGraph

    async def node(state):
        return {}

    builder = StateGraph(MessagesState).add_node(node).add_edge(START, "node")
    graph, config = builder.compile(new_saver()), {"configurable": {"thread_id": "bench"}}
    written, before, taken = messages(count), await size(), []
    for message in written:
        start = now()
        await graph.ainvoke({"messages": [message]}, config)
        taken.append(1000 * (now() - start))
    stored = (await size() - before) / (1024 * count)
    assert [each.text for each in (await graph.aget_state(config)).values["messages"]] == [
        each["content"] for each in written
    ]
    cold = await median_ms(lambda: new_saver().aget_tuple(config), LOADS)
    return stored, statistics.median(taken[:50]), statistics.median(taken[-50:]), cold


async def compare_savers(count):
    rows = {}
    for name in ("PostgreSQL", IN_PROCESS, SERVER):
        async with AsyncExitStack() as stack:
            opened = await (postgres_saver(stack) if name == "PostgreSQL" else lorelog_saver(stack, name))
            rows[name] = await grow_a_thread(*opened, count)
    print_table(
        [
            f"LangGraph, {count:,} messages",
            "Bytes a byte (target 3)",
            "First steps, ms",
            "Last steps, ms",
            "Load in a new saver, ms",
            "Last steps, to the peer (target 1×)",
        ],
        [(name, *map(figure, row), f"{rows['PostgreSQL'][2] / row[2]:.1f}×") for name, row in rows.items()],
    )


async def main():
    os.environ["LANGSMITH_TRACING"] = "false"
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("frameworks", nargs="*", default=["openai", "adk", "langgraph"])
    parser.add_argument("--messages", type=int, default=1000, help="the length of the LangGraph thread")
    arguments = parser.parse_args()
    if "openai" in arguments.frameworks:
        await compare_sessions("OpenAI Agents", openai_store, ["SQLite", "Redis, synced", "PostgreSQL"])
    if "adk" in arguments.frameworks:
        await compare_sessions("ADK", adk_store, ["SQLite", "PostgreSQL"])
    if "langgraph" in arguments.frameworks:
        await compare_savers(arguments.messages)


if __name__ == "__main__":
    asyncio.run(main())
