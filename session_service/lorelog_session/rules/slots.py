"""State slots."""

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from lorelog import exactjson
from lorelog.errors import InvalidInputError, LimitError
from lorelog.v1.events_pb2 import Event
from lorelog_session import tags
from lorelog_session.history import History, latest

if TYPE_CHECKING:
    from jsonschema.protocols import Validator


def current(history: History, *, after_name: str = "") -> Iterator[Event]:
    """The event that gave each slot its value, by name. Private slots are among them."""
    for tag in history.tags(tags.SLOT):
        if tag > tags.slot(after_name):
            event = latest(history, tag, visible_only=True)
            if event is not None and not event.state.deleted:
                yield event


def settle(history: History, event: Event, max_bytes: int) -> None:
    """Fills in what the change leaves as it was, and checks the value against it."""
    change, tag = event.state, tags.slot(event.state.name)
    # Privacy outlives a rollback or a deletion: only saying so makes a slot public again.
    if not change.HasField("private") and (last := latest(history, tag)) and last.state.private:
        change.private = True
    if change.deleted:
        return
    if before := latest(history, tag, visible_only=True):
        if not change.HasField("schema_json") and before.state.schema_json:
            change.schema_json = before.state.schema_json
        if not change.HasField("max_bytes") and before.state.max_bytes:
            change.max_bytes = before.state.max_bytes
    limit = change.max_bytes or max_bytes
    if len(event.json) > limit:
        setting = "its max_bytes" if change.max_bytes else "max_slot_bytes"
        raise LimitError(
            f"the slot {change.name!r} may hold {limit:,} bytes ({setting}), and the value has {len(event.json):,}"
        )
    if change.schema_json:
        _validate(change.name, change.schema_json, exactjson.loads(event.json))


def _validate(name: str, schema_json: bytes, value: object) -> None:
    from jsonschema.exceptions import best_match
    from referencing.exceptions import Unresolvable

    try:
        error = best_match(_validator(schema_json).iter_errors(value))  # type: ignore[arg-type]
    except (Unresolvable, RecursionError) as problem:
        raise InvalidInputError(f"the schema of the slot {name!r} has a $ref that leads nowhere: {problem}") from None
    if error:
        raise InvalidInputError(f"the slot {name!r} breaks its schema at {error.json_path}: {error.message[:300]}")


@lru_cache(maxsize=128)
def _validator(schema_json: bytes) -> "Validator":
    import jsonschema
    from referencing import Registry

    schema = exactjson.parse(schema_json, "the schema")
    default = jsonschema.Draft202012Validator
    try:
        kind = jsonschema.validators.validator_for(schema, default=default) if isinstance(schema, dict) else default
        kind.check_schema(schema)
    except (jsonschema.SchemaError, TypeError, AttributeError) as error:
        raise InvalidInputError(f"the schema is not a JSON Schema: {str(error).splitlines()[0]}") from None
    return kind(schema, registry=Registry())  # an empty registry, so that a $ref never fetches a URL
