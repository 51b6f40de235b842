"""Settings are fields of frozen dataclasses. The field `idle_after` is `--idle-after` and `LORELOG_IDLE_AFTER`."""

import dataclasses
import os
import typing
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from lorelog.errors import SetupError

T = TypeVar("T")


def setting(default: T, help: str, *, secret: bool = False) -> T:
    """Declares a field. Durations are seconds. Annotate with `msgspec.Meta` to bound a value."""
    return dataclasses.field(default=default, repr=not secret, metadata={"help": help, "secret": secret})


def variable(name: str) -> str:
    return f"LORELOG_{name.upper()}"


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def load(group: type[T], flags: Mapping[str, object]) -> T:
    """Reads one group of settings: a flag wins over its variable. An empty variable counts as unset."""
    values: dict[str, Any] = {}
    for name, kind in typing.get_type_hints(group, include_extras=True).items():
        given = flags.get(name)
        if given is None:
            given = os.environ.get(variable(name)) or None
        if given is not None:
            try:
                values[name] = msgspec.convert(given, kind, strict=False)
            except msgspec.ValidationError as error:
                raise SetupError(f"{flag(name)} ({variable(name)}) is not valid: {error}") from None
    return group(**values)
