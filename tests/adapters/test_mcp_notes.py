import lorelog
from lorelog_app.mcp.tools import Note


def test_a_rule_keeps_the_heading_that_gives_it_its_meaning(client):
    [rule] = client.remember_all(
        [lorelog.Statement("Push to main", convention=True, heading="Never")], user="ana"
    ).memories
    assert Note.of(rule).text == "Never: Push to main"
