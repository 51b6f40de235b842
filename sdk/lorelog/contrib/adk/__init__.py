"""Google ADK's session and memory services."""

from lorelog.contrib.adk.memory import LorelogMemoryService
from lorelog.contrib.adk.sessions import LorelogSessionService

__all__ = ["LorelogMemoryService", "LorelogSessionService"]
