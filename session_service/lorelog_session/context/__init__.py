"""Working memory: the next request to a model, and where a session stands. All are pure functions of a history."""

from lorelog_session.context.building import build
from lorelog_session.context.resuming import resume
from lorelog_session.context.summaries import check_summary

__all__ = ["build", "check_summary", "resume"]
