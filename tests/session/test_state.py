import pytest

import lorelog

POSITIVE = {"type": "object", "properties": {"seats": {"type": "integer", "minimum": 1}}}


def test_slots_hold_their_latest_value(session):
    first = session.set("plan", ["search"])
    session.set("plan", ["search", "book"])
    session.set("form", None)
    session.set("scratch", 1)
    session.unset("scratch")
    assert session.state() == {"form": None, "plan": ["search", "book"]}
    assert session.state(at=first) == {"plan": ["search"]}


def test_a_schema_stays_with_its_slot(session):
    session.set("form", {"seats": 1}, schema=POSITIVE)
    session.set("form", {"seats": 2})
    with pytest.raises(lorelog.InvalidInputError, match=r"\$\.seats"):
        session.set("form", {"seats": 0})
    assert session.state() == {"form": {"seats": 2}}


@pytest.mark.parametrize("schema", [{"type": "nonsense"}, {"$ref": "#/nowhere"}, {"$ref": "#"}, {"$schema": 1}])
def test_a_broken_schema_is_refused(session, schema):
    with pytest.raises(lorelog.InvalidInputError, match="schema"):
        session.set("form", 1, schema=schema)


def test_a_schema_cannot_make_the_service_read_a_file(session, tmp_path):
    (tmp_path / "anything.json").write_text("{}")
    with pytest.raises(lorelog.InvalidInputError, match="leads nowhere"):
        session.set("form", 1, schema={"$ref": (tmp_path / "anything.json").as_uri()})


def test_a_size_limit_stays_with_its_slot(session):
    session.set("scratch", "short", max_bytes=10)
    with pytest.raises(lorelog.LimitError, match="scratch"):
        session.set("scratch", "much too long")


def test_a_slot_stays_private_until_told_otherwise(session):
    def is_private(seq):
        return session.events(after=seq - 1)[0].details.get("private", False)

    session.set("card", "4111", private=True)
    session.rollback(1)
    assert is_private(session.set("card", "4222"))
    session.unset("card")
    assert is_private(session.set("card", "4333"))
    assert not is_private(session.set("card", "hidden", private=False))


def test_state_spans_pages(session):
    state = {f"slot{n}": str(n) * 900_000 for n in range(6)}
    for name, value in state.items():
        session.set(name, value)
    assert session.state() == state
