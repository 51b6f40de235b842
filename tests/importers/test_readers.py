import json
import zipfile
from datetime import UTC, datetime

import pytest

from importers.samples import (
    BROKEN_CHAIN,
    CHAT,
    CHATGPT,
    CLAUDE_AI,
    REWOUND,
    call,
    lines,
    read,
    record,
    result,
    text,
    texts,
)
from lorelog import formats
from lorelog_app.importers import Document, Problem, Transcript, read_paths, records

SAVED_FORMS = {
    "one line": json.dumps(CHAT),
    "indented": json.dumps(CHAT, indent=2, ensure_ascii=False),
    "an element a line": "[\n" + ",\n".join(map(json.dumps, CHAT)) + "\n]",
    "a trailing comma": json.dumps(CHAT, indent=1)[:-2] + ",\n]",
    "in an object": json.dumps({"model": "m", "messages": CHAT}, indent=2),
    "lines of messages": lines(CHAT),
    "a line of a conversation": lines([{"messages": CHAT}]),
    "indented objects in a row": "\n".join(json.dumps(message, indent=2) for message in CHAT),
    "from Windows": "\ufeff" + lines(CHAT).replace("\n", "\r\n\r\n"),
    "lines that end in CR": lines(CHAT).replace("\n", "\r"),
    "indented, with CR": json.dumps(CHAT, indent=2).replace("\n", "\r"),
    "a list of conversations": json.dumps([{"messages": CHAT}]),
    "a list of lists": json.dumps([CHAT], indent=2),
    "under a key": json.dumps({"conversations": [{"messages": CHAT}]}),
}


@pytest.mark.parametrize("chunk", [7, 1 << 20])
@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_conversation_reads_the_same_however_it_was_saved(form, chunk, monkeypatch):
    monkeypatch.setattr(records, "_CHUNK", chunk)
    [transcript], problems = read(SAVED_FORMS[form])
    assert ([turn.message for turn in transcript.turns], problems) == (CHAT, [])


@pytest.mark.parametrize("saved", ["", "\n", "[]"])
def test_an_empty_file_such_as_claude_code_leaves_is_no_problem(saved):
    assert read(saved) == ([], [])


def test_a_damaged_element_is_reported_by_line_and_the_rest_is_read():
    saved = json.dumps(CHAT, indent=2).replace('"dry"', "dry")
    [transcript], [problem] = read(saved)
    assert [turn.message for turn in transcript.turns] == CHAT[:3] + CHAT[4:]
    assert saved.split("\n")[problem.line] == '    "role": "tool",'


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_cut_short_gives_what_came_before_the_cut(indent):
    saved = json.dumps(CHAT, indent=indent)
    for end in range(saved.index('"dry"') + 12, len(saved)):
        [transcript], problems = read(saved[:end])
        assert [turn.message for turn in transcript.turns][:4] == CHAT[:4]
        assert problems


def test_lines_that_are_torn_foreign_or_not_utf8_are_each_reported():
    saved = lines(['{"role": "user", "cont', CHAT[1], {"level": "info"}, CHAT[4]]).encode()
    [transcript], problems = read(saved + '{"role":"user","content":"Nö"}'.encode("cp1252"), "a.jsonl")
    assert len(transcript.turns) == 2
    assert sorted(str(problem)[:10] for problem in problems) == ["a.jsonl:1:", "a.jsonl:3:", "a.jsonl:5:"]


def test_a_record_past_the_limit_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(records, "_CHUNK", 100)
    monkeypatch.setattr(records, "MAX_RECORD_BYTES", 1000)
    values = [CHAT[1], {"role": "user", "content": "x" * 5000}]
    for saved in (lines(values), json.dumps(values)):
        [transcript], [problem] = read(saved)
        assert len(transcript.turns) == 1
        assert "limit" in problem.what


def test_messages_that_name_sessions_are_kept_apart_with_their_times():
    times = ["2025-03-01T00:30:00+09:00", 1740756600, 1740756600000, "2025-02-28 15:30"]
    rows = [{"role": "user", "content": "hi", "session_id": n % 2, "timestamp": time} for n, time in enumerate(times)]
    transcripts, _ = read(lines(rows))
    assert [transcript.id for transcript in transcripts] == ["chat-0", "chat-1"]
    said = [turn.said_at for transcript in transcripts for turn in transcript.turns]
    assert said == [datetime(2025, 2, 28, 15, 30, tzinfo=UTC)] * 4
    assert said[0].day == 1


@pytest.mark.parametrize("session", [{}, {"conversation_id": 1}])
def test_one_users_messages_never_go_into_anothers_session(session):
    rows = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "I am Ana.", "user_id": "ana"},
        {"role": "assistant", "content": "Hello Ana.", "user_id": "bot"},
        {"role": "user", "content": "I am Bo.", "user_id": "bo"},
        {"role": "user", "content": "Ana again.", "user_id": "ana"},
        {"role": "assistant", "content": "Hello Bo.", "user_id": "bo"},
        {"role": "user", "content": "Thanks."},
    ]
    transcripts, _ = read(lines(row | session for row in rows))
    assert {transcript.user: texts(transcript.turns) for transcript in transcripts} == {
        "ana": ["Be brief.", "I am Ana.", "Hello Ana.", "Ana again."],
        "bo": ["I am Bo.", "Hello Bo."],
        None: ["Thanks."],
    }


