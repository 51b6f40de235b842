"""Orders records that name their parents."""

from collections import defaultdict
from collections.abc import Iterator, Mapping


def parents_first(parents: Mapping[str, str]) -> Iterator[str]:
    """Gives each id once, in the given order, except that one waits for its parent. Those in a cycle come last."""
    given: set[str] = set()
    waiting: defaultdict[str, list[str]] = defaultdict(list)

    def release(first: str) -> Iterator[str]:
        ready = [first]
        while ready:
            if (id := ready.pop()) not in given:
                given.add(id)
                yield id
                ready.extend(reversed(waiting.pop(id, [])))

    for id, parent in parents.items():
        if parent in parents and parent not in given:
            waiting[parent].append(id)
        else:
            yield from release(id)
    for id in parents:
        yield from release(id)
