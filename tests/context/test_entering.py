"""A call that belongs in a `with` says so when it is made without one."""

import pytest

import lorelog
from lorelog import InvalidInputError


def test_a_run_that_was_not_entered(client):
    with pytest.raises(InvalidInputError, match=r"no run has started: write `with session.run\(\) as run:`"):
        client.session("chat").run().context()


async def test_an_async_run_that_was_not_entered(tmp_path):
    async with lorelog.aio.connect(tmp_path) as client:
        with pytest.raises(InvalidInputError, match=r"write `async with session.run\(\) as run:`"):
            await (await client.session("chat")).run().context()


def test_a_stream_that_was_not_entered(client):
    with client.session("chat").run() as run:
        assert not hasattr(run.stream(), "write")
        with pytest.raises(InvalidInputError, match=r"write `with run.stream\(\) as reply:`"):
            run.stream().write("Hello")


async def test_an_async_stream_that_was_awaited_or_entered_without_async(tmp_path):
    async with lorelog.aio.connect(tmp_path) as client, (await client.session("chat")).run() as run:
        with pytest.raises(InvalidInputError, match=r"write `async with run.stream\(\) as reply:`"):
            await run.stream()
        with pytest.raises(InvalidInputError, match="async with"), run.stream():
            pass
