"""Limits that both services apply."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from lorelog.errors import InvalidInputError, LimitError
from lorelog_common.settings import setting

MIB = 1 << 20
Count = Annotated[int, Meta(gt=0)]
Seconds = Annotated[float, Meta(gt=0)]


@dataclass(frozen=True)
class Limits:
    max_call_bytes: Annotated[int, Meta(gt=0, le=64 * MIB)] = setting(16 * MIB, "The largest call, in bytes.")
    max_id_bytes: Count = setting(512, "The longest id or name, in bytes.")
    max_queue_wait: Seconds = setting(2.0, "Seconds that calls may wait their turn before more are turned away.")

    def check_id(self, value: str, name: str, *, optional: bool = False) -> None:
        if not value and not optional:
            raise InvalidInputError(f"{name} must not be empty")
        if len(value.encode()) > self.max_id_bytes:
            raise LimitError(f"{name} is longer than the limit of {self.max_id_bytes} bytes (max_id_bytes)")

    def check_size(self, size: int) -> None:
        if size > self.max_call_bytes:
            raise LimitError(f"the call has {size:,} bytes, past the limit of {self.max_call_bytes:,} (max_call_bytes)")
