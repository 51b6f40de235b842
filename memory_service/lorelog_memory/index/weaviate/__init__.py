"""The index on Weaviate. It needs the `cluster` extra."""
