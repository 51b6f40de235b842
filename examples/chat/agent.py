"""A scripted agent, and the chat page that talks to it. It needs no model and no key.

    lorelog serve --allowed-origins http://127.0.0.1:8000
    python examples/chat/agent.py

Open http://127.0.0.1:8000 in two windows. Reload, go offline, steer or stop in either, or ask for a refund.
The page and the agent never meet: both only know the session.
"""

import argparse
import asyncio
import json
import threading
from contextlib import aclosing, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlencode

import lorelog.aio
from lorelog import RunCancelledError, formats

STORY = (
    "Each word of this reply is an event in the session's log before you see it. So you can close this window, open "
    "another, or lose the network, and the text will be whole when you are back. Stop works from any window, and what "
    "was written until then is kept. Steer me with the word loud, and I will go on in capitals."
)
REFUND = {"id": "refund", "type": "function", "function": {"name": "refund", "arguments": json.dumps({"order": 7})}}


async def answer(run, said, pace):
    if "refund" in said.lower() and not await run.pending_calls():
        await run.append({"role": "assistant", "content": None, "tool_calls": [REFUND]})
    text = STORY
    for call in await run.pending_calls():
        approved = await run.approval(call)
        await run.tool_result(call, "refunded" if approved else "the user said no", is_error=not approved)
        text = "Order 7 is refunded." if approved else "I have left order 7 as it is."
    began = await run.session.head()
    async with run.stream() as reply:
        for word in text.split():
            steering = await run.session.events(began, kinds="control")
            await reply.write((word.upper() if any("loud" in str(each.data) for each in steering) else word) + " ")
            await asyncio.sleep(pace)


async def attend(session, pace):
    """Answers whenever the last word is the user's, or a call has no result. So it also resumes after a crash."""
    async with aclosing(session.watch(await session.head() - 1)) as events:
        first = True
        async for event in events:
            if first or (event.kind == "message" and not event.run_id):
                first = False
                for last in map(formats.read, await session.messages(last=1)):
                    if last.role == "user" or last.calls:
                        with suppress(RunCancelledError):
                            async with session.run() as run:
                                await answer(run, last.text, pace)


async def main(options, port):
    async with lorelog.aio.connect(options.at, token=options.token) as client:
        session = await client.session(options.session, user="ana", lifetime=None)
        print(f"Open http://127.0.0.1:{port}/#{urlencode({'session': session.id})}", flush=True)
        await attend(session, options.pace)


class Page(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--at", default="127.0.0.1:7070", help="the session service")
    parser.add_argument("--token", help="the agent's token, if the server has auth")
    parser.add_argument("--session", default="chat")
    parser.add_argument("--port", type=int, default=8000, help="where to serve the page")
    parser.add_argument("--pace", type=float, default=0.15, help="seconds between words")
    options = parser.parse_args()
    pages = ThreadingHTTPServer(("127.0.0.1", options.port), partial(Page, directory=Path(__file__).parent))
    threading.Thread(target=pages.serve_forever, daemon=True).start()
    with suppress(KeyboardInterrupt):
        asyncio.run(main(options, pages.server_port))
