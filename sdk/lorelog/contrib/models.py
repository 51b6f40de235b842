"""Building the frameworks' pydantic models from values that were validated before they were stored."""

from collections.abc import Iterable
from typing import Any, TypeVar

M = TypeVar("M")

_set = object.__setattr__


def restored(kind: type[M], fields: dict[str, Any], given: Iterable[str], extra: dict[str, Any] | None = None) -> M:
    """As unpickling does, at a fraction of the cost of `model_construct`. `fields` has all of them, and is kept."""
    model = object.__new__(kind)
    _set(model, "__dict__", fields)
    _set(model, "__pydantic_fields_set__", set(given))
    _set(model, "__pydantic_extra__", extra)
    _set(model, "__pydantic_private__", None)
    return model
