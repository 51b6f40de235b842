"""Small LangGraph graphs."""

from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage
from langgraph.channels import DeltaChannel
from langgraph.graph import START, MessagesState, StateGraph


def add_all(state, writes):
    return [*(state or []), *(item for write in writes for item in write)]


class Deltas(TypedDict):
    messages: Annotated[list, DeltaChannel(add_all, snapshot_frequency=3)]


def thread(id="t", **more):
    return {"configurable": {"thread_id": id, **more}}


def graph_of(saver, node=lambda state: {}, state=MessagesState):
    return StateGraph(state).add_node("node", node, input_schema=state).add_edge(START, "node").compile(saver)


def echo(state):
    return {"messages": [AIMessage(f"re: {state['messages'][-1].content}", id=f"ai{len(state['messages'])}")]}


def texts(graph, config):
    return [message.content for message in graph.get_state(config).values.get("messages", [])]
