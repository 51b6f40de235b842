"""What a release has left in tests/releases/VERSION: stores, a graph, each topic's records, and their contents."""

import base64
import dataclasses
import json
from datetime import datetime

from lorelog_common.topics.kafka.wire import Stored
from support.memory import cypher

_CHANGE_WITH_TIME = {"strength", "score", "reasons"}
_OWN_INDEX = "owningConstraint IS NULL AND type <> 'LOOKUP'"


def write_batches(path, batches):
    """A line for each batch. A record is its key, its value in base64 or null, and its headers in order."""

    def spelt(key, value, headers):
        value = value if value is None else base64.b64encode(value).decode()
        return {"key": key.decode(), "value": value, "headers": [[name, text.decode()] for name, text in headers]}

    path.write_text("".join(json.dumps([spelt(*record) for record in batch]) + "\n" for batch in batches))


def read_batches(path):
    def stored(offset, key, value, headers):
        value = value if value is None else base64.b64decode(value)
        return Stored(offset, key.encode(), value, [(name, text.encode()) for name, text in headers])

    offset = 0
    for batch in map(json.loads, path.read_text().splitlines()):
        yield [stored(offset + at, **record) for at, record in enumerate(batch)]
        offset += len(batch)


def write_graph(path, flags):
    """Neo4j's own files are large, so this keeps the statements of the schema, the nodes and the links."""

    def spelt(value):
        return {"base64": base64.b64encode(value).decode()}

    graph = {
        "schema": [
            *cypher(flags, "SHOW CONSTRAINTS YIELD createStatement"),
            *cypher(flags, f"SHOW INDEXES YIELD * WHERE {_OWN_INDEX} RETURN createStatement"),
        ],
        "nodes": cypher(flags, "MATCH (n) RETURN [elementId(n), labels(n), properties(n)]"),
        "links": cypher(flags, "MATCH (a)-[r]->(b) RETURN [elementId(a), type(r), properties(r), elementId(b)]"),
    }
    path.write_text(json.dumps(graph, default=spelt) + "\n")


def load_graph(path, flags):
    def unspelt(value):
        return base64.b64decode(value["base64"]) if "base64" in value else value

    graph, ids = json.loads(path.read_text(), object_hook=unspelt), {}
    for statement in graph["schema"]:
        cypher(flags, statement)
    for id, labels, properties in graph["nodes"]:
        (ids[id],) = cypher(flags, f"CREATE (n:{':'.join(labels)} $given) RETURN elementId(n)", given=properties)
    for start, kind, properties, end in graph["links"]:
        query = f"MATCH (a) WHERE elementId(a) = $a MATCH (b) WHERE elementId(b) = $b CREATE (a)-[:{kind} $given]->(b)"
        cypher(flags, query, a=ids[start], b=ids[end], given=properties)
    cypher(flags, "CALL db.awaitIndexes(100)")


def session_contents(session, head):
    """All that it held at `head`. A service that opens it later may add a hand-off or a seal."""
    info = session.info()
    return as_json(
        {
            "identity": [info.incarnation, info.user, info.agent, info.created_at, info.parent_id, info.forked_at],
            "events": [
                {name: getattr(event, name) for name in ("seq", "kind", "id", "time", "author", "data", "details")}
                for event in session.events(through=head)
            ],
            "messages": session.messages(at=head),
            "state": session.state(at=head),
        }
    )


def memory_contents(client, user):
    return {
        memory.id: {name: value for name, value in as_json(memory).items() if name not in _CHANGE_WITH_TIME}
        for memory in client.memories(user=user, history=True)
    }


def store_contents(client):
    return sorted(as_json(client.store.search((), limit=100)), key=lambda item: item["key"])


def as_json(value):
    def plain(other):
        return other.isoformat() if isinstance(other, datetime) else dataclasses.asdict(other)

    return json.loads(json.dumps(value, default=plain))
