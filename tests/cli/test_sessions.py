import json
import signal

import pytest

import lorelog
from cli.runner import lorelog_cli, lorelog_json, start

ODD = {"role": "user", "content": "[bold]hi\x1b[2J \ud83d", "n": 2**70}


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sessions")
    with lorelog.connect(folder) as client:
        session = client.session("trip", user="ana", agent="travel", remember=False, state={"plan": ["book"]})
        session.set("card", "4111", private=True)
        kept = session.append(ODD, pin=True)
        session.append({"role": "assistant", "content": "withdrawn"})
        session.rollback(kept)
        session.fork(name="other")
        client.session("long").extend([{"role": "user", "content": "word " * 200}] * 500)
        yield client, ("--at", folder)


def test_list_filters_and_gives_a_table_or_json(place):
    _, at = place
    heading, *rows = lorelog_cli("sessions", "list", "--user", "ana", *at).stdout.splitlines()
    assert heading.split()[:3] == ["ID", "USER", "AGENT"]
    assert [row.split()[:2] for row in rows] == [["trip~other", "ana"], ["trip", "ana"]]
    assert [info["id"] for info in lorelog_json("sessions", "list", "--prefix", "lo", *at)] == ["long"]


def test_show_gives_messages_and_on_request_what_was_rolled_back(place):
    _, at = place
    shown = lorelog_cli("sessions", "show", "trip", *at).stdout
    assert "[bold]hi\\u001b[2J \\ud83d" in shown and '["book"]' in shown and "withdrawn" not in shown
    assert "withdrawn" in lorelog_cli("sessions", "show", "trip", "--events", *at).stdout
    assert lorelog_json("sessions", "show", "trip", *at)["messages"] == [ODD]
    assert "nope" in lorelog_cli("sessions", "show", "nope", *at, status=1).stderr


def test_watch_follows_until_the_session_is_sealed(place):
    client, at = place
    session = client.session("live")
    with start("sessions", "watch", "live", "--json", *at) as watcher:
        assert json.loads(watcher.stdout.readline())["kind"] == "created"
        session.append(ODD)
        assert json.loads(watcher.stdout.readline())["data"] == ODD
        session.complete()
        assert watcher.wait(60) == 0


def test_ctrl_c_and_a_closed_pipe_end_quietly(place):
    _, at = place
    interruptible = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with (
        start("sessions", "watch", "trip", *at, **interruptible) as watcher,
        start("sessions", "show", "long", *at) as shower,
    ):
        watcher.stdout.readline()
        watcher.send_signal(signal.SIGINT)
        shower.stdout.readline()
        shower.stdout.close()
        assert (watcher.wait(60), watcher.stderr.read()) == (130, "")
        assert (shower.wait(60), shower.stderr.read()) == (141, "")


def test_an_export_imports_as_it_was_and_adds_nothing_where_it_came_from(place, tmp_path):
    _, at = place
    file, elsewhere = tmp_path / "ana.jsonl", ("--at", tmp_path / "elsewhere")
    lorelog_cli("sessions", "export", "--user", "ana", "-o", file, *at)
    assert [(s["id"], s["added"]) for s in lorelog_json("import", file, *at)["sessions"]] in (
        [("trip", 0), ("trip~other", 0)],
        [("trip~other", 0), ("trip", 0)],
    )
    assert [s["added"] for s in lorelog_json("import", file, *elsewhere)["sessions"]] == [1, 1]
    original = json.loads(file.read_text().splitlines()[0])
    assert (original["messages"], original["private"]) == ([ODD], ["card"])
    assert json.loads(lorelog_cli("sessions", "export", "trip", *elsewhere).stdout) == original
