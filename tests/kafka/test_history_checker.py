"""The checker must notice each kind of violation, or the fault tests prove nothing."""

import pytest

from support.history import Append, History, Read, message


def log(*ids):
    events = [message(name) for name in ids]
    for seq, event in enumerate(events, 1):
        event.seq = seq
    return events


def acked(name, began, seq):
    return Append("s", [name], began, began + 1, seq)


@pytest.mark.parametrize(
    ("appends", "reads", "events", "violation"),
    [
        (
            [acked("a", 0, 1), Append("s", ["b"], 2), Append("s", ["c"], 2)],
            [Read("s", 5, 1, [(1, "a")])],
            log("a", "c"),
            None,
        ),
        ([acked("a", 0, 1)], [], log(), "lost"),
        ([acked("a", 0, 2)], [], log("a", "a"), "doubled"),
        ([acked("a", 0, 2), acked("b", 2, 1)], [], log("b", "a"), "reordered"),
        ([acked("a", 0, 1), Append("s", ["b"], 0)], [], log("b", "a"), "is at 2"),
        ([Append("s", ["a", "b"], 0)], [], log("a"), "torn"),
        ([], [], log("a"), "never sent"),
        ([acked("a", 0, 1)], [Read("s", 2, 0, [])], log("a"), "stale"),
        ([Append("s", ["a"], 0)], [Read("s", 2, 1, [(1, "a")])], log(), "did not last"),
    ],
)
def test_each_violation_is_found(appends, reads, events, violation):
    history = History()
    history.appends, history.reads = appends, reads
    found = history.check({"s": events})
    assert [violation in each for each in found] == ([True] if violation else [])
