"""Small LangGraph graphs."""

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph


def thread(id="t", **more):
    return {"configurable": {"thread_id": id, **more}}


def graph_of(saver, node=lambda state: {}, state=MessagesState):
    return StateGraph(state).add_node("node", node, input_schema=state).add_edge(START, "node").compile(saver)


def echo(state):
    return {"messages": [AIMessage(f"re: {state['messages'][-1].content}", id=f"ai{len(state['messages'])}")]}


def texts(graph, config):
    return [message.content for message in graph.get_state(config).values.get("messages", [])]
