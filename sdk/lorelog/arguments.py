"""Checks of a caller's arguments, so that a mistake is named instead of surfacing from protobuf."""

from collections.abc import Iterable

from lorelog.errors import InvalidInputError

_LARGEST = 1 << 62


def text(value: object, name: str) -> str:
    """An id or a name. It is compared as exact bytes, so it must have some."""
    if not isinstance(value, str) or not value:
        raise InvalidInputError(f"{name} must be a string that is not empty, not {value!r}")
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            raise InvalidInputError(f"{name} holds a lone surrogate: {value!r}") from None
    return value


def optional_text(value: object, name: str) -> str | None:
    return None if value is None else text(value, name)


def texts(values: str | Iterable[str], name: str) -> list[str]:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return [text(value, name) for value in (values if several else [values])]


def whole(value: object, name: str, *, least: int = 0, most: int = _LARGEST) -> int:
    if not isinstance(value, int) or isinstance(value, bool) or not least <= value <= most:
        unbounded = most == _LARGEST and not (isinstance(value, int) and value > most)
        span = f"of at least {least}" if unbounded else f"from {least} to {most:,}"
        raise InvalidInputError(f"{name} must be a whole number {span}, not {value!r}")
    return value


def flag(value: object, name: str) -> bool:
    """Python takes "no" and "false" for true, which would approve a call or run a payment again."""
    if not isinstance(value, int) or value not in (0, 1):
        raise InvalidInputError(f"{name} must be True or False, not {value!r}")
    return bool(value)
