"""LangGraph's checkpointer and store."""

from lorelog.contrib.langgraph.saver import LorelogSaver
from lorelog.contrib.langgraph.store import LorelogStore

__all__ = ["LorelogSaver", "LorelogStore"]
