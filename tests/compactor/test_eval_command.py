import json

import pytest
from click.testing import CliRunner

from lorelog_app.cli.root import root
from support.conversations import user
from support.transcripts import refund, tool

LOOPING = [user("Find it"), *(message for _ in range(4) for message in tool("search", "nothing", q="x"))]


@pytest.fixture
def runs(tmp_path):
    path = tmp_path / "runs.jsonl"
    path.write_text("".join(json.dumps({"messages": run}) + "\n" for run in (refund(), LOOPING, refund())))
    return str(path)


def run(*arguments):
    return CliRunner().invoke(root, ["eval", *arguments])


def test_json_gives_one_line_per_session_in_order(runs):
    lines = [json.loads(line) for line in run(runs, "--json").stdout.splitlines()]
    assert [line["loops"] for line in lines] == [0, 3, 0]
    assert {"context_retention", "coherence", "repeat_question_rate", "state_growth"} < lines[0].keys()
    assert (lines[1]["flagged"], lines[1]["events"]["loops"]) == (["loops"], [4, 6, 8])


def test_the_table_says_why_and_where(runs):
    assert "a call was repeated with the same result (3), at 4, 6, 8" in run(runs).stdout


@pytest.mark.parametrize(
    ("threshold", "code"),
    [
        ("--fail-under=0.9", 1),
        ("--fail-under=coherence=0.9", 0),
        ("--fail-over=loops=2", 1),
        ("--fail-over=loops=3", 0),
        ("--fail-under=loops=3", 2),
        ("--fail-under=nan", 2),
    ],
)
def test_a_threshold_decides_the_exit_code(runs, threshold, code):
    assert run(runs, threshold).exit_code == code


def test_a_file_without_transcripts_does_not_pass(tmp_path):
    (tmp_path / "empty.jsonl").write_text("")
    result = run(str(tmp_path / "empty.jsonl"), "--fail-under=0.5")
    assert result.exit_code == 1 and "no transcript" in result.stderr
