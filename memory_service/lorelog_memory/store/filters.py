"""Filters on the store's values, and patterns on its namespaces."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from lorelog.errors import InvalidInputError

_ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


def check(wanted: object) -> None:
    if not isinstance(wanted, dict):
        raise InvalidInputError("a filter must be a JSON object")
    for name, inner in wanted.items():
        if name.startswith("$") and name not in {"$eq", "$ne", *_ORDERINGS}:
            raise InvalidInputError(f"the filter has the unknown operator {name[:40]!r}")
        if isinstance(inner, dict) and not name.startswith("$"):
            check(inner)


def matches(value: Any, wanted: Any) -> bool:
    """An object matches if its named fields do, a missing field being null. Anything else must be equal."""
    if not isinstance(wanted, dict):
        return _equal(value, wanted)
    return all(
        _holds(name, value, inner)
        if name.startswith("$")
        else isinstance(value, dict) and matches(value.get(name), inner)
        for name, inner in wanted.items()
    )


def _equal(one: Any, other: Any) -> bool:
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _holds(name: str, value: Any, operand: Any) -> bool:
    """Numbers are ordered among numbers and strings among strings. Nothing else has an order."""
    if name not in _ORDERINGS:
        return _equal(value, operand) == (name == "$eq")
    kinds = {type(value), type(operand)}
    return (kinds <= {int, float} or kinds == {str}) and _ORDERINGS[name](value, operand)


def fits(namespace: Sequence[str], prefix: Sequence[str], suffix: Sequence[str]) -> bool:
    ends = ((namespace, prefix), (namespace[::-1], suffix[::-1]))
    return len(namespace) >= max(len(prefix), len(suffix)) and all(
        wanted in ("*", label) for labels, pattern in ends for label, wanted in zip(labels, pattern, strict=False)
    )
