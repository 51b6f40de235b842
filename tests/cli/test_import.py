import asyncio
import json
import secrets
from datetime import datetime

import pytest

import lorelog
from cli.runner import lorelog_cli, lorelog_json, start
from importers.samples import BROKEN_CHAIN, CHAT, REWOUND, call, lines, record, text
from lorelog_app.importers import job, writer
from support.deployments import hosting


class Importing:
    def __init__(self, client, folder, files):
        self.client, self.folder, self.files = client, folder, files
        self.user = secrets.token_hex(4)

    def arguments(self, content, name="chat.jsonl", user=None):
        (self.files / name).write_text(content)
        return "import", self.files / name, "--user", user or self.user, "--at", self.folder

    def __call__(self, *given, status=0, **more):
        """Gives each session that the file went into, with how many messages were added."""
        report = lorelog_json(*self.arguments(*given, **more), status=status)
        return [(self.client.get_session(each["id"]), each["added"]) for each in report["sessions"]]

    def remembered(self):
        return " ".join(memory.text for memory in self.client.memories(user=self.user))


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imports")
    with lorelog.connect(folder) as client:
        yield client, folder


@pytest.fixture
def importing(place, tmp_path):
    return Importing(*place, tmp_path)


def test_damage_is_reported_by_line_while_the_rest_goes_in_once(importing):
    arguments = importing.arguments(lines(BROKEN_CHAIN))
    result = lorelog_cli(*arguments)
    assert "Imported 4 messages into 1 session." in result.stdout
    assert all(f"chat.jsonl:{line}: " in result.stderr for line in (4, 5, 6))
    [(session, added)] = importing(lines(BROKEN_CHAIN))
    assert [lorelog.formats.read(message).text for message in session.messages()] == ["one", "two", "three", "four"]
    assert added == 0
    lorelog_cli(*arguments, "--strict", status=1)


def test_a_lone_surrogate_is_kept_exactly_and_mended_only_in_a_context(importing):
    [(session, _)] = importing('{"role": "user", "content": "cut here \\ud83d"}\n')
    assert session.messages() == [{"role": "user", "content": "cut here \ud83d"}]
    request = session.context(budget=1000, format="anthropic", preview=True).request
    assert "cut here \ufffd".encode() in json.dumps(request, ensure_ascii=False).encode()


def test_memories_can_be_recalled_at_once_with_their_original_time(importing):
    [(session, _)] = importing(lines(REWOUND))
    found = importing.client.recall("where do I live?", user=importing.user, types=["semantic"]).memories[0]
    assert "Graz" in found.text and "Porto" not in importing.remembered()
    source = found.sources[0]
    assert (source.session_id, source.said_at) == (session.id, datetime.fromisoformat(REWOUND[0]["timestamp"]))
    assert [call("t1")] in [event.data["content"] for event in session.events(kinds="message")]


def test_a_rewind_after_an_import_withdraws_what_was_abandoned(importing):
    importing(lines(REWOUND[:5]))
    assert "Porto" in importing.remembered()
    [(session, added)] = importing(lines(REWOUND))
    assert (added, len(session.messages())) == (2, 4)
    assert "Porto" not in importing.remembered()
    assert importing(lines(REWOUND[:5]))[0][1] == 0


def test_a_reply_that_was_still_being_written_is_completed(importing):
    importing(lines(REWOUND[:2]))
    [(session, _)] = importing(lines([*REWOUND[:2], record("x", "b", "assistant", [call("t")], reply="msg-b")]))
    assert [message["content"] for message in session.messages()] == ["Plan a trip.", [text("Where from?"), call("t")]]


def test_text_that_no_person_typed_gives_no_memories(importing):
    said = [
        record("a", None, "user", "I am allergic to peanuts.", isCompactSummary=True),
        record("b", "a", "user", "<system-reminder>I live in Lima.</system-reminder>\nI live in Graz."),
        record("c", None, "user", "I work at Norvik.", isSidechain=True),
    ]
    importing(lines(said))
    assert [word for word in ("peanuts", "Lima", "Graz", "Norvik") if word in importing.remembered()] == ["Graz"]


def test_a_list_is_known_again_when_it_has_grown_or_been_renamed(importing):
    [(first, _)] = importing(lines(CHAT[:3]))
    [(grown, added)] = importing(json.dumps(CHAT), "renamed.json")
    assert (grown.id, added, grown.messages()) == (first.id, 2, CHAT)
    assert [(session.id, added) for session, added in importing(lines(CHAT))] == [(first.id, 0)]


def test_conversations_that_open_alike_stay_apart(importing):
    chats = [[*CHAT[:2], {"role": "assistant", "content": answer}] for answer in ("yes", "no", "maybe")]
    importing(lines(chats[:2]))
    imported = importing(lines([chats[2], *chats[:2]]))
    assert sorted(added for _, added in imported) == [0, 0, 3]
    assert sorted(session.messages()[-1]["content"] for session, _ in imported) == ["maybe", "no", "yes"]


