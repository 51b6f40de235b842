"""A Google ADK invocation that is killed, resumes in another process, and remembers in a new session.

    python examples/adk_runner.py [FOLDER or HOST:PORT]

The model is scripted, so it needs no key. Give `model=` a model's name to use a real one.
"""

import asyncio
import multiprocessing
import os
import signal
import sys
import tempfile
import uuid

from google.adk.agents import LlmAgent
from google.adk.apps import App, ResumabilityConfig
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import Runner
from google.adk.tools import ToolContext, load_memory
from google.genai import types

import lorelog
from lorelog.contrib.adk import LorelogMemoryService, LorelogSessionService

ANA = {"app_name": "travel", "user_id": "ana"}


def book(city: str, tool_context: ToolContext) -> str:
    """Books a flight."""
    print("(charged)", flush=True)
    tool_context.state["user:last_trip"] = city
    return f"Booked a flight to {city}."


class Scripted(BaseLlm):
    """Calls one tool and repeats its result, or dies on seeing it."""

    model: str = "scripted"
    call: dict | None = None
    dies: bool = False

    async def generate_content_async(self, llm_request, stream=False):
        answer = llm_request.contents[-1].parts[0].function_response
        if answer and self.dies:
            os.kill(os.getpid(), signal.SIGKILL)
        part = types.Part(text=text_of(answer.response["result"])) if answer else types.Part(function_call=self.call)
        yield LlmResponse(content=types.ModelContent(part), usage_metadata={})


def text_of(result):
    return result if isinstance(result, str) else " ".join(each.content.parts[0].text for each in result.memories)


async def run(client, model, session_id, text=None, **resuming):
    agent = LlmAgent(name="agent", model=model, tools=[book, load_memory])
    app = App(name=ANA["app_name"], root_agent=agent, resumability_config=ResumabilityConfig(is_resumable=True))
    services = {"session_service": LorelogSessionService(client), "memory_service": LorelogMemoryService(client)}
    async with Runner(app=app, auto_create_session=True, **services) as runner:
        message = text and types.UserContent(text)
        events = runner.run_async(user_id=ANA["user_id"], session_id=session_id, new_message=message, **resuming)
        return [event.content.parts[0].text async for event in events if event.content][-1]


def first_process(target, trip):
    model = Scripted(call={"name": "book", "args": {"city": "Oslo"}}, dies=True)
    asyncio.run(run(lorelog.connect(target), model, trip, "I live in Graz. Book me a flight to Oslo."))


async def main(target):
    trip, later = str(uuid.uuid4()), str(uuid.uuid4())
    process = multiprocessing.get_context("spawn").Process(target=first_process, args=(target, trip))
    process.start()
    process.join()
    print("Killed:", process.exitcode == -signal.SIGKILL)

    async with lorelog.aio.connect(target) as client:
        sessions = LorelogSessionService(client)
        cut_short = (await sessions.get_session(**ANA, session_id=trip)).events[-1].invocation_id
        print("Resumed:", await run(client, Scripted(), trip, invocation_id=cut_short))

        await LorelogMemoryService(client).add_session_to_memory(await sessions.get_session(**ANA, session_id=trip))
        recalling = Scripted(call={"name": "load_memory", "args": {"query": "Where does the user live?"}})
        print("Remembered:", await run(client, recalling, later, "Where do I live?"))
        print("State:", (await sessions.get_session(**ANA, session_id=later)).state)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(sys.argv[1] if sys.argv[1:] else folder))
