from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from lorelog_session.kafka.assignment import Candidate, Table, assign


def held(table, name):
    return frozenset(at for at, seat in enumerate(table.seats) if name in seat.holders)


def step(table, warm, partitions, leaving=()):
    replicas = {name: Candidate(name, table, kept, kept, name in leaving) for name, kept in warm.items()}
    return assign(replicas, partitions)


def settle(table, names, partitions, leaving=()):
    """Lets every index catch up, and assigns again, until nothing changes."""
    for _ in range(8):
        before, table = table, step(table, {name: held(table, name) for name in names}, partitions, leaving)
        for old, new in zip(before.seats, table.seats, strict=False):
            if old.holders & set(names):
                assert new.owner in old.holders, "a partition went to a cold index though a warm one was there"
        if table.seats == before.seats:
            return table
    raise AssertionError("the assignment never settles")


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.integers(1, 13), st.lists(st.sets(st.sampled_from("abcdef"), min_size=1), min_size=1, max_size=5))
def test_any_comings_and_goings_settle_evenly_with_a_standby_each(partitions, memberships):
    table = Table()
    for names in memberships:
        table = settle(table, names, partitions)
        load = Counter(seat.owner for seat in table.seats)
        assert max(load[name] for name in names) - min(load[name] for name in names) <= 1
        for seat in table.seats:
            assert seat.holders <= names
            assert len(seat.holders) == min(2, len(names))


def test_only_a_dead_owners_partitions_move_and_go_to_their_standbys():
    table = settle(Table(), "abc", 12)
    after = step(table, {name: held(table, name) for name in "bc"}, 12)
    assert [seat.owner for seat in after.seats] == [s.standby if s.owner == "a" else s.owner for s in table.seats]


def test_a_newcomer_owns_nothing_until_it_has_caught_up():
    table = settle(Table(), "ab", 12)
    joined = step(table, {"a": held(table, "a"), "b": held(table, "b"), "c": frozenset()}, 12)
    assert [seat.owner for seat in joined.seats] == [seat.owner for seat in table.seats]
    assert all({"a", "b"} <= seat.holders for seat in joined.seats)
    assert Counter(seat.owner for seat in settle(joined, "abc", 12).seats) == {"a": 4, "b": 4, "c": 4}


def test_a_leaver_serves_until_another_can():
    table = settle(Table(), "a", 4)
    waiting = step(table, {"a": held(table, "a"), "b": frozenset()}, 4, leaving="a")
    assert {seat.owner for seat in waiting.seats} == {"a"}
    assert all(seat.holders == {"b"} for seat in settle(waiting, "ab", 4, leaving="a").seats)


def test_after_a_restart_of_all_partitions_go_where_their_indexes_are():
    table = assign({"x": Candidate("x", stored=frozenset({2, 3})), "y": Candidate("y", stored=frozenset({0, 1}))}, 4)
    assert [seat.owner for seat in table.seats] == ["y", "y", "x", "x"]
