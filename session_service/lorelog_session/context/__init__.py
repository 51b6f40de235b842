"""Working memory: the next request to a model, and where a session stands."""

from lorelog_session.context.building import build
from lorelog_session.context.forgotten import RecentlyForgotten
from lorelog_session.context.resuming import resume
from lorelog_session.context.summaries import check_summary

__all__ = ["RecentlyForgotten", "build", "check_summary", "resume"]
