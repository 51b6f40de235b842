import os

from cli.runner import lorelog_cli, lorelog_json, start


def test_the_demo_shows_each_promise_and_leaves_nothing_behind(tmp_path):
    with start("demo", cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path), "LORELOG_TARGET": ""}) as demo:
        shown, errors = demo.communicate(timeout=150)
    assert demo.returncode == 0, errors
    for words in ("kill -9", "stored receipt R-1", "charges so far: 1", "StaleContextError", "fork"):
        assert words in shown
    recalled = shown.partition("in prompt")[2]
    assert "Graz" in recalled and "aisle" in recalled
    assert [path.name for path in tmp_path.glob("*lorelog*")] == []


def test_the_demo_keeps_to_a_user_of_its_own_on_a_deployment(tmp_path):
    user = lorelog_json("demo", "--at", tmp_path)["user"]
    assert {info["user"] for info in lorelog_json("sessions", "list", "--at", tmp_path)} == {user}
    assert "taken_over" in lorelog_cli("sessions", "show", f"{user}-lisbon", "--events", "--at", tmp_path).stdout
