"""The session service: an exact, append-only log per session."""
