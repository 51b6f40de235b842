"""Any JSON, leaning towards what nearly is a provider's message."""

from hypothesis import strategies as st

_KEYS = """role type content text name id parts tool_calls tool_call_id tool_use_id call_id function arguments input
    output function_call functionCall functionResponse function_response response args thought thinking signature
    summary data kwargs refusal is_error custom thoughtSignature source inlineData"""
_WORDS = """user assistant system tool model function developer human ai constructor message text tool_use tool_result
    thinking reasoning function_call function_call_output computer_call input_text output_text image c1 {} {"a":1} {"""

_words = st.sampled_from([*_WORDS.split(), "", " ", "\ud83d", '"\\ud83d"'])
_keys = st.sampled_from(_KEYS.split())
values = st.recursive(
    _words | st.none() | st.booleans() | st.integers(-1, 1),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_keys, inner, max_size=4),
    max_leaves=8,
)


def _with(**fields):
    return st.builds(lambda a, b: a | b, st.dictionaries(_keys, values, max_size=2), st.fixed_dictionaries(fields))


_roles = st.sampled_from(["user", "assistant", "model", "tool", "system"])
_ids = st.sampled_from(["c1", "c2", "", None])
_kinds = st.sampled_from(["text", "tool_use", "tool_result", "thinking", "image", "input_text"])
_functions = _with(name=_words, arguments=values, id=_ids)
_parts = _with(text=_words) | _with(functionCall=_functions) | _with(function_response=_functions)
messages = st.one_of(
    st.dictionaries(_keys, values, max_size=5),
    _with(role=_roles, content=values, tool_call_id=_ids),
    _with(role=_roles, content=st.lists(_with(type=_kinds, id=_ids, tool_use_id=_ids), max_size=3)),
    _with(role=_roles, tool_calls=st.lists(_with(id=_ids, type=st.just("function"), function=_functions), max_size=2)),
    _with(role=_roles, parts=st.lists(_parts, max_size=3)),
    _with(type=_words, call_id=_ids),
)
