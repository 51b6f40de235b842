"""Adapters for agent frameworks. Each needs its own extra, and docs/frameworks.md describes them."""
