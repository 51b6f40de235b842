"""`lorelog.connect(folder)`: runs whatever no other process runs there, and calls the rest where it is."""

import asyncio
import atexit
import copy
import os
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from dataclasses import fields
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from google.protobuf.message import Message

from lorelog import background, tracing
from lorelog.errors import InvalidInputError, SetupError, UnavailableError
from lorelog.transport import METHODS, forks
from lorelog.transport.base import R
from lorelog.transport.multiplex import CARRIED
from lorelog_app import components, ownership
from lorelog_app.host import Host, HostTransport, too_late
from lorelog_common import topics
from lorelog_common.caller import DEFAULT_TENANT, Caller
from lorelog_common.logs import get_logger

_EMBEDDED_STORES = {"kafka": "", "neo4j": "", "weaviate": ""}
"""A folder means its own stores, whatever cluster the environment names."""
logger = get_logger(__name__)

# The components import these late. Without the server extra, a folder must fail as it opens and not half way through.
for _module in ("numpy", "jsonschema"):
    if find_spec(_module) is None:
        raise ModuleNotFoundError(name=_module)


class _Folder:
    """One open folder, shared by the clients in this process. It lives on the background loop."""

    def __init__(self, path: Path, settings: Mapping[str, object]) -> None:
        self.settings, self.clients = settings, 0
        self.host = Host(path, {**_EMBEDDED_STORES, **settings})
        self.host.on_vacancy = self.elect
        self.starts: dict[str, asyncio.Task[None]] = {}
        self.closing: asyncio.Task[None] | None = None

    def elect(self) -> None:
        """Starts each component that has no owner. They start in turn, so recording never waits for a model."""
        for name in components.EMBEDDED:
            if name not in self.starts and not self.closing and (owned := ownership.take(self.host.folder, name)):
                self.starts[name] = asyncio.create_task(self.host.start(name, owned))
                self.starts[name].add_done_callback(_report)

    async def started(self, name: str) -> None:
        """Raises what kept the component from starting here, and lets the next call try again."""
        if start := self.starts.get(name):
            try:
                await asyncio.shield(start)
            except Exception:
                self.starts.pop(name, None)
                raise

    async def close(self) -> None:
        await asyncio.gather(*self.starts.values(), return_exceptions=True)
        try:
            await self.host.__aexit__()
        finally:
            del _open[self.host.folder]


def _report(start: asyncio.Task[None]) -> None:
    if not start.cancelled() and (error := start.exception()):
        logger.warning("a component did not start", error=str(error))


_open: dict[Path, _Folder] = {}


async def _join(path: Path, settings: Mapping[str, object]) -> _Folder:
    forks.check()
    path = ownership.prepare(path)
    while (folder := _open.get(path)) and folder.closing:
        await asyncio.wait([folder.closing])
    if folder is None:
        _check_names(settings)
        folder = _Folder(path, settings)
        forks.track(folder.host.dispatcher)  # which its gRPC servers hold
        folder.elect()
        _open[path] = folder
    elif settings and settings != folder.settings:
        raise SetupError(f"{path} is open in this process with other settings")
    folder.clients += 1
    try:
        await folder.started("session")
    except BaseException:
        await _leave(folder)
        raise
    return folder


async def _leave(folder: _Folder) -> None:
    folder.clients -= 1
    if not folder.clients:
        folder.closing = asyncio.create_task(folder.close())
        await asyncio.shield(folder.closing)


def _check_names(settings: Mapping[str, object]) -> None:
    if settings:
        groups = [
            *topics.SETTINGS,
            *(group for name in components.EMBEDDED for group in components.load(name).SETTINGS),
        ]
        if unknown := settings.keys() - {field.name for group in groups for field in fields(group)}:
            raise InvalidInputError(f"there is no setting {min(unknown)!r}: `lorelog serve --help` lists them")


@atexit.register
def _close_all() -> None:
    async def close() -> None:
        for folder in [*_open.values()]:
            folder.closing = folder.closing or asyncio.create_task(folder.close())
            await asyncio.gather(folder.closing, return_exceptions=True)

    if _open:
        background.wait(close())


if hasattr(os, "register_at_fork"):
    _inherited: list[_Folder] = []  # kept, since closing the parent's files in a child could damage them

    def _disown() -> None:
        _inherited.extend(_open.values())
        _open.clear()

    os.register_at_fork(after_in_child=_disown)


class _Membership:
    """One client's hold on a folder, taken at its first call."""

    def __init__(self, path: str, settings: Mapping[str, object]) -> None:
        self._path, self._settings = Path(path).expanduser().absolute(), dict(settings)
        self._joining: asyncio.Task[_Folder] | None = None
        self._left = False
        self.folder: _Folder | None = None

    async def join(self) -> _Folder:
        if self._left:
            raise UnavailableError("the client was closed during the call")
        joining = self._joining = self._joining or asyncio.create_task(_join(self._path, self._settings))
        try:
            self.folder = await asyncio.shield(joining)
        except Exception:
            self._joining = None
            raise
        return self.folder

    async def leave(self) -> None:
        forks.check()
        joining, self._joining, self._left, self.folder = self._joining, None, True, None
        if joining:
            await asyncio.wait([joining])
            if not joining.exception():
                await _leave(joining.result())


class FolderTransport:
    def __init__(self, path: str, tenant: str | None, settings: Mapping[str, object]) -> None:
        self._membership = _Membership(path, settings)
        self._caller = Caller(tenant or DEFAULT_TENANT)

    async def open(self) -> None:
        await background.run(self._membership.join())

    async def close(self) -> None:
        await background.run(self._membership.leave())

    def acting(self, *, tenant: str | None = None, token: str | None = None) -> "FolderTransport":
        sibling = copy.copy(self)
        sibling._caller = Caller(tenant or self._caller.tenant)
        return sibling

    async def call(self, request: Message, reply: type[R], timeout: float) -> R:
        method, folder = METHODS[type(request)], self._membership.folder
        if not (method.handler in CARRIED and folder and method.component in folder.host.dispatcher.services):
            return await background.run(self._call(request, reply, timeout))
        forks.check()
        parent = tracing.traceparent()
        try:
            response: R = await background.call(
                partial(folder.host.dispatcher.submit, method, request, self._caller, parent), timeout
            )
        except TimeoutError:
            raise too_late(method) from None
        return response

    async def stream(self, request: Message, reply: type[R]) -> AsyncGenerator[R, None]:
        async def step() -> R | None:
            return await anext(responses, None)

        responses = self._stream(request, reply)
        while (response := await background.run(step())) is not None:
            yield response

    async def _call(self, request: Message, reply: type[R], timeout: float) -> R:
        return await (await self._route(request)).call(request, reply, timeout)

    async def _stream(self, request: Message, reply: type[R]) -> AsyncGenerator[R, None]:
        async with aclosing((await self._route(request)).stream(request, reply)) as responses:
            async for response in responses:
                yield response

    async def _route(self, request: Message) -> HostTransport:
        folder = self._membership.folder or await self._membership.join()
        forks.check()
        if (component := METHODS[type(request)].component) not in folder.host.dispatcher.services:
            await folder.started(component)
        return folder.host.transport(self._caller)
