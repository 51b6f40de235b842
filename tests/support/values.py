"""Any value that JSON holds exactly."""

from hypothesis import strategies as st

_texts = st.text() | st.builds("{}\ud83d {}".format, st.text(max_size=3), st.text(max_size=3))
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | _texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(_texts, inner, max_size=4),
    max_leaves=12,
)
