"""Each way to store a session, behind the same five calls, as its own users would make them."""

import asyncio
import json
import os
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack

import grpc
import httpx

import lorelog
from lorelog.transport import method_of
from lorelog.v1 import events_pb2 as pb
from lorelog.v1 import session_pb2 as rpc

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"


def new_id():
    return uuid.uuid4().hex


class Store(AsyncExitStack):
    async def write(self, session, messages, timed):
        """Appends one by one. `timed` records how long each took, and tells when to stop."""
        for message in messages:
            with timed() as more:
                await self.append(session, message)
            if not more():
                return

    async def append(self, session, message):
        await self.extend(session, [message])

    async def release(self, session):
        pass


class Lorelog(Store):
    def __init__(self, target):
        super().__init__()
        self.target, self.client = target, lorelog.aio.connect(target)
        self.push_async_callback(self.client.close)

    async def create(self):
        return await self.client.session(new_id(), user="bench")

    async def append(self, session, message):
        await session.append(message)

    async def extend(self, session, messages):
        await session.extend(messages)

    async def load(self, session):
        return await session.messages()

    async def fork(self, session):
        return await session.fork()


class LorelogSync(Store):
    """A thread for each session."""

    def __init__(self, target):
        super().__init__()
        self.client, self.threads = (
            self.enter_context(lorelog.connect(target)),
            self.enter_context(ThreadPoolExecutor(64)),
        )

    async def create(self):
        return self.client.session(new_id(), user="bench")

    async def write(self, session, messages, timed):
        def write():
            for message in messages:
                with timed() as more:
                    session.append(message)
                if not more():
                    return

        await asyncio.wrap_future(self.threads.submit(write))

    async def extend(self, session, messages):
        session.extend(messages)

    async def load(self, session):
        return session.messages()

    async def fork(self, session):
        return session.fork()


class LorelogUnary(Store):
    """Plain gRPC and the standard library's JSON, as a client without the SDK has them."""

    def __init__(self, address):
        super().__init__()
        self.channel = grpc.aio.insecure_channel(address, [("grpc.max_receive_message_length", -1)])
        self.push_async_callback(self.channel.close)

    def call(self, request):
        method = method_of(request)
        kind = self.channel.unary_stream if method.streams else self.channel.unary_unary
        return kind(method.path, method.request.SerializeToString, method.response.FromString)(request)

    async def create(self):
        return (await self.call(rpc.OpenSessionRequest(session_id=new_id(), user="bench"))).session.id

    async def extend(self, session, messages):
        events = [pb.Event(id=new_id(), json=json.dumps(each).encode(), message=pb.Message()) for each in messages]
        await self.call(rpc.AppendRequest(session_id=session, events=events))

    async def load(self, session):
        pages = self.call(rpc.ReadMessagesRequest(session_id=session))
        return [message async for page in pages for message in json.loads(page.json)]

    async def fork(self, session):
        return (await self.call(rpc.ForkSessionRequest(session_id=session, name=new_id()))).session.id


class LorelogHttp(Lorelog):
    """The gateway, which appends a user's messages and reads. It neither forks nor takes batches."""

    fork = None

    def __init__(self, address, url):
        super().__init__(address)
        self.https = {}
        self.url = url

    def http(self, session):
        """A connection for each session, as each browser has."""
        if session.id not in self.https:
            self.https[session.id] = httpx.AsyncClient(base_url=self.url, timeout=60, trust_env=False, verify=False)
            self.push_async_callback(self.https[session.id].aclose)
        return self.https[session.id]

    async def append(self, session, message):
        response = await self.http(session).post(f"/v1/sessions/{session.id}/send", json={"message": message})
        response.raise_for_status()

    async def load(self, session):
        return (await self.http(session).get(f"/v1/sessions/{session.id}/messages")).json()["messages"]


class OpenAI(Store):
    """The OpenAI Agents SDK's sessions. They have no fork, so one is copied."""

    async def extend(self, session, messages):
        await session.add_items(messages)

    async def load(self, session):
        return await session.get_items()

    async def fork(self, session):
        copy = await self.create()
        await copy.add_items(await session.get_items())
        return copy


class OpenAISqlite(OpenAI):
    def __init__(self, path):
        super().__init__()
        self.path = path

    async def create(self):
        from agents import SQLiteSession

        return SQLiteSession(new_id(), self.path)

    async def release(self, session):
        session.close()


class OpenAIRedis(OpenAI):
    def __init__(self, port):
        from redis.asyncio import Redis

        super().__init__()
        self.redis = Redis(host="127.0.0.1", port=port)
        self.push_async_callback(self.redis.aclose)

    async def create(self):
        from agents.extensions.memory import RedisSession

        return RedisSession(new_id(), redis_client=self.redis)


class OpenAIPostgres(OpenAI):
    def __init__(self, url):
        from sqlalchemy.ext.asyncio import create_async_engine

        super().__init__()
        self.engine = create_async_engine(url.replace(":", "+asyncpg:", 1), pool_size=16, max_overflow=0)
        self.push_async_callback(self.engine.dispose)
        self.has_tables = False

    async def create(self):
        from agents.extensions.memory import SQLAlchemySession

        session = SQLAlchemySession(new_id(), engine=self.engine, create_tables=not self.has_tables)
        if not self.has_tables:
            await session.get_items()
            self.has_tables = True
        return session
