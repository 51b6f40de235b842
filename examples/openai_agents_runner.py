"""An OpenAI Agents SDK run that is killed, resumes in another process, and remembers in a new session.

    python examples/openai_agents_runner.py [FOLDER or HOST:PORT]

The model is scripted, so it needs no key. Leave out `model=` to use a real one.
"""

import asyncio
import multiprocessing
import os
import signal
import sys
import tempfile
import uuid

from agents import Agent, Runner, function_tool, set_tracing_disabled
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

import lorelog
from lorelog.contrib.openai_agents import LorelogSession, recall_tool

set_tracing_disabled(True)


@function_tool
def book(city: str) -> str:
    """Books a flight."""
    print("(charged)", flush=True)
    return f"Booked a flight to {city}."


def agent(client, *script):
    return Agent("Travel agent", tools=[book, recall_tool(client, user="ana")], model=ScriptedModel(script))


def calling(tool, **arguments):
    return [function_call(tool, arguments, call_id=uuid.uuid4().hex)]


DIE = ModelStep.respond(lambda call: os.kill(os.getpid(), signal.SIGKILL))
REPEAT_THE_RESULT = ModelStep.respond(lambda call: [assistant_message(call.input[-1]["output"])])


def first_process(target, trip):
    client = lorelog.connect(target)
    session = LorelogSession(trip, client, user="ana")
    asked = "I live in Graz. Book me a flight to Oslo."
    Runner.run_sync(agent(client, calling("book", city="Oslo"), DIE), asked, session=session)


async def main(target):
    trip, later = str(uuid.uuid4()), str(uuid.uuid4())
    process = multiprocessing.get_context("spawn").Process(target=first_process, args=(target, trip))
    process.start()
    process.join()
    print("Killed:", process.exitcode == -signal.SIGKILL)

    async with lorelog.aio.connect(target) as client:
        session = LorelogSession(trip, client, user="ana")
        result = await Runner.run(agent(client, REPEAT_THE_RESULT), [], session=session)  # no new input
        print("Resumed:", result.final_output)

        await session.hand_off(wait=True)  # or leave it idle for 10 minutes
        recalling = agent(client, calling("recall", query="Where does the user live?"), REPEAT_THE_RESULT)
        result = await Runner.run(recalling, "Where do I live?", session=LorelogSession(later, client, user="ana"))
        print("Remembered:", *result.final_output.split())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(sys.argv[1] if sys.argv[1:] else folder))
