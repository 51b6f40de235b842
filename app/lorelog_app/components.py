"""The table of components, in the order in which they start. `lorelog_common.component` says what each must offer.

One that is not `EMBEDDED` keeps nothing and acts for callers from outside, so its `run` takes the host and its guard.
"""

from importlib import import_module
from types import ModuleType

COMPONENTS = {
    "session": "lorelog_session.component",
    "memory": "lorelog_memory.component",
    "compactor": "lorelog_compactor.component",
    "gateway": "lorelog_app.gateway.component",
}
SERVICES = ("session", "memory")
EMBEDDED = (*SERVICES, "compactor")
"""What `lorelog.connect(folder)` runs."""
DRAIN_THEMSELVES = ("session",)
"""Services that take calls while they stop: a session replica serves on until it has handed its partitions over."""


def load(name: str) -> ModuleType:
    return import_module(COMPONENTS[name])
