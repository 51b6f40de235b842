import copy
import io
import json
import zipfile

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from importers.samples import CHAT, CHATGPT, CLAUDE_AI, REWOUND, lines, read, record
from lorelog_app.importers import Transcript, Turn, read_file
from lorelog_app.importers.files import read_stream
from lorelog_app.importers.plan import Held, Keyed, plan
from support.json_values import messages, values

quick = settings(max_examples=300, deadline=None, derandomize=True)
EXPORTED = {"lorelog_session": 1, "id": "a", "messages": CHAT[:1], "details": [{"format": "openai"}], "private": []}
QUEUED = record("q", "a", "assistant", "x") | {"attachment": {"type": "queued_command", "prompt": "Stop."}}
SAMPLES = [
    [REWOUND[0], QUEUED, QUEUED | {"uuid": "r"}],
    CHAT,
    [{"messages": CHAT, "user": "u", "system": "s"}],
    REWOUND,
    [CHATGPT],
    [CLAUDE_AI],
    [EXPORTED],
]
ODD = st.sampled_from([None, True, -1, 1e300, 10**400, "", "a", "g", "tool", "\ud83d", [], [[]], [{}], {}, {"a": 1}])


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


def assert_usable(transcripts):
    for transcript in transcripts:
        assert all(parent < index for index, parent in enumerate(transcript.parents))
        assert len(Keyed.of(transcript).keys) >= len(transcript.turns)


@quick
@given(st.sampled_from(SAMPLES), st.data())
def test_no_value_in_any_field_makes_a_reader_raise(sample, data):
    sample = copy.deepcopy(sample)
    for holder, key in data.draw(st.lists(st.sampled_from(list(places(sample))), min_size=1, max_size=4)):
        holder[key] = data.draw(ODD)
    assert_usable(read(lines(map(json.dumps, sample)))[0])


@pytest.mark.parametrize("sample", SAMPLES)
def test_no_missing_or_null_field_makes_a_reader_raise(sample):
    for at in range(len([*places(sample)])):
        changed = copy.deepcopy(sample)
        holder, key = [*places(changed)][at]
        holder[key] = None
        assert_usable(read(lines(map(json.dumps, changed)))[0])
        del holder[key]
        assert_usable(read(lines(map(json.dumps, changed)))[0])


@quick
@given(st.lists(messages | values, max_size=4))
@example([{"content": [{"type": "input_text", "text": "No role and no type."}]}])
def test_nothing_that_is_nearly_a_message_makes_a_reader_raise(found):
    for saved in (lines(map(json.dumps, found)), json.dumps({"messages": found})):
        assert_usable(read(saved)[0])


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_no_damaged_byte_of_a_zip_makes_reading_raise(tmp_path, method):
    path = tmp_path / "export.zip"
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.writestr("chat.json", json.dumps(CHAT[:2]))
    whole = path.read_bytes()
    for at in range(len(whole)):
        for byte in b"\0\xff":
            path.write_bytes(whole[:at] + bytes([byte]) + whole[at + 1 :])
            assert_usable(item for item in read_file(path) if isinstance(item, Transcript))


@quick
@given(st.sampled_from(SAMPLES), st.sampled_from([None, 1]), st.data())
def test_no_damage_to_the_bytes_makes_a_reader_raise(sample, indent, data):
    saved = bytearray(json.dumps(sample, indent=indent).encode())
    for _ in range(3):
        at = data.draw(st.integers(0, len(saved)))
        saved[at : at + data.draw(st.integers(0, 9))] = data.draw(
            st.sampled_from([b"", *(bytes([c]) for c in b'"\\[]{}\n\xff')])
        )
    assert_usable(read(bytes(saved))[0])


@quick
@given(
    st.sampled_from(["SKILL.md", "CLAUDE.md"]), st.lists(st.sampled_from([*"\n\n#-|:>[&* a", "---\n", "```", "name:"]))
)
def test_no_markdown_makes_a_reader_raise_or_give_an_empty_rule(name, pieces):
    for item in read_stream(io.BytesIO("".join(pieces).encode()), name):
        assert getattr(item, "text", "a problem").strip()


def tree(parents, tip):
    transcript = Transcript("t", "t.json")
    for index, parent in enumerate(parents):
        transcript.add(Turn({"role": "user", "content": str(index)}), parent % (index + 1) - 1)
    transcript.tip = tip % len(parents)
    return Keyed.of(transcript)


def apply(keyed, held, stop_after=10**6):
    written = 0
    for stretch in plan(keyed, held):
        del held.visible[stretch.keep :]
        for index in stretch.turns:
            if written == stop_after:
                return written
            held.add(keyed.keys[index], 0)
            written += 1
    return written


@quick
@given(st.lists(st.integers(0, 50), min_size=2, max_size=15), st.integers(1, 14), st.integers(0, 15))
def test_any_tree_ends_on_its_kept_branch_however_it_grew_or_was_interrupted(parents, earlier, interruption):
    whole, part, held = tree(parents, -1), tree(parents[: min(earlier, len(parents) - 1)], -1), Held()
    assert apply(whole, Held()) == len(parents)
    apply(part, held, interruption)
    apply(whole, held)
    assert [key for key, _ in held.visible] == [whole.keys[index] for index in whole.transcript.kept()]
    assert set(held.seen) == set(whole.keys)
    assert plan(whole, held) == plan(part, held) == []
