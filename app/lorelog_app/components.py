"""The table of components, in the order in which they start. `lorelog_common.component` says what each must offer."""

from importlib import import_module
from types import ModuleType

COMPONENTS = {
    "session": "lorelog_session.component",
    "memory": "lorelog_memory.component",
    "compactor": "lorelog_compactor.component",
}
SERVICES = ("session", "memory")
EMBEDDED = (*SERVICES, "compactor")
"""What `lorelog.connect(folder)` runs."""


def load(name: str) -> ModuleType:
    return import_module(COMPONENTS[name])