@pytest.mark.parametrize("content", [lines(CHAT), lines(REWOUND)], ids=["list", "claude code"])
def test_two_users_importing_one_file_get_a_session_each(importing, content):
    [(mine, added)], [(theirs, also)] = importing(content), importing(content, user=f"{importing.user}2")
    assert mine.id != theirs.id and mine.user != theirs.user and added == also > 0


def test_a_session_that_was_continued_elsewhere_is_left_alone(importing):
    [(session, _)] = importing(lines(REWOUND[:5]))
    session.append({"role": "user", "content": "mine"})
    assert "left as it is" in lorelog_cli(*importing.arguments(lines(REWOUND)), status=1).stderr
    assert session.messages()[-1]["content"] == "mine"


def test_an_import_that_another_has_overtaken_undoes_nothing(importing, monkeypatch):
    importing(lines(REWOUND[:5]))
    read, arguments = writer._held, importing.arguments(lines(REWOUND))

    async def overtaken(session):
        held = await read(session)
        with start(*arguments, "--no-wait") as rival:
            assert await asyncio.to_thread(rival.wait) == 0
        return held

    with monkeypatch.context() as patch:
        patch.setattr(writer, "_held", overtaken)
        lorelog_cli(*arguments, status=1)
    [(session, added)] = importing(lines(REWOUND))
    assert (added, len(session.messages())) == (0, 4)


def test_a_message_past_the_limit_is_reported_and_the_rest_goes_in(importing, monkeypatch):
    monkeypatch.setattr(job, "_LARGEST_MESSAGE", 1000)
    [(session, _)] = importing(lines([CHAT[1], {"role": "user", "content": "x" * 2000}, CHAT[4]]), status=1)
    assert session.messages() == [CHAT[1], CHAT[4]]


def test_a_file_with_no_user_or_no_messages_is_refused(importing):
    command, file, _, _, *at = importing.arguments(lines(CHAT))
    assert "--user" in lorelog_cli(command, file, *at, status=1).stderr
    assert "no messages" in lorelog_cli(*importing.arguments('{"name": "app"}'), status=1).stderr


def test_skills_and_conventions_go_in_once_and_a_skill_follows_its_file(importing):
    rules = importing.arguments("# App\n\n## Tests\n\n- Never mock the database.\n- Run make test.\n", "CLAUDE.md")
    assert [lorelog_json(*rules)["statements_added"] for _ in range(2)] == [2, 0]
    assert "Never mock the database." in importing.remembered()
    for steps in ("Tag.", "Tag, then push.", "Tag."):
        skill = importing.arguments(f"---\nname: ship\ndescription: How to release.\n---\n{steps}\n", "SKILL.md")
        assert [lorelog_json(*skill)["statements_added"] for _ in range(2)] == [1, 0]
        assert importing.client.skill("ship", user=importing.user).steps == steps


def test_real_transcripts_keep_every_tool_call(datasets, tmp_path):
    files = [*(datasets / "claude_code").rglob("*.jsonl"), datasets / "tau_airline.jsonl"]
    rows = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    blocks = [block for row in rows if row.get("type") == "assistant" for block in row["message"]["content"]]
    expected = [block["id"] for block in blocks if block["type"] == "tool_use"]
    expected += [each["id"] for row in rows for said in row.get("messages", []) for each in said.get("tool_calls", [])]
    with hosting(tmp_path, ["session"]) as host, lorelog.connect(host.address) as client:
        arguments = "import", *files, "--user", "ana", "--at", host.address, "--no-wait"
        assert lorelog_json(*arguments)["problems"] == []
        assert {each["added"] for each in lorelog_json(*arguments)["sessions"]} == {0}
        messages = [message for info in client.sessions() for message in client.get_session(info.id).messages()]
    assert sorted(each.id for message in messages for each in lorelog.formats.read(message).calls) == sorted(expected)


def test_real_transcripts_answer_with_sources(importing, datasets):
    whose = "--user", importing.user, "--at", importing.folder
    lorelog_cli("import", datasets / "claude_code" / "recorder", *whose)
    found = importing.client.recall("AudioWorklet", user=importing.user).memories[0]
    assert "AudioWorklet" in found.text and found.sources[0].session_id.startswith("7acd37a8")


def test_a_forbidden_thing_is_never_shown_without_its_heading(tmp_path):
    (rules := tmp_path / "CLAUDE.md").write_text("# App\n\n## Never\n\n### Database\n\n- Drop tables\n")
    whose = "--user", "ana", "--at", str(tmp_path / "data")
    lorelog_cli("import", str(rules), *whose)
    for command in (["recall", "drop tables"], ["recall", "drop tables", "--prompt"], ["memories", "list"]):
        assert "Never: Database: Drop tables" in lorelog_cli(*command, *whose).stdout
