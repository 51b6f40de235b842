"""The record in Neo4j, shared by any number of replicas. docs/neo4j.md shows the graph."""

from lorelog_memory.record.neo4j.record import Neo4jRecord, open_neo4j

__all__ = ["Neo4jRecord", "open_neo4j"]
