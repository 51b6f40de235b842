"""Between Python's times and the protocol's microseconds."""

import math
from datetime import UTC, datetime, timedelta

from lorelog.errors import InvalidInputError

Duration = float | timedelta
"""Seconds, or a `timedelta`."""

SECOND = 1_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LONGEST = timedelta(days=365_000).total_seconds()


def seconds(duration: Duration, name: str) -> float:
    value = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if not isinstance(value, int | float) or not 0 < value <= _LONGEST:
        raise InvalidInputError(f"{name} must be a positive number of seconds or a timedelta, not {duration!r}")
    return value


def duration_us(duration: Duration | None, name: str) -> int:
    """None gives 0, which the protocol reads as no limit."""
    return 0 if duration is None else math.ceil(seconds(duration, name) * SECOND)


def aware(moment: datetime, name: str) -> datetime:
    if not isinstance(moment, datetime) or moment.utcoffset() is None:
        raise InvalidInputError(f"{name} must be a datetime with a time zone, not {moment!r}")
    return moment


def moment_us(moment: datetime, name: str = "time") -> int:
    return (aware(moment, name) - _EPOCH) // timedelta(microseconds=1)


def from_us(microseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=microseconds)
