"""Copies one tenant's sessions and memory from one deployment to another, and checks the copy."""

from lorelog.aio import Client
from lorelog_app.copying.memory import copy_memory
from lorelog_app.copying.report import Progress, Report
from lorelog_app.copying.sessions import copy_sessions, other_tenants

__all__ = ["Progress", "Report", "copy", "other_tenants"]


async def copy(source: Client, target: Client, progress: Progress) -> Report:
    """The order matters, because both sides go on compacting.

    Sessions are copied as they stood before memory was read, so a range that the copy marks as compacted has its
    memories there. Memory is written first, so a hand-off that the target sends again finds its result.
    """
    report = Report()
    sessions = await source.sessions()
    await copy_memory(source.rpc, target.rpc, report, progress)
    await copy_sessions(sessions, source, target, report, progress)
    return report
