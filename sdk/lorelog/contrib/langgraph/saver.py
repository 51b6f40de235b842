"""LangGraph's checkpointer. A thread is the session with its id, and holds each message once."""

import builtins
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
    get_checkpoint_id,
    get_serializable_checkpoint_metadata,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from lorelog import aio, background
from lorelog.contrib.common import AnyClient, Log, async_twin, each, listed
from lorelog.contrib.langgraph.cache import Threads
from lorelog.contrib.langgraph.history import History, Saved
from lorelog.contrib.langgraph.reader import Found, Reader, config_of
from lorelog.contrib.langgraph.records import Change, Drop, Put, PutWrites
from lorelog.contrib.langgraph.threads import Thread, copy
from lorelog.errors import InvalidInputError
from lorelog.sync.bridge import wait

T = TypeVar("T")


class LorelogSaver(BaseCheckpointSaver[int]):
    """A thread's user is `config["configurable"][user_key]`, or else `user`. A thread with a user gives memories."""

    def __init__(
        self,
        client: AnyClient,
        *,
        user: str | None = None,
        user_key: str | None = "user_id",
        agent: str | None = None,
        serde: SerializerProtocol | None = None,
        cache_bytes: int = 64 << 20,
    ) -> None:
        super().__init__(serde=serde)
        self._client, self._user, self._user_key = async_twin(client), user, user_key
        self._threads = Threads(self._client, agent, cache_bytes)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        def find(reader: Reader) -> CheckpointTuple | None:
            saved = reader.history.find(_namespace(config), get_checkpoint_id(config))
            return reader.found([saved])[0].to_tuple() if saved else None

        return await self._read(config, find)

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        for found in await self._select(config, filter, before, limit):
            yield found.to_tuple()

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        def walk(reader: Reader) -> dict[str, DeltaChannelHistory]:
            saved = reader.history.find(_namespace(config), get_checkpoint_id(config))
            return {channel: reader.deltas(saved, channel) for channel in channels}

        return await self._read(config, walk)

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        namespace, metadata = _namespace(config), get_serializable_checkpoint_metadata(config, metadata)
        await self._write(config, Put(namespace, get_checkpoint_id(config), checkpoint, metadata, new_versions))
        return config_of(config["configurable"]["thread_id"], namespace, checkpoint["id"])

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        if writes:
            id = config["configurable"]["checkpoint_id"]
            await self._write(config, PutWrites(_namespace(config), id, task_id, task_path, writes))

    async def adelete_thread(self, thread_id: str) -> None:
        """Forgets the thread, and the memories that came from it."""
        await self._on(_of_thread(thread_id), Thread.forget)

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        async def copy_from(source: aio.Session) -> None:
            target = Log(self._client, str(target_thread_id), user=source.user, agent=source.agent)
            await copy(source, await target.create())

        await Log(self._client, str(source_thread_id), user=self._user).use(copy_from)

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """`"keep_latest"` also keeps the ancestors that a delta channel is rebuilt from."""
        if strategy not in ("keep_latest", "delete"):
            raise InvalidInputError(f'the strategy must be "keep_latest" or "delete", not {strategy!r}')

        async def prune(thread: Thread) -> None:
            if doomed := await thread.read(lambda history: Reader(history, self.serde).superseded()):
                await thread.write(self.serde, [Drop(doomed)])

        for thread_id in thread_ids:
            await self._on(_of_thread(thread_id), Thread.forget if strategy == "delete" else prune)

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        """Reads every thread. If the runs are a thread's last, its session is rolled back to before them."""
        runs = set(map(str, run_ids))

        async def delete(thread: Thread) -> None:
            every = await thread.read(History.newest)
            reader = Reader(thread.history, self.serde)
            doomed = [saved for saved in every if str(reader.decode(saved.metadata).get("run_id")) in runs]
            if doomed and len(doomed) == len(every):
                await thread.forget()
            elif doomed:
                await thread.write(self.serde, [Drop(doomed)])
                await thread.roll_back(min(saved.follows for saved in doomed))

        if runs:
            await each(lambda config: self._on(config, delete), await self._every_thread())

    async def ahand_off(self, thread_id: str, wait: bool = False) -> None:
        """Makes memories now, instead of once the thread is idle. With `wait`, returns when they can be recalled."""
        await Log(self._client, str(thread_id), user=self._user).use(lambda session: session.hand_off(wait))

    def get_next_version(self, current: Any, channel: None) -> Any:
        """Numbers suffice, since values are found through a checkpoint's parents. Other savers' text stays text."""
        if isinstance(current, str):
            return f"{int(current.partition('.')[0]) + 1:032}"
        return (current or 0) + 1

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return wait(self.aget_tuple(config))

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        for found in wait(self._select(config, filter, before, limit)):
            yield found.to_tuple()

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return wait(self.aget_delta_channel_history(config=config, channels=channels))

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return wait(self.aput(config, checkpoint, metadata, new_versions))

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        wait(self.aput_writes(config, writes, task_id, task_path))

    def delete_thread(self, thread_id: str) -> None:
        wait(self.adelete_thread(thread_id))

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        wait(self.acopy_thread(source_thread_id, target_thread_id))

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        wait(self.aprune(thread_ids, strategy=strategy))

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        wait(self.adelete_for_runs(run_ids))

    def hand_off(self, thread_id: str, wait: bool = False) -> None:
        background.wait(self.ahand_off(thread_id, wait))

    def _name(self, config: RunnableConfig) -> tuple[str, str | None]:
        """The thread, and its user."""
        options = config["configurable"]
        if options.get("thread_id") is None:
            raise InvalidInputError('a checkpointer needs config["configurable"]["thread_id"]')
        named = options.get(self._user_key) if self._user_key else None
        return str(options["thread_id"]), self._user if named in (None, "") else str(named)

    async def _on(self, config: RunnableConfig, action: Callable[[Thread], Awaitable[T]]) -> T:
        return await background.run(self._threads.use(*self._name(config), action))

    async def _write(self, config: RunnableConfig, change: Change) -> None:
        await background.run(self._threads.write(*self._name(config), self.serde, change))

    async def _read(self, config: RunnableConfig, look: Callable[[Reader], T]) -> T:
        def on_history(history: History) -> T:
            return look(Reader(history, self.serde, config["configurable"]["thread_id"]))

        return await self._on(config, lambda thread: thread.read(on_history))

    async def _every_thread(self) -> builtins.list[RunnableConfig]:
        return [_of_thread(name[0]) for name, _ in await listed(self._client, user=self._user) if len(name) == 1]

    async def _select(
        self,
        config: RunnableConfig | None,
        wanted: Mapping[str, Any] | None,
        before: RunnableConfig | None,
        limit: int | None,
    ) -> builtins.list[Found]:
        """Newest first. They are decoded one by one as the caller asks, since each may hold every message."""
        options = (config or {}).get("configurable", {})
        namespace, id = options.get("checkpoint_ns"), options.get("checkpoint_id")
        end, most = get_checkpoint_id(before) if before else None, None if limit is None else max(limit, 0)

        def select(reader: Reader) -> builtins.list[Found]:
            def keep(saved: Saved) -> bool:
                return (
                    namespace in (None, saved.namespace)
                    and (not id or saved.id == id)
                    and (not end or saved.id < end)
                    and (not wanted or reader.matches(saved, wanted))
                )

            return reader.found(reader.history.newest(keep, most))

        threads = [config] if config and "thread_id" in options else await self._every_thread()
        found = [one for some in await each(lambda thread: self._read(thread, select), threads) for one in some]
        return sorted(found, key=lambda one: one.saved.id, reverse=True)[:most]


def _namespace(config: RunnableConfig) -> str:
    return config["configurable"].get("checkpoint_ns") or ""


def _of_thread(thread_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread_id}}
