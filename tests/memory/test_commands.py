import lorelog
from cli.runner import lorelog_cli, lorelog_json
from support.deployments import hosting

SKILL = "---\nname: ship\ndescription: 'Ship it: a release'\nlicense: MIT\n---\n\n1. Test\n2. Tag\n"
RULES = "# Conventions\n\n- Use tabs.\n\n## Deploys\n\n- Get two approvals.\n- Never on Fridays.\n"


def test_recall_list_show_and_forget(tmp_path):
    at = "--at", tmp_path
    with lorelog.connect(tmp_path) as client:
        client.remember("I live in Porto.", user="ana")
        session = client.session("trip", user="ana")
        seq = session.append({"role": "user", "content": "I moved to Graz."})
        session.complete(wait=True)
        client.remember("My tag is \x1b[31mred.", user="ana")

        found = lorelog_cli("recall", "where", "does she live?", "--user", "ana", "--why", *at).stdout
        assert all(part in found for part in ("Graz", f"session trip #{seq}", "scores"))
        assert "Porto" not in found
        assert "Nothing was found" in lorelog_cli("recall", "x", "--user", "ana", "--as-of", "2001-01-01", *at).stderr
        assert "--user" in lorelog_cli("recall", "x", *at, status=2).stderr
        table = lorelog_cli("memories", "list", "--user", "ana", "--history", *at).stdout
        assert ("superseded" in table, "\x1b" in table) == (True, False)
        _, graz = lorelog_json("memories", "list", "--user", "ana", *at)
        shown = lorelog_cli("memories", "show", graz["id"], *at).stdout
        assert "I moved to Graz." in shown.partition("Sources")[2]
        assert "Porto" in shown.partition("History")[2]
        assert "no memory" in lorelog_cli("memories", "show", "nonsense", *at, status=1).stderr

        lorelog_cli("forget", "--user", "ana", "--session", "trip", *at, status=2)
        assert lorelog_cli("forget", "--session", "trip", *at).stdout == "Erased 1 session, 1 claim.\n"
        assert lorelog_json("forget", "--user", "ana", *at)["claims"] == 2
        assert "nothing to erase" in lorelog_cli("forget", "--user", "ana", *at).stdout


def test_skills_and_conventions_are_exported_as_they_were_imported(tmp_path):
    given, out, at = tmp_path / "given", tmp_path / "out", ("--user", "ana", "--at", tmp_path / "data")
    (given / "ship").mkdir(parents=True)
    (given / "ship/SKILL.md").write_text(SKILL)
    (given / "CLAUDE.md").write_text(RULES)
    for _ in range(2):
        lorelog_cli("import", given, *at)
        lorelog_cli("memories", "export", "-o", out, *at)
    assert ((out / "skills/ship/SKILL.md").read_text(), (out / "AGENTS.md").read_text()) == (SKILL, RULES)

    (out / "AGENTS.md").write_text("My own words")
    assert "--force" in lorelog_cli("memories", "export", "-o", out, *at, status=1).stderr
    assert (out / "AGENTS.md").read_text() == "My own words"
    lorelog_cli("memories", "export", "-o", out, "--force", *at)
    assert (out / "AGENTS.md").read_text() == RULES


def test_forget_says_which_service_it_could_not_ask(tmp_path):
    with hosting(tmp_path / "s", ["session"]) as sessions, hosting(tmp_path / "m", ["memory"]) as memory:
        with lorelog.connect(sessions.address, memory=memory.address) as client:
            client.remember("I live in Porto.", user="ana")
            client.session("quiet", user="ben")
        at = "--at", sessions.address
        assert "no memory service was asked" in lorelog_cli("forget", "--user", "ana", *at, status=1).stderr
        refusal = lorelog_cli("forget", "--user", "ben", "--at", memory.address, status=1)
        assert "no session service was asked" in refusal.stderr
        assert "no memory service was asked" in lorelog_cli("forget", "--user", "ben", *at).stderr
        gone = lorelog_json("forget", "--user", "ana", *at, "--memory", memory.address)
        assert (gone["claims"], gone["unreached"]) == (1, None)
