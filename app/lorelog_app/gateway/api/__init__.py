"""lorelog's own HTTP interface: JSON, server-sent events and a WebSocket."""