def test_a_role_or_time_that_cannot_be_understood_is_reported():
    rows = [{"role": "User ", "content": "a"}, {"role": "guest", "content": "b"}, CHAT[1] | {"date": "01/02/2024"}]
    [transcript], problems = read(lines(rows))
    assert [turn.message["role"] for turn in transcript.turns] == ["user", "guest", "user"]
    assert [problem.line for problem in problems] == [2, 3]


@pytest.mark.parametrize(
    ("time", "meant"),
    [
        ("20240131", datetime(2024, 1, 31, tzinfo=UTC)),
        (20240131, None),
        ("2024", None),
        (12.5, None),
        (20240131120000, None),
    ],
)
def test_digits_that_are_no_unix_time_are_not_read_as_one(time, meant):
    [transcript], problems = read(lines([CHAT[1] | {"time": time}]))
    assert (transcript.turns[0].said_at, len(problems)) == (meant, 0 if meant else 1)


def test_a_broken_chain_gives_every_good_record_and_names_each_fault():
    [transcript], problems = read(lines(BROKEN_CHAIN))
    assert texts(transcript.turns) == ["one", "two", "three", "four"]
    faults = {problem.line: problem.what for problem in problems}
    assert sorted(faults) == [4, 5, 6]
    assert "gap" in faults[4] and "duplicate" in faults[5] and "not valid" in faults[6]


def test_a_split_reply_is_joined_and_keeps_results_from_sibling_branches():
    [transcript], problems = read(
        lines(
            [
                record("a", None, "user", "Read both."),
                record("b", "a", "assistant", [call("t1")], reply="m"),
                {"type": "progress", "uuid": "p", "parentUuid": "b"},
                record("c", "p", "assistant", [call("t2")], reply="m"),
                record("d", "c", "user", [result("t2")]),
                record("e", "b", "user", [result("t1")]),
                record("f", "e", "assistant", [text("Done.")]),
            ]
        )
    )
    contents = [turn.message["content"] for turn in transcript.turns]
    assert contents[1:] == [[call("t1"), call("t2")], [result("t2")], [result("t1")], [text("Done.")]]
    assert (problems, transcript.skipped) == ([], {"progress": 1})


def test_a_rewound_branch_is_read_but_not_kept_in_whatever_order_parents_come():
    for order in (REWOUND, [REWOUND[1], REWOUND[0], *REWOUND[2:]]):
        [transcript], problems = read(lines(order))
        assert texts(transcript.turns) == ["Plan a trip.", "Where from?", "I live in Graz.", "Noted."]
        assert (len(transcript.tree), problems) == (7, [])


def test_history_is_followed_across_a_compaction_whose_summary_is_synthetic():
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "x", "parentUuid": None, "sessionId": "s1"}
    summary = record("y", "x", "user", "The user owns a yacht.", isCompactSummary=True)
    [transcript], _ = read(lines([*REWOUND, boundary | {"logicalParentUuid": "g"}, summary]))
    assert [turn.synthetic for turn in transcript.turns] == [False] * 4 + [True]


def test_what_the_harness_wrote_is_cut_from_what_the_person_typed():
    typed = "I use tabs. What is a <system-reminder> tag?"
    mixed = [
        text("<ide_selection>I use spaces</ide_selection>"),
        text(f"{typed}\n<system-reminder>x</system-reminder>"),
    ]
    queued = {"type": "queued_command", "prompt": "And hurry."}
    [transcript], _ = read(
        lines(
            [
                record("a", None, "user", "<command-name>/init</command-name>\n  <command-args></command-args>"),
                record("b", "a", "user", "Analyse this.", isMeta=True),
                record("c", "b", "user", mixed),
                record("d", "c", "user", [text("[Request interrupted by user]")]),
                {"type": "attachment", "uuid": "e", "parentUuid": "d", "attachment": queued},
            ]
        )
    )
    assert texts(turn for turn in transcript.turns if not turn.synthetic) == [f"{typed}\n", "And hurry."]
    assert len(transcript.turns) == 7


def test_an_inline_sub_agent_is_a_session_of_its_own_with_a_synthetic_prompt():
    inline = [
        record("x", None, "user", "Find the tests.", isSidechain=True),
        record("y", "x", "assistant", [call("t9")], isSidechain=True),
        record("z", "y", "user", [result("t9")], isSidechain=True),
    ]
    (main, helper), _ = read(lines([*REWOUND[:2], *inline, REWOUND[2]]))
    assert (main.id, len(main.turns)) == ("s1", 3)
    assert (helper.id, [turn.synthetic for turn in helper.turns]) == ("s1-agent-x", [True, False, False])


