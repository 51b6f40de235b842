import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import lorelog
from lorelog_app.cli.root import root

EXAMPLES = Path(__file__).parents[2] / "examples"
OWN_LINES = {
    "langgraph_graph.py": ["Waiting: Book a flight to Oslo?", "Had she declined: Nothing was booked."],
    "openai_agents_runner.py": ["(charged)"],
    "adk_runner.py": ["(charged)", "State: {'user:last_trip': 'Oslo'}"],
}


@pytest.mark.parametrize("name", OWN_LINES)
def test_an_example_is_killed_resumes_and_remembers(name, tmp_path):
    done = subprocess.run([sys.executable, EXAMPLES / name, tmp_path], capture_output=True, text=True, timeout=170)
    assert done.returncode == 0, done.stderr
    lines = done.stdout.splitlines()
    for line in ("Killed: True", "Resumed: Booked a flight to Oslo.", *OWN_LINES[name]):
        assert lines.count(line) == 1, done.stdout
    assert any(line.startswith("Remembered:") and "Graz" in line for line in lines), done.stdout

    with lorelog.connect(tmp_path) as client:
        _, trip = client.sessions(user="ana")
        shown = CliRunner().invoke(root, ["sessions", "show", trip.id, "--at", str(tmp_path)]).output
    assert shown.count("I live in Graz.") == 1 and "→ book" in shown and "← Booked a flight to Oslo." in shown
