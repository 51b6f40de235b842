import pytest
from hypothesis import given
from hypothesis import strategies as st

from lorelog.contrib import naming
from lorelog.errors import InvalidInputError

pieces = st.sampled_from(["a", "/", "%", "~", "%2F", "%%", "\x00", "\ud83d", "\ude00", "😀", "é" * 70])
names = st.lists(st.lists(pieces, max_size=5).map("".join), min_size=1, max_size=3)


@given(names, names)
def test_any_two_names_get_valid_ids_that_differ(one, other):
    id = naming.session_id(*one)
    assert "~" not in id and 0 < len(id.encode()) <= 500
    assert (id == naming.session_id(*other)) == (one == other)
    assert id.startswith(naming.prefix(*other)) == (one[: len(other)] == other and len(one) > len(other))
    assert naming.is_shortened(id) or naming.parts_of(id) == one


def test_an_id_that_is_not_text_is_refused():
    with pytest.raises(InvalidInputError, match="not None"):
        naming.session_id(None)


def test_an_ordinary_id_stays_as_it_is():
    assert naming.session_id("conversation 7: Zoë") == "conversation 7: Zoë"
