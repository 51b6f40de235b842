import json

from click.testing import CliRunner

import lorelog
from lorelog_app.cli.root import root


def test_reindex_rebuilds_a_user_or_everyone(tmp_path):
    with lorelog.connect(tmp_path) as client:
        for user in ("ana", "ben"):
            client.remember("Keeps bees.", user=user)

        def run(*arguments):
            return CliRunner().invoke(root, ["reindex", "--at", str(tmp_path), *arguments])

        assert run().stdout == "Rebuilt the index from 2 changes to memories.\n"
        assert json.loads(run("--user", "ana", "--json").stdout) == {"changes": 1}
        assert run("--user", "nobody").stdout == "There are no memories to index.\n"
        assert run("--user", "").exit_code == 2
        found = client.recall("insects", user="ana")
        assert (found.memories[0].text, found.partial) == ("Keeps bees.", False)
