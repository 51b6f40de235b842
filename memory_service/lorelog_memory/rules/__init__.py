"""The rules of memory, as pure functions."""
