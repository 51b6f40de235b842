"""Exact JSON values that applications put under a namespace and key."""
