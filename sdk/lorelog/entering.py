"""Says what is wrong when a call that belongs in a `with` is made without one."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

from lorelog.errors import InvalidInputError

F = TypeVar("F", bound=Callable[..., Any])


class _NotEntered(InvalidInputError, AttributeError):
    """An `AttributeError` too, so that `hasattr` and debuggers go on working."""


class _Unentered:
    def __init__(self, manager: Any, call: str, name: str) -> None:
        self._manager, self._call, self._name = manager, call, name

    def __enter__(self) -> Any:
        return self._part("__enter__")()

    def __exit__(self, *error: object) -> Any:
        return self._manager.__exit__(*error)

    def __aenter__(self) -> Any:
        return self._part("__aenter__")()

    def __aexit__(self, *error: object) -> Any:
        return self._manager.__aexit__(*error)

    def __await__(self) -> NoReturn:
        raise self._mistake()

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name) if name.startswith("_") else self._mistake()

    def _part(self, name: str) -> Any:
        if not hasattr(self._manager, name):
            raise self._mistake()
        return getattr(self._manager, name)

    def _mistake(self) -> _NotEntered:
        keyword = "async with" if hasattr(self._manager, "__aenter__") else "with"
        return _NotEntered(f"no {self._name} has started: write `{keyword} {self._call} as {self._name}:`")


def needs_with(call: str, name: str) -> Callable[[F], F]:
    """For a method that gives a context manager, sync or async, and is used as in `with {call} as {name}`."""

    def decorate(method: F) -> F:
        @functools.wraps(method)
        def checked(*arguments: Any, **options: Any) -> _Unentered:
            return _Unentered(method(*arguments, **options), call, name)

        return cast(F, checked)

    return decorate
