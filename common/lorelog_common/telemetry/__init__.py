"""How metrics are kept and served, and how spans are made and sent. `lorelog_common.metrics` lists the metrics."""
