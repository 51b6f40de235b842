"""What lorelog keeps in Weaviate, and the requests that write and read it. Nothing here does I/O.

Each model and analyser has two collections. One has a tenant per scope, which holds its entries and its mark. The
other is a ledger of every scope's mark and last use, which can be read without waking any tenant.
"""

import hashlib
import random
import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from weaviate.proto.v1 import base_pb2, batch_pb2, search_get_pb2

from lorelog.errors import SetupError
from lorelog_memory.embedding.base import Vector
from lorelog_memory.index.base import FOREVER, K1, B, Entry, Mark, Search
from lorelog_memory.memory import DAY

FORMAT = 1
_Filters: Any = base_pb2.Filters


@dataclass(frozen=True)
class Collections:
    prefix: str
    suffix: str

    @classmethod
    def of(cls, prefix: str, flavour: str) -> "Collections":
        if not re.fullmatch(r"[A-Z][A-Za-z0-9]{0,63}", prefix):
            raise SetupError("--weaviate-prefix must be a capital letter and then up to 63 letters and digits")
        return cls(prefix, hashlib.blake2b(f"{FORMAT} {flavour}".encode(), digest_size=6).hexdigest())

    @property
    def memories(self) -> str:
        return f"{self.prefix}_memories_{self.suffix}"

    @property
    def ledger(self) -> str:
        return f"{self.prefix}_ledger_{self.suffix}"

    def others(self, names: Sequence[str]) -> list["Collections"]:
        """Those that were made for another model or analyser."""
        found = (re.fullmatch(rf"{self.prefix}_memories_([0-9a-f]{{12}})", name) for name in names)
        return [Collections(self.prefix, match[1]) for match in found if match and match[1] != self.suffix]


def schemas(names: Collections, flavour: str) -> list[dict[str, Any]]:
    def stored(name: str, kind: str, **indexes: object) -> dict[str, Any]:
        return {"name": name, "dataType": [kind], "indexFilterable": False, "indexSearchable": False, **indexes}

    memories = {
        "class": names.memories,
        "description": f"lorelog's index, format {FORMAT}, for {flavour}",
        "vectorizer": "none",
        # A late write must not bring back a tenant that was erased.
        "multiTenancyConfig": {"enabled": True, "autoTenantCreation": False, "autoTenantActivation": True},
        "invertedIndexConfig": {"bm25": {"k1": K1, "b": B}, "stopwords": {"preset": "none"}},
        "vectorIndexType": "hnsw",
        "vectorIndexConfig": {"distance": "cosine", "flatSearchCutoff": 5000, "skipDefaultQuantization": True},
        "properties": [
            stored("memory", "text"),
            stored("mark", "text"),
            stored("terms", "text", indexSearchable=True, tokenization="whitespace"),
            stored("since", "int", indexRangeFilters=True),
            *(
                stored(name, "int", indexFilterable=True)
                for name in ("type", "until", "saidDay", "firstDay", "lastDay")
            ),
        ],
    }
    ledger = {
        "class": names.ledger,
        "description": f"How far each tenant of {names.memories} has come, and when it was last used",
        "vectorizer": "none",
        "vectorIndexConfig": {"skip": True},
        "properties": [stored("scope", "text"), stored("mark", "text"), stored("used", "int")],
    }
    return [memories, ledger]


