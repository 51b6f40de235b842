"""Loading messages, which come in pages and may come from the service's memory."""

from contextlib import aclosing

import lorelog
from lorelog import exactjson
from lorelog.v1 import session_pb2 as rpc
from support.conversations import said


async def test_a_rollback_during_a_load_does_not_change_it(tmp_path):
    written = [said(f"{number} " + "x" * 500_000) for number in range(12)]
    async with lorelog.aio.connect(tmp_path) as client:
        session = await client.session("trip")
        await session.extend(written)
        request = rpc.ReadMessagesRequest(session_id="trip")
        async with aclosing(client.rpc.stream(request, rpc.ReadMessagesResponse)) as pages:
            loaded = exactjson.loads((await anext(pages)).json)
            assert len(loaded) < len(written)
            await session.rollback(2)
            loaded += [message async for page in pages for message in exactjson.loads(page.json)]
        assert len(loaded) == len(written)
        assert loaded == written
        assert await session.messages() == written[:1]
