"""Ids that the client makes up."""

import itertools
import os
import secrets

_prefix = secrets.token_urlsafe(9)
_counter = itertools.count()


def event_id() -> str:
    """Unique, and in order within a process, which keeps the service's index of ids cheap to write."""
    return f"{_prefix}{next(_counter):06x}"


def random_id() -> str:
    return secrets.token_hex(6)


def _renew() -> None:
    global _prefix
    _prefix = secrets.token_urlsafe(9)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew)
