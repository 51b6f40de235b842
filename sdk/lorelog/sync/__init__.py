"""The sync client. Each method runs its async twin on the background loop, and waits."""
