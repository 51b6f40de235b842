"""The RPCs of memory.proto, in groups. `lorelog_memory.service` puts them together."""
