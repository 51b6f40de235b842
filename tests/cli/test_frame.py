import json
import subprocess
import sys
from dataclasses import dataclass

import click
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from cli.runner import lorelog_cli
from lorelog_app.cli import output
from lorelog_app.cli.options import settings_options
from lorelog_app.cli.root import COMMANDS
from lorelog_common.settings import load, setting


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_help_lists_every_command_without_loading_any():
    done = python(
        "import sys; from lorelog_app.cli.root import root; root(['--help'], standalone_mode=False);"
        "assert not {'lorelog', 'grpc', 'rich'} & sys.modules.keys()"
    )
    assert done.returncode == 0, done.stderr
    assert all(f"\n  {name} " in done.stdout for name in COMMANDS)


@pytest.mark.parametrize("missing", ["click", "rich"])
def test_a_bare_install_names_the_extra(missing):
    done = python(
        "import sys, importlib.machinery as m; find = m.PathFinder.find_spec;"
        f"m.PathFinder.find_spec = lambda name, *a: None if name == {missing!r} else find(name, *a);"
        "sys.argv[1:] = ['sessions', 'list']; from lorelog_app.cli import main; main()"
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "lorelog[server]" in done.stderr


def test_reading_a_folder_that_is_not_there_says_so_and_makes_none(tmp_path):
    result = lorelog_cli("sessions", "list", "--at", tmp_path / "typo", status=1)
    assert result.stderr.startswith("Error: there is no folder") and result.stderr.count("\n") == 1
    assert list(tmp_path.iterdir()) == []


@settings(deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*"\x1b\x9b\r\n\0\x7f\u202e\ud83d\\é🚀", "[/red]"])).map("".join))
def test_json_is_safe_for_a_terminal_and_decodes_to_any_text(text):
    written = output.to_json({text: text}, compact=True)
    assert written.isprintable()
    assert json.loads(written.encode()) == {text: text}


@pytest.mark.parametrize("terminal", [False, True])
def test_a_table_shows_markup_and_escapes_as_text(terminal, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    output.print_table(["text"], [["[red]a[/blue] :smile: \x1b]0;x\x07 \ud83d"]])
    assert "[red]a[/blue] :smile: \\u001b]0;x\\u0007 \\ud83d" in capsys.readouterr().out


def test_settings_become_options_that_win_over_variables():
    @dataclass(frozen=True)
    class Group:
        idle_after: float = setting(600.0, "Idle.")
        eager: bool = setting(True, "Eager.")
        password: str = setting("hunter2", "A secret.", secret=True)

    @click.command()
    @settings_options(Group)
    def command(flags):
        assert load(Group, flags) == Group(5.0, False, "from the variable")

    variables = {"LORELOG_IDLE_AFTER": "9", "LORELOG_PASSWORD": "from the variable"}
    assert CliRunner().invoke(command, ["--idle-after", "5", "--no-eager"], env=variables).exit_code == 0
    assert "hunter2" not in CliRunner().invoke(command, ["--help"]).output