@pytest.mark.parametrize("current", ["answer", None])
def test_chatgpt_gives_the_current_branch_with_its_tool_calls(current):
    [transcript], problems = read(json.dumps([CHATGPT | {"current_node": current}]))
    question, asked, answered, answer = (formats.read(turn.message) for turn in transcript.turns)
    assert (question.text, answer.text, problems) == ("What is 2+2?", "It is 4.", [])
    assert (asked.calls[0].name, asked.calls[0].id) == ("python", answered.results[0].call_id)
    assert transcript.turns[-1].said_at == datetime.fromtimestamp(1700000020, UTC)
    assert len(transcript.tree) == 5


def test_claude_ai_gives_paired_tool_calls_and_synthetic_attachments():
    [transcript], _ = read(json.dumps([CLAUDE_AI]))
    views = [formats.read(turn.message) for turn in transcript.turns]
    assert [view.role for view in views] == ["user", "user", "assistant", "tool", "assistant"]
    assert [turn.synthetic for turn in transcript.turns[:2]] == [True, False]
    assert views[2].calls[0].id == views[3].results[0].call_id


def test_a_zip_of_shards_is_read_and_its_other_files_are_ignored(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(2):
            archive.writestr(f"conversations-00{number}.json", json.dumps([CHATGPT | {"id": f"c{number}"}]))
        archive.writestr("user.json", '{"id": "u"}')
        archive.writestr("__MACOSX/._conversations-000.json", b"\0\5")
    first, second, other = read_paths([tmp_path])
    assert (first.id, second.id, other.kind) == ("c0", "c1", "ignored")
    (tmp_path / "export.zip").write_bytes((tmp_path / "export.zip").read_bytes()[:200])
    assert [item.kind for item in read_paths([tmp_path])] == ["failed"]


@pytest.mark.parametrize(
    "description", ["Use when: shipping", '"Use when: shipping"', ">\r\n  Use when:\r\n  shipping"]
)
def test_a_skill_keeps_its_name_description_and_steps(tmp_path, description):
    path = tmp_path / "SKILL.md"
    path.write_bytes(
        f"\ufeff---\r\nname: ship\r\ndescription: {description}\r\nv: 1\r\n---\r\n\r\n1. Tag\r\n2. Push".encode()
    )
    assert list(read_paths([tmp_path])) == [
        Document(str(path), 1, "Use when: shipping", "", "ship", "1. Tag\n2. Push", "v: 1\n")
    ]


def test_conventions_become_rules_that_stand_alone(tmp_path):
    (tmp_path / "AGENTS.md").write_text(
        "# Shop\n\nPrices are\nin cents.\n\n## Tests\n\nNever:\n\n- mock the database\n- sleep\n  - not at all\n\n"
        "Run:\n```sh\n# all\nmake test\n```\n<!-- a note -->\n\n| Folder | Holds |\n|---|---|\n| api | routes |\n"
    )
    assert [(rule.line, rule.heading, rule.text) for rule in read_paths([tmp_path])] == [
        (3, "", "Prices are in cents."),
        (10, "Tests", "Never: mock the database"),
        (11, "Tests", "Never:\nsleep\n- not at all"),
        (15, "Tests", "Run:\n```sh\n# all\nmake test\n```"),
        (23, "Tests", "Folder: api; Holds: routes"),
    ]


@pytest.mark.parametrize(
    ("lead", "rule"),
    [
        ("**Never**", "**Never** push to main"),
        ("__Never:__", "__Never:__ push to main"),
        ("Never:\n\n<!-- ask Bo -->", "Never: push to main"),
    ],
)
def test_a_list_keeps_the_line_that_introduces_it_however_that_is_written(tmp_path, lead, rule):
    (tmp_path / "AGENTS.md").write_text(f"{lead}\n\n- push to main\n")
    assert [each.text for each in read_paths([tmp_path])] == [rule]


def test_real_transcripts_lose_no_tool_call_or_result(datasets):
    files = [*(datasets / "claude_code").rglob("*.jsonl"), datasets / "tau_airline.jsonl"]
    calls = results = 0
    for row in (json.loads(line) for file in files for line in file.read_bytes().splitlines()):
        for message in row.get("messages") or [row.get("message") or {}]:
            blocks = message["content"] if isinstance(message.get("content"), list) else []
            calls += len(message.get("tool_calls") or []) + sum(block["type"] == "tool_use" for block in blocks)
            results += (message.get("role") == "tool") + sum(block["type"] == "tool_result" for block in blocks)
    found = list(read_paths(files))
    views = [formats.read(turn.message) for item in found if isinstance(item, Transcript) for turn in item.turns]
    assert [item for item in found if isinstance(item, Problem)] == []
    assert sum(len(view.calls) for view in views) == calls > 700
    assert sum(len(view.results) for view in views) == results


@pytest.mark.parametrize(
    ("text", "headings"),
    [
        (
            "# Shop\n## Never:\n### Database\n- a\n### Git\n- b\n## Style\n- c",
            ["Never: Database", "Never: Git", "Style"],
        ),
        ("# Things not to do\n- a\n### Git\n- b\n# Style\n- c", ["Things not to do", "Things not to do: Git", "Style"]),
    ],
)
def test_a_rule_keeps_every_heading_above_it(tmp_path, text, headings):
    (tmp_path / "AGENTS.md").write_text(text)
    assert [each.heading for each in read_paths([tmp_path])] == headings
