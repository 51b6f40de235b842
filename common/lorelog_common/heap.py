"""Setting up the C library's allocator, for a process of lorelog's own."""

import ctypes

from lorelog_common.limits import MIB

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def tune() -> None:
    """Call it before any thread starts. It does nothing where the C library has no `mallopt`."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        # glibc keeps each thread's heap at the largest that it ever was, so a process grows while holding no more.
        mallopt(_ARENA_MAX, 1)
        # A page of messages then reuses memory, instead of faulting in a new mapping.
        mallopt(_MMAP_THRESHOLD, 4 * MIB)
        mallopt(_TRIM_THRESHOLD, 8 * MIB)
