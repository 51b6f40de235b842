"""A LangGraph graph that is killed, resumes in another process, travels back in time, and remembers in a new thread.

    python examples/langgraph_graph.py [FOLDER or HOST:PORT]

The model is scripted, so it needs no key. Put any chat model in its place.
"""

import multiprocessing
import os
import signal
import sys
import tempfile
import uuid

from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, interrupt

import lorelog
from lorelog.contrib.langgraph import LorelogSaver, LorelogStore


def book(city: str) -> str:
    """Books a flight, once the traveller has agreed."""
    return f"Booked a flight to {city}." if interrupt(f"Book a flight to {city}?") else "Nothing was booked."


def build(client, model):
    def assistant(state, config):
        question = next(message.text for message in reversed(state["messages"]) if message.type == "human")
        known = client.recall(question, user=config["configurable"]["user_id"])
        return {"messages": [model.invoke([SystemMessage(known.text), *state["messages"]])]}

    graph = StateGraph(MessagesState).add_node(assistant).add_node("tools", ToolNode([book]))
    graph.add_edge(START, "assistant").add_conditional_edges("assistant", tools_condition).add_edge(
        "tools", "assistant"
    )
    return graph.compile(checkpointer=LorelogSaver(client), store=LorelogStore(client))


def repeating(which):
    """A model that answers with one of the messages that it is given."""
    return RunnableLambda(lambda messages: AIMessage(messages[which].text))


def first_process(target, trip):
    call = AIMessage("", tool_calls=[{"id": "call-1", "name": "book", "args": {"city": "Oslo"}}])
    graph = build(lorelog.connect(target), FakeMessagesListChatModel(responses=[call]))
    graph.invoke({"messages": [("user", "I live in Graz. Book me a flight to Oslo.")]}, trip)
    os.kill(os.getpid(), signal.SIGKILL)


def main(target):
    trip, later = ({"configurable": {"thread_id": str(uuid.uuid4()), "user_id": "ana"}} for _ in range(2))
    process = multiprocessing.get_context("spawn").Process(target=first_process, args=(target, trip))
    process.start()
    process.join()
    print("Killed:", process.exitcode == -signal.SIGKILL)

    with lorelog.connect(target) as client:
        graph = build(client, repeating(-1))
        waiting = graph.get_state(trip)
        print("Waiting:", waiting.interrupts[0].value)
        print("Resumed:", graph.invoke(Command(resume=True), trip)["messages"][-1].text)

        graph.invoke(None, graph.update_state(waiting.config, None, as_node="__copy__"))  # back to the question
        print("Had she declined:", graph.invoke(Command(resume=False), trip)["messages"][-1].text)

        graph.checkpointer.hand_off(trip["configurable"]["thread_id"], wait=True)  # or leave it idle for 10 minutes
        answer = build(client, repeating(0)).invoke({"messages": [("user", "Where do I live?")]}, later)
        print("Remembered:", *answer["messages"][-1].text.split())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1] if sys.argv[1:] else folder)
