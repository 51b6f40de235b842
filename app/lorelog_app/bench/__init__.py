"""`lorelog bench`: a load at a fixed arrival rate, its latencies, and a check that it all reads back."""

from lorelog_app.bench.job import Bench
from lorelog_app.bench.plan import Plan
from lorelog_app.bench.report import Report

__all__ = ["Bench", "Plan", "Report"]