def object_id(name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def new_object(collection: str, tenant: str, name: str, values: Mapping[str, Any], vector: Vector | None = None) -> Any:
    made = batch_pb2.BatchObject(collection=collection, tenant=tenant, uuid=object_id(name))
    made.properties.non_ref_properties.update(values)
    if vector is not None:
        # Weaviate does not index a vector again if it equals the stored one, even when a crash took it out of the
        # index. Another length makes it differ, and leaves every cosine as it was.
        made.vector_bytes = (vector * np.float32(random.uniform(1, 2))).astype("<f4").tobytes()
    return made


def entry_object(collection: str, scope: str, entry: Entry) -> Any:
    """Dates are whole days, because a range filter takes longer the more distinct values there are."""
    values = {
        "memory": entry.id,
        "terms": " ".join(entry.terms),
        "type": entry.type,
        "since": entry.current.start,
        "until": entry.current.end,
        "saidDay": entry.said_at // DAY,
        "firstDay": entry.happened.start // DAY,
        "lastDay": (entry.happened.end - 1) // DAY,
    }
    return new_object(collection, scope, entry.id, values, entry.vector)


def mark_objects(names: Collections, scope: str, mark: Mark) -> list[Any]:
    text = f"{mark.position} {mark.embedded} {mark.epoch}"
    return [
        new_object(names.memories, scope, "mark", {"mark": text}),
        new_object(names.ledger, "", f"mark {scope}", {"scope": scope, "mark": text}),
    ]


def use_object(names: Collections, scope: str, now_us: int) -> Any:
    return new_object(names.ledger, "", f"used {scope}", {"scope": scope, "used": now_us})


def read_mark(text: str) -> Mark:
    position, embedded, epoch = text.split(" ", 2)
    return Mark(epoch, int(position), int(embedded))


def named(*names: str) -> Any:
    ids = {"values": [object_id(name) for name in names]}
    return _Filters(operator=_Filters.OPERATOR_CONTAINS_ANY, target={"property": "_id"}, value_text_array=ids)


def request(collection: str, tenant: str, properties: Sequence[str], limit: int, **parts: object) -> Any:
    make: Any = search_get_pb2.SearchRequest
    wanted = {"non_ref_properties": properties}
    return make(collection=collection, tenant=tenant, properties=wanted, limit=limit, uses_127_api=True, **parts)


def searches(collection: str, scope: str, search: Search) -> dict[str, Any]:
    """The request for each list of `Hits`. One with nothing to ask is left out, as it would match everything."""
    if search.as_of == FOREVER - 1:
        conditions = [_compare("until", "EQUAL", FOREVER)]
    else:
        conditions = [
            _compare("since", "LESS_THAN_EQUAL", search.as_of),
            _compare("until", "GREATER_THAN", search.as_of),
        ]
    if search.types:
        conditions.append(_join("OR", *(_compare("type", "EQUAL", kind) for kind in sorted(search.types))))
    near = {}
    if search.vector is not None:
        near = {"near_vector": {"vector_bytes": search.vector.astype("<f4").tobytes()}, "metadata": {"distance": True}}

    def ask(*more: Any, **parts: object) -> Any:
        return request(collection, scope, ["memory"], search.limit, filters=_join("AND", *conditions, *more), **parts)

    requests = {}
    if search.terms:
        query = " ".join(dict.fromkeys(search.terms))
        requests["keyword"] = ask(bm25_search={"query": query, "properties": ["terms"]}, metadata={"score": True})
    if near:
        requests["vector"] = ask(**near)
    if search.dates:
        first, last = search.dates.start // DAY, (search.dates.end - 1) // DAY
        said, happened = (
            _join("AND", _compare(opens, "LESS_THAN_EQUAL", last), _compare(closes, "GREATER_THAN_EQUAL", first))
            for opens, closes in (("saidDay", "saidDay"), ("firstDay", "lastDay"))
        )
        requests["dated"] = ask(_join("OR", said, happened), **near)
    return requests


def scores(results: Sequence[Any]) -> dict[str, float]:
    found = {}
    for result in results:
        metadata = result.metadata
        score = 1 - metadata.distance if metadata.distance_present else metadata.score
        found[result.properties.non_ref_props.fields["memory"].text_value] = score
    return found


def _compare(name: str, operator: str, value: int) -> Any:
    return _Filters(operator=f"OPERATOR_{operator}", target={"property": name}, value_int=value)


def _join(operator: str, *filters: Any) -> Any:
    return filters[0] if len(filters) == 1 else _Filters(operator=f"OPERATOR_{operator}", filters=filters)
