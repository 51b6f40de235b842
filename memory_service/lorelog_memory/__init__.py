"""The memory service: a small, current, quoted set of what is worth knowing."""
